# Writes inst/AUTHORS to the standard output, from a folder of vendored crates.

#' The quoted strings that a key of a normalised Cargo.toml holds
#' @param manifest String: the file's text.
#' @param key String.
field <- function(manifest, key) {
  entry <- regmatches(manifest, regexpr(
    paste0("(?s)\n", key, " = (\\[.*?\\]|\"[^\n]*\")\n"), manifest,
    perl = TRUE
  ))
  gsub("\"| *<.*>", "", unlist(regmatches(entry, gregexpr("\"[^\"]*\"", entry))))
}

cat(
  "The source package bundles these Rust crates, in src/rust/vendor.tar.xz. Each keeps its\n",
  "authors' copyright and its own licence.\n",
  sep = ""
)
for (crate in sort(list.files(commandArgs(TRUE), full.names = TRUE), method = "radix")) {
  manifest <- paste0(readLines(file.path(crate, "Cargo.toml")), "\n", collapse = "")
  name <- field(manifest, "name")
  authors <- field(manifest, "authors")
  if (length(authors) == 0L) authors <- paste("the", name, "developers")
  cat("\n", name, " ", field(manifest, "version"), " (", field(manifest, "license"), ")\n  ",
    paste(authors, collapse = ", "), "\n",
    sep = ""
  )
  notices <- sort(list.files(crate, "^COPYING[.]"), method = "radix")
  writeLines(paste0("  Parts come from another project: see its ", notices, recycle0 = TRUE))
}
