"""The fused LASSO (section 3.1): a LASSO whose second penalty ties neighbouring pixels."""

from plumelab.methods.penalised.fused_lasso.search import run

__all__ = ["run"]
