# Times TMB on a model of laplace.cpp: taping, nlminb and sdreport.
# Usage: Rscript laplace.R DATA.csv poisson|volatility [REPEATS]. Prints JSON.
suppressMessages(library(TMB))
args <- commandArgs(trailingOnly = TRUE)
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
build <- file.path(tools::R_user_dir("movejax-baseline", "cache"), tools::md5sum(file.path(here, "laplace.cpp")))
library_path <- file.path(build, "laplace")
if (!file.exists(dynlib(library_path))) {
  dir.create(build, recursive = TRUE, showWarnings = FALSE)
  file.copy(file.path(here, "laplace.cpp"), build)
  compile(paste0(library_path, ".cpp"), "-O2 -g0", framework = "TMBad", safebounds = FALSE)
}
dyn.load(dynlib(library_path))

data <- c(as.list(read.csv(args[1])), model = args[2])
effects <- if (args[2] == "poisson") max(data$group) + 1 else length(data$y)
start <- list(mu = 0, slope = if (args[2] == "poisson") 0 else qlogis(0.75), log_sd = 0, u = numeric(effects))
seconds <- Inf
for (i in seq_len(if (length(args) > 2) as.integer(args[3]) else 3)) {
  began <- Sys.time()
  objective <- MakeADFun(data, start, random = "u", DLL = "laplace", silent = TRUE)
  optimum <- suppressWarnings(nlminb(objective$par, objective$fn, objective$gr))
  report <- sdreport(objective)
  seconds <- min(seconds, as.numeric(Sys.time() - began, units = "secs"))
}
cat(jsonlite::toJSON(digits = 10, auto_unbox = TRUE, list(
  seconds = seconds, loglik = -optimum$objective,
  estimate = as.list(report$value), se = as.list(setNames(report$sd, names(report$value))),
  effects = unname(report$par.random), effects_se = unname(sqrt(report$diag.cov.random))
)), "\n")
