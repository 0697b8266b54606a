# Times mhsmm on three normal states with negative binomial bouts.
# Usage: Rscript hsmm.R SERIES.csv HORIZON REPEATS, then nine numbers for smoothing and Viterbi and nine
# to start the fit from: the means of the values, the mean lengths of the bouts, and their sizes.
suppressMessages(library(mhsmm))
args <- commandArgs(trailingOnly = TRUE)
values <- read.csv(args[1])$value
series <- structure(list(x = values, N = length(values)), class = "hsmm.data")
horizon <- as.integer(args[2])
numbers <- matrix(as.numeric(args[4:21]), 3)

model <- function(means, sojourn) {
  hsmmspec(rep(1 / 3, 3), (1 - diag(3)) / 2, list(mu = means, sigma = rep(1, 3)), sojourn, dnorm.hsmm,
           mstep = mstep.norm)
}
fastest <- function(call, repeats) {
  seconds <- Inf
  for (i in seq_len(repeats)) {
    began <- Sys.time()
    result <- call()
    seconds <- min(seconds, as.numeric(Sys.time() - began, units = "secs"))
  }
  list(result = result, seconds = seconds)
}

table <- sapply(1:3, function(k) dnbinom(seq_len(horizon) - 1, mu = numbers[k, 2] - 1, size = numbers[k, 3]))
truth <- model(numbers[, 1], list(d = table, type = "nonparametric"))
# hsmmspec takes no negative binomial to fit. Its gamma has as many parameters, and starts with equal moments.
scale <- (numbers[, 5] - 1) * (1 + (numbers[, 5] - 1) / numbers[, 6]) / numbers[, 5]
start <- model(numbers[, 4], list(shape = numbers[, 5] / scale, scale = scale, type = "gamma"))
repeats <- as.integer(args[3])
smoothing <- fastest(function() predict(truth, series, method = "smoothed"), 2 * repeats)
viterbi <- fastest(function() predict(truth, series, method = "viterbi"), 2 * repeats)
fit <- fastest(function() suppressWarnings(hsmmfit(series, start, mstep.norm, M = horizon)), repeats)
at_truth <- hsmmfit(series, truth, mstep.norm, M = horizon, maxit = 1)$loglik[1]
cat(sprintf('{"smooth": %.6f, "viterbi": %.6f, "fit": %.6f, "loglik": %.6f, "maximum": %.6f}\n',
            smoothing$seconds, viterbi$seconds, fit$seconds, at_truth,
            tail(fit$result$loglik, 1)))
