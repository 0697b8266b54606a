"""Hidden Markov and semi-Markov models of movement, in JAX."""
