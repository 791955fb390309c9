# One fit of each kind, with `z` as the auxiliary.
fit_each <- function(model, data) {
  withr::local_seed(1L)
  list(
    mixed = mixed_fit(model, data), mmrm = mixed_fit(model, data, covariance = "unstructured"),
    joint = joint_fit(model, data, auxiliary = ~z), gee = gee_fit(model, data),
    pooled = mi_auxiliary(model, data, auxiliary = ~z, m = 10L),
    weighted = ipw_fit(model, data, auxiliary = ~z)
  )
}
