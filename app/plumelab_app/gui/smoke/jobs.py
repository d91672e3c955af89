"""What the workspace runs in the worker. The engine is imported there, not in the window."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from plumelab import smoke
from plumelab.core.monitor import Monitor
from plumelab.model.cube import OpenOptions
from plumelab.smoke.dataset import LabelledImage
from plumelab.smoke.settings import SmokeSettings

if TYPE_CHECKING:
    from plumelab.smoke.folder import WrittenMask
    from plumelab.smoke.model import SmokeModel


class Maps(NamedTuple):
    mask: np.ndarray
    probability: np.ndarray
    pixel_probability: np.ndarray
    cautions: tuple[str, ...]


def write_example(folder: Path, *, monitor: Monitor) -> tuple[Path, Path]:
    return smoke.write_example(folder, overwrite=True, monitor=monitor)


def fit(
    images: Sequence[LabelledImage], settings: SmokeSettings, *, monitor: Monitor
) -> "SmokeModel":
    return smoke.fit(images, settings, monitor=monitor)


def write_report(
    model: "SmokeModel",
    path: Path,
    images: Sequence[LabelledImage],
    inputs: list[Path],
    *,
    monitor: Monitor,
) -> Path:
    return smoke.write_report(model, path, images, overwrite=True, inputs=inputs, monitor=monitor)


def predict(
    model: "SmokeModel",
    images: Path | list[Path],
    out: Path,
    options: OpenOptions,
    overwrite: bool,
    inputs: list[Path],
    *,
    monitor: Monitor,
) -> "list[WrittenMask]":
    return smoke.predict_folder(
        model, images, out, options=options, overwrite=overwrite, inputs=inputs, monitor=monitor
    )


def export_labels(
    images: Sequence[LabelledImage], out: Path, overwrite: bool, *, monitor: Monitor
) -> "list[WrittenMask]":
    from plumelab.smoke import folder

    return folder.export_labels(images, out, overwrite=overwrite, monitor=monitor)


def segment(model: "SmokeModel", image: Path, options: OpenOptions, *, monitor: Monitor) -> Maps:
    monitor.step("Segmenting")
    found = model.segment(image, options)
    return Maps(found.mask, found.probability, found.pixel_probability, found.cautions)
