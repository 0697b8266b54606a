"""NUTS, in whitened coordinates, and its diagnostics."""
