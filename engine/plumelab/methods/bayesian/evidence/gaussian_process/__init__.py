"""The Gaussian-process evidence of NPBIMS and SNPBIMS (chapter 4)."""

from plumelab.methods.bayesian.evidence.gaussian_process.evidence import (
    GaussianProcessEvidence,
    most_chemicals,
)

__all__ = ["GaussianProcessEvidence", "most_chemicals"]
