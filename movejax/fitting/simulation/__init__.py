"""Data drawn from a model: new series, at fitted or given parameters, and replicates of those fitted."""

from movejax.fitting.simulation.series import simulate, simulate_like

__all__ = ["simulate", "simulate_like"]
