#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

#' @rdname auxlong_interop
#' @export
glance.auxlong_fit <- function(x, ...) {
  likelihood <- if (!is.null(x[["loglik"]])) {
    loglik <- logLik(x)
    list(sigma = sigma(x)[1L], logLik = c(loglik), AIC = AIC(loglik), BIC = BIC(loglik))
  }
  as_table(c(
    list(nobs = nobs(x), subjects = length(x$panel$sizes), missing = missed_visits(x$panel)),
    likelihood, x[names(x) == "m"], list(df.residual = df.residual(x), converged = x$converged)
  ))
}

#' @export
glance.auxlong_amar <- function(x, ...) {
  as_table(lapply(unclass(x)[c("statistic", "parameter", "p.value", "method")], unname))
}

#' @export
glance.visit_test <- glance.auxlong_amar

#' @rdname auxlong_interop
#' @export
augment.auxlong_fit <- function(x, data = NULL, newdata = NULL, ...) {
  panel <- x$panel
  fixed <- predict.auxlong_fit(x, newdata, "response")
  if (!is.null(newdata)) {
    return(append_columns(newdata, list(.fitted = fixed)))
  }
  added <- list(.fitted = fitted(x), .fixed = fixed)
  if (!is.matrix(fixed)) added$.resid <- residuals(x)
  if (is.null(data)) {
    data <- fitted_table(panel$data, panel)
    return(append_columns(data, lapply(added, take_rows, attr(data, "row.names"))))
  }
  if (!is.data.frame(data) || nrow(data) != panel$accounting$rows) {
    abort(
      "`data` must be the data that were fitted, with ", counted(panel$accounting$rows, "row"),
      ". For other rows, use `newdata`."
    )
  }
  append_columns(data, added)
}

#' A data frame with further columns; a matrix gives one for each of its own
#' @param data Data frame.
#' @param columns Named list of vectors and matrices.
#' @noRd
append_columns <- function(data, columns) {
  data <- as.data.frame(data)
  for (name in names(columns)) {
    values <- columns[[name]]
    if (is.matrix(values)) name <- paste0(name, "_", colnames(values))
    data[name] <- as.data.frame(unname(values))
  }
  data
}
