"""Fixes with position error: simulating it, correcting for it, and the true paths."""
