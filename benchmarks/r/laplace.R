# TMB on a model of laplace.cpp. Columns: y and, for the Poisson model, x and group.
suppressMessages(library(TMB))
load_template("laplace", framework = "TMBad", safebounds = FALSE)

side <- function(data, size) {
  slope <- if (size$model == "poisson") 0 else qlogis(0.75)
  start <- list(mu = 0, slope = slope, log_sd = 0, u = numeric(size$effects))
  function() fit_template("laplace", c(as.list(data), model = size$model), start, random = "u")
}

# The standard errors are of the slope or phi, mu and sd, and then of the effects.
answer <- function(result, data, size) {
  list(loglik = result$loglik, errors = unname(c(result$report$sd, sqrt(result$report$diag.cov.random))))
}
