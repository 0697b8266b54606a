"""Priors: the defaults, the user's own, and their product as a function of the coefficients."""
