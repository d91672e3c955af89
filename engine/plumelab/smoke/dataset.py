"""Labelled images, as references: nothing is read until it is needed."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.wording import listed
from plumelab.formats.rasters import Raster
from plumelab.model.cube import OpenOptions
from plumelab.smoke.images import Image, image_files, is_himawari, open_any, open_image, where
from plumelab.smoke.labels import INFERRED, is_mask_name, pair_masks, read_labels, settle_coding
from plumelab.smoke.settings import MaskCoding

Role = Literal["train", "validate", "test"]


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """Each of `image` and `mask` is a path, a Raster or an array.

    "train" images estimate β; "validate" images choose the terms and λ, and without any the
    training images are held out in turn; "test" images are only scored.
    """

    image: Image
    mask: Image | None
    role: Role = "train"
    coding: MaskCoding = INFERRED
    options: OpenOptions | None = None
    problem: str = ""  # why there is no mask

    @property
    def name(self) -> str:
        if isinstance(self.image, np.ndarray | Raster):
            return open_any(self.image).name
        return Path(self.image).name

    def open(self) -> tuple[Raster, np.ndarray]:
        """The image, still unread, and its labels."""
        raster = open_image(self.image, self.options)
        if self.mask is None:
            raise PlumelabError(self.problem or f"{where(raster)} has no mask.")
        if self.mask is self.image and not is_himawari(open_any(self.image)):
            raise PlumelabError(f"{where(raster)} has no mask.")
        return raster, read_labels(self.mask, raster.shape[:2], self.coding, raster.georeference)


def labelled_images(
    images: StrPath,
    masks: StrPath,
    role: Role = "train",
    coding: MaskCoding = INFERRED,
    options: OpenOptions | None = None,
) -> list[LabelledImage]:
    """Pair a folder of images with a folder of masks by name. The two may be one folder."""
    image_paths, mask_paths = image_files(images), image_files(masks)
    if Path(images).samefile(masks):
        mask_paths = image_paths
        image_paths = [path for path in image_paths if not is_mask_name(path)] or image_paths
    return with_masks(image_paths, mask_paths, role, coding, options)


def with_masks(
    images: Sequence[Path],
    masks: Sequence[Path],
    role: Role = "train",
    coding: MaskCoding = INFERRED,
    options: OpenOptions | None = None,
) -> list[LabelledImage]:
    """One item per image, paired by name. A lone image and a lone mask may have any names."""
    pairs = pair_masks(images, masks)
    if len(images) == len(masks) == 1:
        pairs = {images[0]: list(masks)}
    separate = [found[0] for image, found in pairs.items() if len(found) == 1 and image != found[0]]
    coding = settle_coding(separate, coding)
    items = []
    for image, found in pairs.items():
        if len(found) == 1:
            mask = image if image == found[0] else found[0]
            items.append(LabelledImage(image, mask, role, coding, options))
            continue
        problem = f"{image} has no mask: none is named {image.stem}."
        if found:
            problem = f"{image} has several masks: {listed(path.name for path in found)}."
        items.append(LabelledImage(image, None, role, coding, options, problem))
    return items


def files_of(images: Iterable[LabelledImage]) -> list[Path]:
    """Every file the images and masks are read from, which no output may replace."""
    files: list[Path] = []
    for item in images:
        for part in (item.image, item.mask):
            if isinstance(part, str | os.PathLike):
                files.append(Path(part))
                if Path(part).suffix.lower() == ".hdr":
                    with suppress(PlumelabError):
                        files += open_any(part).files
    return files
