"""ROC curves, tallies, likeness of signatures and convergence diagnostics."""
