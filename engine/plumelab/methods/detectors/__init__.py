"""The classical detectors (section 6.1). Each scores every pixel and alarms past a threshold."""

from plumelab.methods.detectors.components import pca, projection_pursuit
from plumelab.methods.detectors.filters import (
    ace,
    ace_signed,
    ace_subspace,
    amf,
    ec_glrt,
    glrt,
    matched_filter,
    rx,
)
from plumelab.methods.detectors.support_vectors import svm

__all__ = [
    "ace",
    "ace_signed",
    "ace_subspace",
    "amf",
    "ec_glrt",
    "glrt",
    "matched_filter",
    "pca",
    "projection_pursuit",
    "rx",
    "svm",
]
