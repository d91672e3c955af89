"""How a map agrees with labels. Pixels unknown in either are not counted."""

from collections.abc import Iterable

import msgspec
import numpy as np


def _share(part: int, whole: int) -> float:
    return part / whole if whole else float("nan")


class PixelCounts(msgspec.Struct, frozen=True, array_like=True):
    """Pixel counts. A rate with nothing to count is NaN."""

    clear: int = 0  # rightly called clear
    false_alarms: int = 0
    missed: int = 0
    found: int = 0

    @classmethod
    def of(cls, labels: np.ndarray, mask: np.ndarray) -> "PixelCounts":
        truths, calls = (labels == 0, labels == 1), (mask == 0, mask == 1)
        return cls(*(int(np.count_nonzero(truth & call)) for truth in truths for call in calls))

    @classmethod
    def pooled(cls, all_counts: Iterable["PixelCounts"]) -> "PixelCounts":
        return cls(*map(sum, zip(*map(msgspec.structs.astuple, all_counts), strict=True)))

    @property
    def pixels(self) -> int:
        return self.clear + self.false_alarms + self.missed + self.found

    @property
    def iou(self) -> float:
        """Intersection over union of the labelled and the called smoke."""
        return _share(self.found, self.pixels - self.clear)

    @property
    def error(self) -> float:
        return _share(self.false_alarms + self.missed, self.pixels)

    @property
    def clear_error(self) -> float:
        return _share(self.false_alarms, self.clear + self.false_alarms)

    @property
    def smoke_error(self) -> float:
        return _share(self.missed, self.missed + self.found)


class ImageScore(msgspec.Struct, frozen=True):
    """One whole image under the independent (logistic) and the smoothed (autologistic) model."""

    name: str
    logistic: PixelCounts
    autologistic: PixelCounts
