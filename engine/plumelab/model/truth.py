"""What is really in a scene. It is used for scoring, never for inference."""

from dataclasses import dataclass, replace

import numpy as np

from plumelab.core.wording import counted, listed
from plumelab.model.layers import Layers


@dataclass(frozen=True, eq=False)
class Truth:
    chemicals: tuple[str, ...]
    present: Layers  # bool
    plume_id: np.ndarray  # (rows, cols); 0 for none
    column_density: Layers | None = None  # ppm·m

    def __post_init__(self) -> None:
        for name in ("present", "column_density"):
            if (layers := getattr(self, name)) is not None:
                object.__setattr__(self, name, replace(layers, names=self.chemicals))

    def __repr__(self) -> str:
        pixels = counted(int(np.count_nonzero(self.plume_id)), "pixel")
        return f"<Truth: {listed(self.chemicals) or 'no gas'} in {pixels}>"
