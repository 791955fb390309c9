# What a release stored must open in every later one. data-raw/saved-results.R writes the files.

for (file in list.files(test_path("saved"), full.names = TRUE)) {
  test_that(paste("results stored as", basename(file), "print, tidy and predict as they did"), {
    saved <- readRDS(file)
    for (result in saved$results) {
      expect_gte(result$format_version, 1L)
      expect_output(print(result))
      expect_output(print(summary(result)))
    }
    expect_equal(lapply(saved$results, tidy), saved$tidied)
    expect_equal(lapply(saved$results[names(saved$fitted)], fitted), saved$fitted)
    expect_false(anyNA(completed(saved$results$imputed, 1L)$y))
  })
}
