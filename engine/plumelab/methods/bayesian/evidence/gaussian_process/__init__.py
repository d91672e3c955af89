"""The Gaussian-process evidence of NPBIMS and SNPBIMS (chapter 4)."""

from plumelab.methods.bayesian.evidence.gaussian_process.evidence import gaussian_process_evidence

__all__ = ["gaussian_process_evidence"]
