test_that("random calls, valid and malformed, give a finite result or an auxlong_error", {
  # The later seeds once failed.
  outcomes <- vapply(c(1:150, 2289L, 5787L, 7140L), fuzz_outcome, "")
  expect_identical(setdiff(outcomes, c("result", "refused")), character())
  expect_gt(sum(outcomes == "result"), 25L)
})

threaded_fit <- function(data) coef(joint_fit(y ~ time + (1 | id), data, ~z))

test_that("fits run in forked children after a threaded fit in the parent", {
  skip_on_os("windows")
  set.seed(1)
  data <- simulate_dropout(3000, "binary")
  parent <- threaded_fit(data)
  children <- parallel::mclapply(1:2, function(child) threaded_fit(data), mc.cores = 2L)
  expect_identical(children, list(parent, parent))
})

test_that("the vector and the portable kernels agree", {
  set.seed(2)
  data <- simulate_dropout(400, "binary")
  binary <- simulate_dropout(300, times = 0:3 / 3)
  binary$y <- as.integer(binary$y > median(binary$y_complete))
  model <- y ~ time + (1 | id)
  estimates <- function(portable) {
    withr::local_options(auxlong.portable = portable)
    withr::local_seed(3)
    fits <- compare_methods(model, data, ~z, m = 5)$fits
    fits$logistic <- mixed_fit(z ~ time + (1 | id), data, binomial())
    fits$mmrm <- mixed_fit(model, data, covariance = "unstructured")
    fits$imputed <- mi_auxiliary(model, binary, ~z, binomial(), method = "joint", m = 5)
    list(lapply(fits, coef), lapply(fits, vcov), simulate_visits(500))
  }
  expect_equal(estimates(TRUE), estimates(FALSE), tolerance = 1e-8)
})

test_that("an interrupt stops a long fit and leaves R sound", {
  skip_on_os("windows")
  skip_on_cran()
  # A process that a shell started in the background may ignore the signal.
  heard <- tryCatch(interrupt = function(condition) TRUE, {
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(0.5)
    FALSE
  })
  skip_if_not(heard, "this process ignores interrupts")
  set.seed(4)
  data <- simulate_dropout(2000, "binary")
  expected <- threaded_fit(data)
  incomplete <- transform(data, z = z + 0 * y)
  system(paste0("(sleep 0.5; kill -INT ", Sys.getpid(), ")"), wait = FALSE)
  ending <- tryCatch(
    mi_auxiliary(z ~ time + (1 | id), incomplete, ~y_complete, binomial(), m = 5000),
    interrupt = function(condition) "interrupted"
  )
  expect_identical(ending, "interrupted")
  expect_identical(threaded_fit(data), expected)
})

test_that("the bridge survives gctorture()", {
  skip_on_cran()
  set.seed(5)
  fit <- joint_fit(y ~ time + (1 | id), simulate_dropout(30, "continuous"), ~z)
  job <- mixed_job(fit$panel, fit$responses, influence = TRUE)
  expected <- engine("fit_mixed", job)
  withr::defer(gctorture(FALSE))
  gctorture(TRUE)
  tortured <- .Call(wrap__run_task, "fit_mixed", job, 2L, FALSE, FALSE)
  gctorture(FALSE)
  expect_identical(tortured$value, expected)
})

test_that("a time limit stops a long fit with R's own error", {
  skip_on_cran()
  set.seed(6)
  data <- simulate_dropout(5000, "binary", times = 0:5)
  limited <- function() {
    withr::defer(setTimeLimit())
    setTimeLimit(elapsed = 0.3)
    mixed_fit(z ~ time + (time | id), data, binomial(), nodes = 200)
  }
  expect_error(limited(), gettext("reached elapsed time limit", domain = "R"))
})

test_that("models past a stated limit are refused before they are examined", {
  set.seed(7)
  data <- simulate_dropout(100, times = 0:49)
  refused(mixed_fit(z > 0 ~ time + (factor(time) | id), data), "50 quadrature dimensions")
  refused(mixed_fit(z ~ time + (factor(time) | id), data), "50 subject effects")
  refused(joint_fit(y ~ time + (1 | id), data, z ~ time + (factor(time) | id)), "limit is 18")
  model <- y_complete ~ time + (1 | id)
  refused(joint_fit(model, data, ~z, association = "unstructured"), "cover 100 combinations")
  names <- paste0("z", 1:9)
  data[names] <- lapply(names, function(name) ifelse(runif(5000) < 0.5, NA, rnorm(5000)))
  refused(joint_fit(model, data, reformulate(names)), "512 different combinations")
})
