"""Formulas: what is allowed, and the columns that they make."""
