"""Confusion tables, metrics and convergence diagnostics."""
