# moveHMM on gamma steps and von Mises turns, from one start near the truth, with the Hessian. Columns: x, y, temp.
suppressMessages(library(moveHMM))

side <- function(data, size) {
  steps <- prepData(data, type = "UTM")
  states <- size$states
  mean <- 1.25 * exp(seq(log(0.4), log(3^(states - 1)), length.out = states))
  step_start <- c(mean, mean * seq(1, 0.5, length.out = states))
  turn_start <- c(3, numeric(states - 1), seq(1, 2, length.out = states))
  function() -fitHMM(steps, states, step_start, turn_start, formula = as.formula(size$transitions))$mod$minimum
}
