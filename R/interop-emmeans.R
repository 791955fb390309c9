# The two methods through which emmeans reads a fit.

#' @exportS3Method emmeans::recover_data
recover_data.auxlong_fit <- function(object, data = NULL, ...) { # nolint: object_name_linter.
  panel <- object$panel
  terms <- delete.response(terms(object))
  data <- if (is.null(data)) {
    fitted_table(panel$data, panel)
  } else {
    clean_new_data(data, panel, random = FALSE)
  }
  # emmeans looks for a transformed response in the call's first argument.
  call <- call("fit", formula(terms(object)))
  constants <- setdiff(all.vars(terms), names(data))
  emmeans::recover_data(call, terms, NULL, data = data, params = constants)
}

#' @exportS3Method emmeans::emm_basis
emm_basis.auxlong_fit <- function(object, trms, xlev, grid, # nolint: object_name_linter.
                                  mode = "latent", ...) {
  outcome <- object$panel$outcome
  parameters <- outcome_parameters(object)
  fixed <- seq_along(object$coefficients)
  basis <- grid_basis(object$panel, grid)
  basis$bhat <- replace(rep(NA_real_, ncol(basis$X)), fixed, object$coefficients)
  basis$V <- if ("vcov." %in% ...names()) emmeans::.my.vcov(object, ...) else parameters$covariance
  # emmeans strips the environment of `dffun`.
  basis$dffun <- function(k, dfargs) dfargs$df(k)
  basis$dfargs <- list(df = df_function(object))
  if (outcome$family == "ordinal") {
    return(ordinal_basis(basis, parameters$estimates[-fixed], mode, outcome$name))
  }
  basis$misc <- emmeans::.std.link.labels(stats_family(outcome$family), list())
  basis
}

#' The degrees of freedom of a fit's contrasts, as a function of their weights alone
#' @param fit An "auxlong_fit".
#' @noRd
df_function <- function(fit) {
  fixed <- seq_along(fit$coefficients)
  function(weights) if (all(weights[fixed] == 0)) Inf else contrast_df(fit, weights[fixed])
}

#' The grid's design `X`, aliased columns last, and a basis `nbasis` of what is not estimable
#' @param panel List from [new_panel()].
#' @param grid Data frame.
#' @noRd
grid_basis <- function(panel, grid) {
  recipe <- panel$outcome$recipe
  kept <- seq_along(recipe$columns)
  recipe$columns <- c(recipe$columns, recipe$aliased)
  # emmeans turns dates into their numbers.
  for (name in intersect(names(grid), names(panel$data))) {
    known <- panel$data[[name]]
    if (time_kind(known) == "a date") class(grid[[name]]) <- class(known)
  }
  x <- build_design(recipe, clean_new_data(grid, panel, random = FALSE), FALSE)$x
  if (!length(recipe$aliased)) {
    return(list(X = x, nbasis = matrix(NA)))
  }
  seen <- build_design(recipe, fitted_table(panel$data, panel), FALSE)$x
  constant <- if (panel$outcome$family == "ordinal") 1
  weights <- qr.coef(qr(cbind(seen[, kept], constant)), seen[, -kept, drop = FALSE])
  null <- rbind(weights[kept, , drop = FALSE], -diag(length(recipe$aliased)))
  # A cumulative logit is cut - eta, so a constant in eta is one in every cut.
  cuts <- if (length(constant)) length(panel$outcome$levels) - 1L else 0L
  list(X = x, nbasis = qr.Q(qr(rbind(null, -weights[rep(nrow(weights), cuts), , drop = FALSE]))))
}

#' A basis extended by the cut points, in the modes that emmeans has for `ordinal::clm()`
#' @param basis List: the basis of the coefficients.
#' @param cuts Named numeric vector.
#' @param mode String.
#' @param name String: the outcome's.
#' @noRd
ordinal_basis <- function(basis, cuts, mode, name) {
  modes <- c("latent", "linear.predictor", "cum.prob", "exc.prob", "prob", "mean.class")
  x <- basis$X
  basis$bhat <- c(basis$bhat, cuts)
  if (check_choice(mode, "mode", modes) == "latent") {
    basis$X <- cbind(x, matrix(-1 / length(cuts), nrow(x), length(cuts)))
    basis$misc <- list()
    return(basis)
  }
  each_cut <- kronecker(diag(length(cuts)), rep(1, nrow(x)))
  basis$X <- cbind(kronecker(rep(-1, length(cuts)), x), each_cut)
  basis$misc <- list(
    ylevs = list(cut = names(cuts)), tran = "logit", inv.lbl = "cumprob", offset.mult = -1
  )
  if (mode != "linear.predictor") {
    basis$misc[c("mode", "respName", "postGridHook")] <- list(mode, name, ".clm.postGrid")
  }
  basis
}
