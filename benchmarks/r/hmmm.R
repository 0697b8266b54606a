# TMB on the two-state HMMM, one track after another. Columns: id, x, y. The answer is each track's log-likelihood.
suppressMessages(library(TMB))
load_template("hmmm")

fit_track <- function(track) {
  data <- list(dx = diff(track$x), dy = diff(track$y))
  start <- list(theta = c(0, 3), logit_gamma = c(1, -1),
                log_sigma = log(c(sd(data$dx), sd(data$dy))), logit_to_first = c(1, -1))
  fit_template("hmmm", data, start)$loglik
}

side <- function(data, size) {
  tracks <- split(data, factor(data$id, unique(data$id)))
  function() lapply(tracks, function(track) list(loglik = fit_track(track), rows = nrow(track)))
}
