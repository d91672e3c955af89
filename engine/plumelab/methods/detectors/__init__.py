"""The classical detectors (section 6.1). Each scores every pixel and alarms past a threshold.

Each takes a `Problem`, with radiance (rows, cols, bands) and signatures (bands, M), and states its
score in its own docstring. It returns `scores`, (rows, cols, M) or (rows, cols, 1) if it names no
gas, and `thresholds` that a share `false_alarm_rate` of the plume-free pixels exceed in magnitude.
Scores have no unit, except the matched filter's: radiance × ppm·m.
"""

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
