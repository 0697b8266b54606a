"""Random effects and smooths in formulas."""
