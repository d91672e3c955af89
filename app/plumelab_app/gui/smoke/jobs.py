"""What the workspace runs in the worker. The engine is imported there, not in the window."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from plumelab.core.monitor import Monitor
from plumelab.model.cube import OpenOptions

if TYPE_CHECKING:
    from plumelab.smoke.model import SmokeModel


class Maps(NamedTuple):
    mask: np.ndarray
    probability: np.ndarray
    pixel_probability: np.ndarray
    cautions: tuple[str, ...]


def call(name: str, *args: Any, **kwargs: Any) -> Any:
    """Run "module:function" of plumelab.smoke."""
    function: Callable[..., Any] = resolve_name(f"plumelab.smoke.{name}")
    return function(*args, **kwargs)


def segment(model: "SmokeModel", image: Path, options: OpenOptions, *, monitor: Monitor) -> Maps:
    monitor.step("Segmenting")
    found = model.segment(image, options)
    return Maps(found.mask, found.probability, found.pixel_probability, found.cautions)
