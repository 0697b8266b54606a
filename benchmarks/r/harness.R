# Times a peer: Rscript harness.R SCRIPT.R DATA.csv SIZE SECONDS, with SIZE as JSON. Prints JSON.
# The script defines `side(data, size)`, which does what is not to be timed and returns the call that is.
# It may define `answer(result, data, size)`, to turn that call's result into what is compared.
# Given only the script, this builds its template and stops.
args <- commandArgs(trailingOnly = TRUE)

load_template <- function(name, ...) {
  template <- file.path(dirname(args[1]), paste0(name, ".cpp"))
  # Not R_user_dir's default, which follows XDG_CACHE_HOME: the suite empties that for every benchmark.
  cache <- Sys.getenv("R_USER_CACHE_DIR", "~/.cache")
  build <- file.path(path.expand(cache), "movejax-benchmarks", packageVersion("TMB"), tools::md5sum(template))
  library_path <- TMB::dynlib(file.path(build, name))
  if (!file.exists(library_path)) {
    dir.create(build, recursive = TRUE, showWarnings = FALSE)
    file.copy(template, build)
    TMB::compile(file.path(build, basename(template)), "-O2 -g0", ...)
  }
  dyn.load(library_path)
}

# Taping, nlminb and standard errors, from one start.
fit_template <- function(name, data, start, ...) {
  objective <- TMB::MakeADFun(data, start, DLL = name, silent = TRUE, ...)
  optimum <- suppressWarnings(nlminb(objective$par, objective$fn, objective$gr))
  list(loglik = -optimum$objective, report = TMB::sdreport(objective))
}

answer <- function(result, data, size) result
source(args[1])
if (length(args) == 1) quit()

data <- read.csv(args[2])
size <- jsonlite::fromJSON(args[3])
call <- side(data, size)
# R has nothing to compile, but its first call loads packages. That matters unless the call is slow.
budget <- as.numeric(args[4])
seconds <- numeric()
while (sum(seconds[-1]) <= budget && (length(seconds) == 0 || seconds[1] < 5 * budget)) {
  began <- Sys.time()
  result <- call()
  seconds <- c(seconds, as.numeric(Sys.time() - began, units = "secs"))
}
peak <- 1024 * as.numeric(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
timing <- list(answer = answer(result, data, size), first = seconds[1], best = min(seconds), peak = peak)
cat("\n", jsonlite::toJSON(timing, digits = NA, auto_unbox = TRUE), "\n", sep = "")
