"""Penalised regression: the LASSO and the fused LASSO."""
