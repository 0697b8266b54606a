# Times TMB on a two-state normal HMM with random transitions: taping, nlminb and standard errors, one start.
# Usage: Rscript mixed.R SERIES.csv intercepts|cyclic REPEATS   (columns id,value and, for cyclic, hour)
# Needs TMB and mgcv. Prints JSON: seconds (best repeat), the log-likelihood, and the errors of the intercepts.
suppressMessages(library(TMB))
args <- commandArgs(trailingOnly = TRUE)
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
build <- file.path(tools::R_user_dir("movejax-baseline", "cache"), tools::md5sum(file.path(here, "mixed.cpp")))
library_path <- file.path(build, "mixed")
if (!file.exists(dynlib(library_path))) {
  dir.create(build, recursive = TRUE, showWarnings = FALSE)
  file.copy(file.path(here, "mixed.cpp"), build)
  compile(paste0(library_path, ".cpp"), "-O2 -g0", framework = "TMBad")
}
dyn.load(dynlib(library_path))

series <- read.csv(args[1])
level <- match(series$id, unique(series$id))
basis <- matrix(0, 0, 0)
size <- max(level)
if (args[2] == "cyclic") {
  term <- mgcv::s(hour, bs = "cc", k = 9)
  smooth <- mgcv::smoothCon(term, series, knots = list(hour = seq(0, 24, 3)), absorb.cons = TRUE)[[1]]
  basis <- smooth$X[!duplicated(series$hour), ] %*% solve(chol(smooth$S[[1]]))
  basis <- basis / sqrt(mean(rowSums(basis^2)))
  level <- match(series$hour, unique(series$hour))
  size <- ncol(basis)
}
data <- list(value = series$value, first = as.integer(!duplicated(series$id)), level = level - 1L, basis = basis)
start <- list(mean = unname(quantile(series$value, c(0.25, 0.75))), log_sd = rep(log(sd(series$value) / 2), 2),
              intercept = c(-2, -2), logit_initial = 0, log_spread = log(c(0.4, 0.4)), effects = matrix(0, size, 2))

seconds <- Inf
for (i in seq_len(as.integer(args[3]))) {
  began <- Sys.time()
  objective <- MakeADFun(data, start, random = "effects", DLL = "mixed", silent = TRUE)
  optimum <- suppressWarnings(nlminb(objective$par, objective$fn, objective$gr))
  report <- sdreport(objective)
  seconds <- min(seconds, as.numeric(Sys.time() - began, units = "secs"))
}
errors <- sqrt(diag(report$cov.fixed))[5:6]
cat(sprintf('{"seconds": %.6f, "loglik": %.6f, "errors": [%.6f, %.6f]}\n', seconds, -optimum$objective, errors[1], errors[2]))
