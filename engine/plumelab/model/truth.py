"""What is really in a scene. It is used for scoring, never for inference."""

from dataclasses import dataclass

import numpy as np

from plumelab.model.layers import Layers


@dataclass(frozen=True, eq=False)
class Truth:
    chemicals: tuple[str, ...]
    present: Layers  # bool
    plume_id: np.ndarray  # (rows, cols); 0 for none
    column_density: Layers | None = None  # ppm·m
