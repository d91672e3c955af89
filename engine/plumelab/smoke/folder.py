"""Writing a mask for each of many images. One bad image does not stop the rest."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, check_output, make_folder
from plumelab.core.monitor import SILENT, Monitor
from plumelab.model.cube import OpenOptions
from plumelab.smoke.dataset import LabelledImage, files_of
from plumelab.smoke.images import image_files
from plumelab.smoke.labels import CLEAR, SMOKE
from plumelab.smoke.model import SmokeModel
from plumelab.smoke.stored import write_map

PROBABILITY_FOLDER = "probability"


@dataclass(frozen=True)
class WrittenMask:
    """What became of one image. `mask` is None, and `messages` says why, if it failed."""

    image: Path
    mask: Path | None = None
    smoke_pixels: int = 0
    clear_pixels: int = 0
    messages: tuple[str, ...] = ()


def predict_folder(
    model: SmokeModel,
    images: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    probability: bool = False,
    options: OpenOptions | None = None,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> list[WrittenMask]:
    """Write `out`/<image stem>.tif: 1 smoke, 0 clear, 255 no data, with the image's georeference.

    Parameters
    ----------
    model
        From `fit` or `load_model`.
    images
        A folder or a list of files, each as `SmokeModel.segment` takes it.
    out
        A folder other than the images', made if need be.
    probability
        Also write P(smoke) to `out`/probability, as float32 with NaN for no data.
    options
        Which array and band axis to read, where a file does not say.
    overwrite, inputs
        Whether existing masks may be replaced, and other files that never may.
    monitor
        Receives progress. Stopping keeps the masks already written.

    Returns
    -------
    list of WrittenMask
        One per image, in order. An image that fails does not stop the rest.
    """
    paths = (
        list(map(Path, images)) if isinstance(images, list | tuple) else image_files(str(images))
    )
    protected = [*paths, *inputs]

    def write(path: Path, target: Path) -> tuple[np.ndarray, tuple[str, ...]]:
        second = target.parent / PROBABILITY_FOLDER / target.name
        if probability:
            make_folder(second.parent)
            check_output(second, overwrite=overwrite, inputs=protected)
        found = model.segment(path, options)
        write_map(target, found.mask, ("smoke",), found.raster, overwrite=overwrite)
        if probability:
            write_map(second, found.probability, ("P(smoke)",), found.raster, overwrite=overwrite)
        return found.mask, found.cautions

    return _write_each(paths, out, write, overwrite, protected, monitor)


def export_labels(
    images: Sequence[LabelledImage],
    out: StrPath,
    *,
    overwrite: bool = False,
    monitor: Monitor = SILENT,
) -> list[WrittenMask]:
    """Write the labels of images on disk as `predict_folder` writes masks."""
    by_path = {Path(str(item.image)): item for item in images}

    def write(path: Path, target: Path) -> tuple[np.ndarray, tuple[str, ...]]:
        raster, labels = by_path[path].open()
        write_map(target, labels, ("smoke",), raster, overwrite=overwrite)
        return labels, ()

    return _write_each(list(by_path), out, write, overwrite, files_of(images), monitor)


def _write_each(
    paths: Sequence[Path],
    out: StrPath,
    write: Callable[[Path, Path], tuple[np.ndarray, tuple[str, ...]]],
    overwrite: bool,
    protected: Sequence[StrPath],
    monitor: Monitor,
) -> list[WrittenMask]:
    out = make_folder(out)
    if any(path.parent.is_dir() and path.parent.samefile(out) for path in paths):
        raise PlumelabError(f"{out} holds the images; write the masks to another folder.")
    # Case is ignored because many file systems ignore it.
    stems = Counter(path.stem.casefold() for path in paths)
    outcomes = []
    for done, path in enumerate(paths):
        monitor.progress("Writing masks", done / len(paths))
        target = out / f"{path.stem}.tif"
        try:
            if monitor.stop_requested:
                raise PlumelabError(f"Stopped before {path}.")
            if stems[path.stem.casefold()] > 1:
                raise PlumelabError(f"{path} and another image would both be written to {target}.")
            mask, cautions = write(
                path, check_output(target, overwrite=overwrite, inputs=protected)
            )
        except PlumelabError as error:
            outcomes.append(WrittenMask(path, messages=(str(error),)))
            continue
        smoke, clear = (int(np.count_nonzero(mask == label)) for label in (SMOKE, CLEAR))
        outcomes.append(WrittenMask(path, target, smoke, clear, cautions))
    return outcomes
