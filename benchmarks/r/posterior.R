# JAGS on the two-state HMMM, with the priors of Whoriskey et al. (2017) and the states as unknowns. Columns: x, y.
# Its compiling and warm-up are not timed, so that a short run is as fair to it as a long one.
suppressMessages(library(rjags))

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

side <- function(data, size) {
  moves <- list(dx = diff(data$x), dy = diff(data$y), pi = pi)
  spreads <- c(sd(moves$dx), sd(moves$dy))
  moves$widest <- 100 * max(spreads)
  starts <- lapply(1:2, function(chain) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = chain, sigma = spreads))
  chains <- jags.model(textConnection(model), moves, starts, n.chains = 2, n.adapt = 300, quiet = TRUE)
  function() coda.samples(chains, c("gamma", "theta", "sigma", "to_first"), size$jags_draws / 2, progress.bar = "none")
}

# For each of movejax's names, the draws by chain.
answer <- function(result, data, size) {
  names <- c("gamma[1]" = "gamma[1]", "gamma[2]" = "gamma[2]", "theta[1]" = "theta[1]", "theta[2]" = "theta[2]",
             "sigma_x" = "sigma[1]", "sigma_y" = "sigma[2]",
             "transition[1,1]" = "to_first[1]", "transition[2,1]" = "to_first[2]")
  lapply(names, function(name) lapply(result, function(chain) as.numeric(chain[, name])))
}
