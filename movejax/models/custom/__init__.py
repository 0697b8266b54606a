"""A model that is the user's own log-likelihood."""
