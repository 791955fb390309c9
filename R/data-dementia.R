#' A simulated dementia screening study
#'
#' **These data are simulated.** They imitate the study in section 5 of Wang and Hall (2010), whose
#' data are not public, and say nothing about real patients. A memory test is given to 238 people
#' at baseline and a year later, when 59 miss it. Their physicians' rating is known both times.
#'
#' The script `data-raw/dementia.R`, in the package's repository, calibrates the data to what the
#' paper reports: the counts of each rating at both visits, the baseline score's mean and standard
#' deviation within ratings, the dropout model of its Table 3, and the outcome-only decline of its
#' Table 4. The paper merges the ratings 1 and 2, as the example does.
#'
#' @format A data frame with 476 rows:
#' \describe{
#'   \item{id}{The subject, 1 to 238.}
#'   \item{year}{0 at baseline, 1 at follow-up.}
#'   \item{fcsrt}{Free recall in the Free and Cued Selective Reminding Test, 0 to 48; or `NA`.}
#'   \item{cdr}{Memory in the Clinical Dementia Rating: an ordered factor, 0 < 0.5 < 1 < 2.}
#' }
#' @inherit simulate_dropout references
#' @examples
#' with(dementia[dementia$year == 1, ], table(cdr, missed = is.na(fcsrt)))
#'
#' merged <- dementia
#' levels(merged$cdr) <- c("0", "0.5", "1+", "1+")
#' aggregate(fcsrt ~ cdr + year, merged, mean)
#' @name dementia
#' @docType data
#' @usage dementia
#' @keywords datasets
NULL
