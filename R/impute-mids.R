# Handing the imputations to mice.

#' @rdname completed
#' @export
as_mids <- function(fit) {
  check_imputed(fit)
  if (!requireNamespace("mice", quietly = TRUE)) abort("`as_mids()` needs the package mice.")
  table <- flagged_table(fit)
  columns <- imputed_columns(fit, table, seq_len(fit$m))
  where <- matrix(FALSE, nrow(table), ncol(table), dimnames = list(rownames(table), names(table)))
  for (cells in columns) {
    table[[cells$name]] <- column_to_fill(table[[cells$name]], cells)
    table[[cells$name]][cells$rows] <- NA
    where[cells$rows, cells$name] <- TRUE
  }
  mids <- empty_mids(table, where, fit$m)
  for (cells in columns) {
    rising <- order(cells$rows)
    values <- as_table(setNames(lapply(cells$values, `[`, rising), seq_len(fit$m)))
    mids$imp[[cells$name]] <- `rownames<-`(values, cells$rows[rising])
  }
  mids
}

#' A `mids` object without imputations
#'
#' mice pastes names into formulas, so it is set up on a stand-in with plain names.
#' @param table Data frame.
#' @param where Logical matrix of its shape: the imputed cells.
#' @param m Integer: the number of imputations.
#' @noRd
empty_mids <- function(table, where, m) {
  stand_in <- as.data.frame(matrix(seq_len(3L * ncol(where)), 3L))
  mids <- mice::mice(stand_in, m = m, maxit = 0L, printFlag = FALSE, remove.collinear = FALSE)
  mids$predictorMatrix[] <- 0
  mids[c("data", "where", "nmis")] <- list(table, where, colSums(where))
  mids$ignore <- logical(nrow(table))
  mids$visitSequence <- names(table)
  mids$blocks[] <- names(table)
  dimnames(mids$predictorMatrix) <- list(names(table), names(table))
  for (field in c("imp", "method", "blocks", "post")) names(mids[[field]]) <- names(table)
  mids$method[mids$nmis > 0L] <- "auxlong"
  mids
}
