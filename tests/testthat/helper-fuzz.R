# Seeded random calls, valid and malformed. validation/fuzz.R runs many more of them.

one_of <- function(...) list(...)[[sample.int(...length(), 1L)]]

fuzz_response <- function(family, eta) {
  latent <- eta + rlogis(length(eta))
  switch(family,
    gaussian = latent,
    binary = as.numeric(latent > 0),
    poisson = rpois(length(eta), exp(eta / 2)),
    ordinal = factor(findInterval(latent, c(-1, 1)), ordered = TRUE),
    text = c("low", "mid", "high")[findInterval(latent, c(-1, 1)) + 1L]
  )
}

fuzz_data <- function(outcome) {
  subjects <- one_of(2, 3, 6, 15, 40, 40)
  visits <- one_of(1, 2, 2, 3, 3, 5)
  id <- rep(seq_len(subjects), each = visits)
  t <- rep(seq_len(visits) - 1, subjects) + one_of(0, 0, runif(length(id), 0, 0.5))
  eta <- rnorm(subjects)[id] - 0.3 * t
  data <- data.frame(id, t, arm = c("a", "b")[id %% 2 + 1], end = visits, w = rnorm(length(id)))
  data$y <- fuzz_response(outcome, eta)
  data$z <- fuzz_response(one_of("gaussian", "gaussian", "binary", "ordinal", "text"), eta)
  data$y[one_of(t > runif(subjects, 0, 2 * visits)[id], runif(length(id)) < 0.3)] <- NA
  data
}

fuzz_damage <- function(data) {
  column <- sample(names(data), 1L)
  values <- unlist(data[[column]])[seq_len(nrow(data))]
  some <- runif(nrow(data)) < one_of(0.05, 0.5, 0.95)
  number <- suppressWarnings(as.numeric(values))
  switch(sample.int(13L, 1L),
    data <- data[0L, ],
    data <- data[data$id[seq_len(nrow(data))] == 1L, ],
    data <- data[!some, ],
    data <- rbind(data, data[some, ]),
    data <- data[rowSums(is.na(data)) == 0L, ],
    data[[column]][] <- NA,
    data[[column]][some] <- NA,
    data[[column]] <- rep(values[1L], nrow(data)),
    data[[column]] <- number * one_of(1e-300, 1e-30, 1e-8, 1e9, 1e30, 1e300, -1),
    data[[column]] <- replace(number, some, one_of(Inf, NaN, 1e15, 1e200, -99, 0)),
    data[[column]] <- one_of(as.character(values), factor(values), number > 0, as.list(values)),
    data[[column]] <- data[[sample(names(data), 1L)]],
    data[[column]] <- one_of(cbind(number, -number), cbind(number > 0, some), cbind(values, values))
  )
  data
}

fuzz_formula <- function() {
  fixed <- one_of(quote(t), quote(t), quote(t * arm), quote(factor(t) + w), 1, quote(0 + t), 0)
  random <- one_of(quote((1 | id)), quote((1 | id)), quote((t | id)), quote((t || id)))
  eval(call("~", quote(y), call("+", fixed, random)))
}

fuzz_arguments <- function(name) {
  auxiliary <- list(auxiliary = one_of(~z, ~z, ~ z + w))
  switch(name,
    mixed_fit = one_of(list(), list(covariance = "unstructured"), list(se = "sandwich")),
    gee_fit = list(correlation = one_of("independence", "exchangeable", "ar1", "unstructured")),
    joint_fit = c(auxiliary,
      association = one_of("full", "correlated", "shared", "kronecker", "unstructured")
    ),
    mi_auxiliary = c(auxiliary,
      m = 3, method = one_of("auto", "auto", "chained", "joint", "pmm", "propensity")
    ),
    compare_methods = c(auxiliary, m = 3),
    ipw_fit = c(auxiliary, doubly_robust = one_of(TRUE, FALSE)),
    visit_fit = list(method = one_of("joint", "weighting")),
    visit_test = list(),
    auxiliary
  )
}

fuzz_call <- function(seed) {
  set.seed(seed)
  name <- one_of(
    "mixed_fit", "mixed_fit", "joint_fit", "joint_fit", "amar_test", "mi_auxiliary", "mi_auxiliary",
    "gee_fit", "ipw_fit", "compare_methods", "missing_summary", "visit_test", "visit_fit"
  )
  outcome <- one_of("gaussian", "gaussian", "gaussian", "binary", "poisson", "ordinal")
  data <- fuzz_data(outcome)
  for (k in seq_len(one_of(0L, 1L, 1L, 2L))) data <- fuzz_damage(data)
  arguments <- c(
    list(formula = fuzz_formula(), time = "t"), fuzz_arguments(name),
    list(family = switch(outcome, binary = "binomial", poisson = "poisson", NULL)),
    one_of(list(), list(), list(follow_up = "end"))
  )
  if (runif(1L) < 0.25) {
    odd <- c(y = "100%s {y}", z = "z %n}", t = "{t} %d", id = "%id")
    names(data)[match(names(odd), names(data))] <- odd
    symbols <- lapply(odd, as.name)
    rename <- function(x) eval(do.call(substitute, list(as.call(as.list(x)), symbols)))
    arguments <- lapply(arguments, function(x) if (inherits(x, "formula")) rename(x) else x)
    arguments$time <- odd[["t"]]
  }
  list(name = name, arguments = c(arguments, list(data = data)))
}

# "result", "refused", or what went wrong.
fuzz_outcome <- function(seed) {
  call <- fuzz_call(seed)
  fault <- function(condition) paste("fault:", conditionMessage(condition))
  run <- function() {
    result <- do.call(call$name, call$arguments)
    utils::capture.output(print(result), print(summary(result)))
    numbers <- if (inherits(result, "htest")) {
      result$p.value
    } else if (call$name != "missing_summary") {
      unlist(tidy(result)[c("estimate", "std.error")])
    }
    if (all(is.finite(numbers))) "result" else "fault: a number is not finite"
  }
  tryCatch(
    withCallingHandlers(run(), auxlong_warning = function(warning) invokeRestart("muffleWarning")),
    auxlong_error = function(error) {
      if (grepl("Internal error", conditionMessage(error))) fault(error) else "refused"
    },
    error = fault, warning = fault
  )
}
