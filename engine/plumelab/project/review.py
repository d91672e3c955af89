"""Reviewing a result from a script."""

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.wording import counted
from plumelab.formats.arrays import CubeLike, as_cube, as_library, as_mask
from plumelab.model.plume import Region
from plumelab.model.review import Action, Edit, Given, Pixels, Status, pixels_of
from plumelab.project.file import work_from_result
from plumelab.project.scene import Scene, open_reference, with_sources
from plumelab.results.result import Result
from plumelab.results.result_file import load_result
from plumelab.runs.carrying import carry_over
from plumelab.runs.editing import Inputs, apply_edit
from plumelab.simulate.regions import check_region, region_mask

if TYPE_CHECKING:
    from plumelab.model.library import Library


class Review:
    """Edits a result's plumes, which are given by their ids. `result` is the outcome so far.

    The cube and the library are needed to measure a plume again. Unless they are given, they are
    opened from where the run read them.
    """

    def __init__(
        self,
        result: Result | StrPath,
        cube: CubeLike | None = None,
        library: "Library | StrPath | None" = None,
        monitor: Monitor = SILENT,
    ) -> None:
        self.result = result if isinstance(result, Result) else load_result(result)
        self._cube, self._library, self._monitor = cube, library, monitor
        self._opened: Inputs | None = None
        self._earlier: list[Result] = []

    def __repr__(self) -> str:
        plumes, edits = len(self.result.plumes), len(self.result.edits)
        return f"<Review: {counted(plumes, 'plume')}, {counted(edits, 'edit')}>"

    def mark(self, plume: int, status: Status) -> None:
        self._edit("mark", plume, status=status)

    def confirm(self, plume: int) -> None:
        self.mark(plume, "confirmed")

    def doubt(self, plume: int) -> None:
        self.mark(plume, "doubtful")

    def reject(self, plume: int) -> None:
        """It moves to the end of `result.rejected`, and its gases are not ruled out."""
        self.mark(plume, "rejected")

    def promote(self, candidate: int, gases: Iterable[str] | None = None) -> int:
        """Make a plume of `result.rejected[candidate]`, and return its id."""
        place, given = operator.index(candidate), Given(gases=_names(gases))
        return self._edit("promote", candidate=place, given=given)

    def add(self, outline: Region | np.ndarray) -> int:
        """Make a plume of a region or a (rows, cols) mask, and return its id."""
        return self._edit("add", pixels=self._pixels(outline))

    def redraw(self, plume: int, outline: Region | np.ndarray) -> None:
        self._edit("redraw", plume, pixels=self._pixels(outline))

    def split(self, plume: int, part: Region | np.ndarray) -> int:
        """Its pixels inside `part` become a plume, whose id is returned."""
        return self._edit("split", plume, pixels=self._pixels(part))

    def merge(self, *plumes: int) -> None:
        """Into the one with the lowest id."""
        self._edit("merge", *plumes)

    def name(self, plume: int, name: str) -> None:
        self._edit("name", plume, words=str(name))

    def comment(self, plume: int, comment: str) -> None:
        self._edit("comment", plume, words=str(comment))

    def set_gases(self, plume: int, gases: Iterable[str] | None) -> None:
        """No gases make it unidentified, and None leaves them to the data."""
        self._edit("gases", plume, given=Given(gases=_names(gases)))

    def set_temperature(self, plume: int, kelvin: float | None) -> None:
        given = Given(temperature=None if kelvin is None else float(kelvin))
        self._edit("temperature", plume, given=given)

    def set_source(
        self, plume: int, source: tuple[float, float] | None = None, heading: float | None = None
    ) -> None:
        """A row and column, and degrees clockwise from the image's top. None is found again."""
        if source is not None and np.shape(source) != (2,):
            raise PlumelabError("A source is a row and a column.")
        place = None if source is None else (float(source[0]), float(source[1]))
        given = Given(source=place, heading=None if heading is None else float(heading))
        self._edit("source", plume, given=given)

    def carry_over(self, earlier: Result | StrPath) -> list[Edit]:
        """Repeat the edits of another run on this cube. Returns those that fit no plume here."""
        other = earlier if isinstance(earlier, Result) else load_result(earlier)
        inputs = self._inputs() if any(edit.measures for edit in other.edits) else None
        result, lost = carry_over(self.result, other, inputs, self._monitor)
        self._become(result)
        return lost

    def reset(self) -> None:
        """Back to the method's own answer."""
        self._become(self.result.original or self.result)

    def undo(self) -> None:
        if not self._earlier:
            raise PlumelabError("There is nothing to undo. `reset` drops a saved result's edits.")
        self.result = self._earlier.pop()

    def _become(self, result: Result) -> None:
        self._earlier.append(self.result)
        self.result = result

    def _edit(self, action: Action, *plumes: int, **fields: Any) -> int:
        """Returns the id of the plume that it made, if any."""
        edit = Edit(action=action, plumes=tuple(map(operator.index, plumes)), **fields)
        inputs = self._inputs() if edit.measures else None
        known = {plume.id for plume in self.result.plumes}
        self._become(apply_edit(self.result, edit, inputs, self._monitor))
        return max({plume.id for plume in self.result.plumes} - known, default=0)

    def _pixels(self, outline: Region | np.ndarray) -> Pixels:
        shape = self.result.analysed.shape
        if isinstance(outline, Region):
            check_region(outline)
            return pixels_of(region_mask(outline, shape))
        if (mask := np.asarray(as_mask(outline), bool)).shape != shape:
            raise PlumelabError(f"The mask has shape {mask.shape}, but the result {shape}.")
        return pixels_of(mask)

    def _inputs(self) -> Inputs:
        if self._opened is None:
            from plumelab.formats.libraries import load_library

            project = work_from_result(self.result, "", "").project
            if self._library is not None:
                library = as_library(self._library, self._monitor)
            elif project.library_paths:
                library = load_library(*project.library_paths)
            else:
                raise PlumelabError("This run's library was not read from files. Give it.")
            if self._cube is not None:
                cube = as_cube(self._cube)
            elif project.cube:
                cube = open_reference(project.cube)[0]
            else:
                raise PlumelabError("This run's cube was not read from a file. Give it.")
            if not cube.plumes:  # the run's own bad bands and embedded plumes are put back
                cube = Scene.of(project, cube, library).cube()
            self._opened = cube, with_sources(library, project.sources)
        return self._opened


def _names(gases: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if gases is None else (gases,) if isinstance(gases, str) else tuple(gases)
