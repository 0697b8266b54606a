"""Parameters and constraints, optimisers, curvature and compiling, for any log-likelihood."""
