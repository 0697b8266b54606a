# TMB on a two-state normal HMM with random effects on its transitions. Columns: id, hour, value.
suppressMessages(library(TMB))
load_template("mixed", framework = "TMBad")

# A row for each hour, scaled so that the spline's penalty is the identity.
cyclic_basis <- function(data) {
  term <- mgcv::s(hour, bs = "cc", k = 9)
  smooth <- mgcv::smoothCon(term, data, knots = list(hour = seq(0, 24, 3)), absorb.cons = TRUE)[[1]]
  basis <- smooth$X[!duplicated(data$hour), ] %*% solve(chol(smooth$S[[1]]))
  basis / sqrt(mean(rowSums(basis^2)))
}

side <- function(data, size) {
  cyclic <- size$effects == "spline"
  basis <- if (cyclic) cyclic_basis(data) else matrix(0, 0, 0)
  group <- if (cyclic) data$hour else data$id
  level <- match(group, unique(group))
  inputs <- list(value = data$value, first = as.integer(!duplicated(data$id)), level = level - 1L, basis = basis)
  start <- list(mean = unname(quantile(data$value, c(0.25, 0.75))), log_sd = rep(log(sd(data$value) / 2), 2),
                intercept = c(-2, -2), log_spread = log(c(0.4, 0.4)),
                effects = matrix(0, if (cyclic) ncol(basis) else max(level), 2))
  function() fit_template("mixed", inputs, start, random = "effects")$loglik
}
