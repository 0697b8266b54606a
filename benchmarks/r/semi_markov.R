# mhsmm on three normal states, with the parameters of works/semi_markov.py. Column: value.
suppressMessages(library(mhsmm))

as_series <- function(data) structure(list(x = data$value, N = nrow(data)), class = "hsmm.data")

model <- function(emission, sojourn, transition = (1 - diag(3)) / 2) {
  hsmmspec(rep(1 / 3, 3), transition, emission, sojourn, dnorm.hsmm, mstep = mstep.norm)
}

by_table <- function(probability) list(d = sapply(1:3, probability), type = "nonparametric")

true_model <- function(horizon) {
  mean <- horizon * c(0.1, 0.14, 0.2)
  lengths <- by_table(function(k) dnbinom(seq_len(horizon) - 1, mu = mean[k] - 1, size = c(3, 5, 8)[k]))
  model(list(mu = c(0, 2, 4.5), sigma = rep(1, 3)), lengths)
}

decoding <- function(data, size, methods) {
  series <- as_series(data)
  truth <- true_model(size$horizon)
  function() lapply(setNames(nm = methods), function(method) predict(truth, series, method = method))
}

fitting <- function(data, size) {
  series <- as_series(data)
  lengths <- list(shape = rep(2, 3), scale = rep(0.15 * size$horizon / 2, 3), type = "gamma")
  start <- model(list(mu = c(0.5, 2.5, 4), sigma = rep(1, 3)), lengths)
  function() suppressWarnings(hsmmfit(series, start, mstep.norm, M = size$horizon))$model
}

# mhsmm estimates the first state, and takes the gamma's density at whole numbers. movejax's model starts uniformly
# and rounds a gamma time, so mhsmm's estimates are scored under that.
score <- function(fitted, data, size) {
  edges <- c(0, seq_len(size$horizon) + 0.5)
  lengths <- by_table(function(k) diff(pgamma(edges, fitted$sojourn$shape[k], scale = fitted$sojourn$scale[k])))
  rounded <- model(fitted$parms.emission, lengths, fitted$transition)
  hsmmfit(as_series(data), rounded, mstep.norm, M = size$horizon, maxit = 1)$loglik[1]
}

side <- function(data, size) if (identical(size$task, "fit")) fitting(data, size) else decoding(data, size, size$task)

answer <- function(result, data, size) {
  if (identical(size$task, "fit")) return(score(result, data, size))
  Filter(length, list(probabilities = result$smoothed$p, score = result$viterbi$loglik))
}
