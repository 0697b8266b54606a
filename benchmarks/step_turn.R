# Times moveHMM on two states, gamma steps and von Mises turns: one start near the truth, with the Hessian.
# Usage: Rscript step_turn.R TRACK.csv FORMULA REPEATS   (columns ID,x,y,temp). prepData is not timed.
suppressMessages(library(moveHMM))
args <- commandArgs(trailingOnly = TRUE)
data <- prepData(read.csv(args[1]), type = "UTM")
seconds <- Inf
for (i in seq_len(as.integer(args[3]))) {
  began <- Sys.time()
  fit <- fitHMM(data, 2, c(0.5, 4, 0.5, 2), c(3, 0, 1, 2), formula = as.formula(args[2]))
  seconds <- min(seconds, as.numeric(Sys.time() - began, units = "secs"))
}
cat(sprintf('{"seconds": %.6f, "loglik": %.6f}\n', seconds, -fit$mod$minimum))
