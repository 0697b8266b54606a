# Samples the two-state HMMM in JAGS, with the priors of Whoriskey et al. (2017) and the states as unknowns.
# Usage: Rscript posterior.R TRACK.csv WARMUP DRAWS   (columns x,y; rows evenly spaced in time)
# Needs Debian's jags and r-cran-rjags. Prints JSON: seconds with the warm-up, and draws [chain][draw].
suppressMessages(library(rjags))
args <- commandArgs(trailingOnly = TRUE)
track <- read.csv(args[1])
warmup <- as.integer(args[2])

model <- "model {
  gamma[1] ~ dbeta(2, 1.5)
  share ~ dunif(0, 1)
  gamma[2] <- gamma[1] * share
  straightness ~ dbeta(20, 20)
  theta[1] <- (2 * straightness - 1) * pi
  theta[2] ~ dunif(0, 2 * pi)
  for (k in 1:2) {
    along[k] <- gamma[k] * cos(theta[k])
    across[k] <- gamma[k] * sin(theta[k])
    sigma[k] ~ dunif(0, widest)
    precision[k] <- 1 / sigma[k]^2
    to_first[k] ~ dunif(0, 1)
  }
  first[1] ~ dbern(0.5)
  dx[1] ~ dnorm(0, precision[1])
  dy[1] ~ dnorm(0, precision[2])
  for (t in 2:length(dx)) {
    first[t] ~ dbern(to_first[2 - first[t - 1]])
    dx[t] ~ dnorm(along[2 - first[t]] * dx[t - 1] - across[2 - first[t]] * dy[t - 1], precision[1])
    dy[t] ~ dnorm(across[2 - first[t]] * dx[t - 1] + along[2 - first[t]] * dy[t - 1], precision[2])
  }
}"

data <- list(dx = diff(track$x), dy = diff(track$y), pi = pi)
data$widest <- 100 * max(sd(data$dx), sd(data$dy))
starts <- lapply(1:2, function(chain) {
  list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = chain, sigma = c(sd(data$dx), sd(data$dy)))
})
began <- Sys.time()
chains <- jags.model(textConnection(model), data, starts, n.chains = 2, n.adapt = warmup, quiet = TRUE)
draws <- coda.samples(chains, c("gamma", "theta", "sigma", "to_first"), as.integer(args[3]), progress.bar = "none")
seconds <- as.numeric(Sys.time() - began, units = "secs")

names <- c("gamma[1]" = "gamma[1]", "gamma[2]" = "gamma[2]", "theta[1]" = "theta[1]", "theta[2]" = "theta[2]",
           "sigma_x" = "sigma[1]", "sigma_y" = "sigma[2]",
           "transition[1,1]" = "to_first[1]", "transition[2,1]" = "to_first[2]")
by_name <- lapply(names, function(name) lapply(draws, function(chain) as.numeric(chain[, name])))
cat(jsonlite::toJSON(list(seconds = seconds, draws = by_name), digits = NA, auto_unbox = TRUE), "\n")
