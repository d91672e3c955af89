"""Which pixels are held out together. Neighbouring pixels are near copies, so never single ones."""

from dataclasses import dataclass

import numpy as np

from plumelab.errors import PlumelabError
from plumelab.reports.wording import counted, listed
from plumelab.smoke.sample import Sample

MOST_FOLDS = 5
NEVER = -1


@dataclass(frozen=True, eq=False)
class Folds:
    count: int
    description: str
    of_image: np.ndarray | None = None  # NEVER for an image that is only trained on
    tile_sides: np.ndarray | None = None  # per image, where whole images cannot be held out

    def at(self, image: np.ndarray | int, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        if self.of_image is not None:
            return self.of_image[image]
        assert self.tile_sides is not None
        side = self.tile_sides[image]
        return (image + 2 * (row // side) + col // side) % self.count

    def of(self, pixels: np.ndarray) -> np.ndarray:
        return self.at(pixels["image"], pixels["row"], pixels["col"])


def arrange_folds(sample: Sample) -> Folds:
    """The user's validation images; else groups of whole images; else blocks within images."""
    pixels, images = sample.pixels, len(sample.images)
    validating = np.array([item.role == "validate" for item in sample.images])
    if validating.any():
        description = counted(int(validating.sum()), "validation image")
        return Folds(1, description, np.where(validating, 0, NEVER))
    # Dealing the images out in order of their smoke gives every fold some.
    smoke = np.bincount(pixels["image"], pixels["weight"] * pixels["smoke"], images)
    count = min(images, MOST_FOLDS)
    ranks = smoke.argsort(kind="stable").argsort()
    candidates = [Folds(count, f"{images} whole images, in {count} folds", ranks % count)]
    for across in (3, 6, 12, 24, 48):
        sides = np.array([max(shape) // across + 1 for shape in sample.shapes])
        description = "blocks of the training images, which flatters the scores"
        candidates.append(Folds(MOST_FOLDS, description, tile_sides=sides))
    for folds in candidates:
        fold = folds.of(pixels)
        if all(len(np.unique(fold[pixels["smoke"] == kind])) > 1 for kind in (False, True)):
            return folds
    raise PlumelabError(
        f"Too little of {listed(item.name for item in sample.images)} is labelled to hold any out. "
        "Label each class in at least two places."
    )
