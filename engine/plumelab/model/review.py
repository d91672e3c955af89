"""What an analyst has done to a result."""

from typing import Literal

import msgspec
import numpy as np

Status = Literal["unreviewed", "confirmed", "doubtful", "rejected"]
Action = Literal[
    "mark", "name", "comment", "source", "promote", "add", "merge", "split", "redraw", "gases",
    "temperature",
]  # fmt: skip
_WITHOUT_CUBE = ("mark", "name", "comment", "source")
Pixels = tuple[tuple[int, int, int], ...]
"""Runs of pixels: a row, its first column, and the column after its last."""


def pixels_of(mask: np.ndarray) -> Pixels:
    rows, cols = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    return tuple(zip(rows[::2].tolist(), cols[::2].tolist(), cols[1::2].tolist(), strict=True))


def mask_of(pixels: Pixels, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape[:2], bool)
    for row, start, stop in pixels:
        mask[row : row + 1, start:stop] = True
    return mask


class Given(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the analyst has fixed for a plume. None is left to the data."""

    gases: tuple[str, ...] | None = None  # none at all means unidentified
    temperature: float | None = None  # kelvin
    source: tuple[float, float] | None = None
    heading: float | None = None


class Subject(msgspec.Struct, frozen=True):
    """A plume or candidate as it was before an edit, to know it by in another run."""

    pixels: Pixels
    gases: tuple[str, ...]
    suspects: tuple[str, ...] = ()  # the gases that the data showed in it, and their look-alikes
    unexplained: bool = False  # whether they showed something that could be any gas


class Edit(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One step of a review. Each action reads only the fields that it needs."""

    action: Action = "mark"
    plumes: tuple[int, ...] = ()  # ids; several for "merge"
    candidate: int | None = None  # in place of a plume: an index into `rejected`
    status: Status = "unreviewed"
    words: str = ""  # the name or the comment
    given: Given = Given()
    pixels: Pixels = ()  # an outline, or the part to split off

    # Filled in once it is made.
    text: str = ""  # such as "Plume 2: rejected"; it may quote the analyst's own words
    subjects: tuple[Subject, ...] = ()

    @property
    def measures(self) -> bool:
        """Whether it needs the cube and the library."""
        return self.action not in _WITHOUT_CUBE
