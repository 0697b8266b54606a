"""Maximum-likelihood results, and the tables that they offer."""
