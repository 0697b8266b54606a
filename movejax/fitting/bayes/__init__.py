"""Posteriors: sampling, and its result."""
