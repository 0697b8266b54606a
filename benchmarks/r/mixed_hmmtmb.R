# hmmTMB on the model of mixed.R, from the same start. Columns: id, hour, value.
suppressMessages(library(hmmTMB))

side <- function(data, size) {
  # hmmTMB takes a transition's covariates from the row before it, and movejax from the row that it enters.
  series <- data.frame(ID = factor(data$id), hour = (data$hour + 1) %% 24, value = data$value)
  cyclic <- size$effects == "spline"
  formula <- if (cyclic) ~ s(hour, bs = "cc", k = 9) else ~ s(ID, bs = "re")
  start <- list(value = list(mean = unname(quantile(data$value, c(0.25, 0.75))), sd = rep(sd(data$value) / 2, 2)))
  function() {
    chain <- MarkovChain$new(series, formula, n_states = 2, tpm = 0.12 + 0.76 * diag(2),
                             gam_args = if (cyclic) list(knots = list(hour = seq(0, 24, 3))))
    observed <- Observation$new(series, dists = list(value = "norm"), n_states = 2, par = start)
    free <- rownames(chain$delta0(log = TRUE, as_matrix = FALSE))
    uniform <- list(delta0 = setNames(rep(NA, length(free)), free))
    model <- HMM$new(observed, chain, fixpar = uniform)
    suppressWarnings(model$fit(silent = TRUE))
    -model$out()$objective
  }
}
