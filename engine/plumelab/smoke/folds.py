"""Cross-validation folds of whole images or blocks, since neighbouring pixels are correlated."""

from dataclasses import dataclass

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import counted, listed
from plumelab.smoke.sample import Sample

MOST_FOLDS = 5
NEVER = -1
_BLOCKS = "blocks of the training images, which flatters the scores"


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
    # Stratified by each image's share of smoke, so that every fold has some.
    smoke = np.bincount(pixels["image"], pixels["weight"] * pixels["smoke"], images)
    count = min(images, MOST_FOLDS)
    ranks = smoke.argsort(kind="stable").argsort()
    by_image = Folds(count, f"{images} whole images, in {count} folds", ranks % count)
    if _largest_share(by_image, pixels) < 1:
        return by_image
    # The largest blocks that spread both classes over the folds.
    blocks = [
        Folds(MOST_FOLDS, _BLOCKS, tile_sides=np.max(sample.shapes, axis=1) // across + 1)
        for across in (3, 6, 12, 24, 48)
    ]
    folds = min(blocks, key=lambda folds: max(_largest_share(folds, pixels), 0.5))
    if _largest_share(folds, pixels) < 1:
        return folds
    raise PlumelabError(
        f"Too little of {listed(item.name for item in sample.images)} is labelled to hold any out. "
        "Label each class in at least two places."
    )


def _largest_share(folds: Folds, pixels: np.ndarray) -> float:
    """The most of either class that one fold holds."""
    fold, smoke = folds.of(pixels), pixels["smoke"]
    return max(np.bincount(fold[own]).max() / own.sum() for own in (smoke, ~smoke))
