"""What the Sequence page shows of a frame. This runs off the window's thread."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plumelab.core.files import file_stamp
from plumelab.formats.cubes import open_cube
from plumelab.model.cube import RADIANCE_UNIT, OpenOptions
from plumelab.project.record import Project
from plumelab.reports.summary import headline
from plumelab.sequences import views
from plumelab.sequences.record import Tracking
from plumelab.sequences.summary import track_colour, track_label
from plumelab_app.gui.graphics.drawings import Outline, Picture, Snapshot

VIEWS = {"frame": "Frame", "difference": "Difference from frame", "average": "Average of frames"}


class Showing(NamedTuple):
    frame: int
    view: str
    number: int  # the frame to subtract, or how many to average, up to this one
    band: int | None


@lru_cache(maxsize=24)
def _image(path: str, options: OpenOptions, band: int | None, _stamp: object) -> np.ndarray:
    return views.frame_image(open_cube(path, options), band)


def frame_snapshot(
    project: Project, thermal: bool, tracking: Tracking | None, showing: Showing
) -> tuple[Snapshot, str]:
    """With what was found in the frame, in words."""
    frame, view, number, band = showing

    def image(index: int) -> np.ndarray:
        assert project.cube
        path = project.frames[index]
        return _image(path, project.cube.options, band, file_stamp(Path(path)))

    unit, title = RADIANCE_UNIT if thermal else "Value", f"Frame {frame}"
    if view == "difference":
        values = views.difference(image(frame), image(number))
        reach = float(np.nanquantile(np.abs(values), 0.999)) or 1.0
        picture = Picture(values, (-reach, reach), "RdBu_r", unit)
        title += f" minus frame {number}"
    else:
        first = max(frame - number + 1, 0) if view == "average" else frame
        values = views.average(image(frame), map(image, range(first, frame)))
        # One stretch for all the frames, or they would flicker.
        low, high = np.nanquantile(image(0), (0.01, 0.99)).tolist()
        picture = Picture(values, (low, high), "gray", unit)
        title = f"Frames {first} to {frame}" if first < frame else title
    outlines, legend, finding, marks = [], [], "Not analysed.", []
    if tracking and frame < tracking.done:
        result = tracking.result(frame)
        tracks = {track.id: track for track in tracking.tracks}
        for plume in result.plumes:
            colour = track_colour(plume.id)
            rings = sorted(plume.outline, key=len, reverse=True)
            outlines += [
                Outline(np.array(ring), colour, str(plume.id) * (not place), bold=True)
                for place, ring in enumerate(rings)
            ]
            if plume.id in tracks:
                legend.append((track_label(tracking, tracks[plume.id]), colour))
        finding = headline(result)
        stale = result.settings != project.settings.updated(method="auto")
        stale |= tracking.interval != project.frame_interval
        stale |= bool(set(project.ticked or ()) - {*result.chemicals, *result.not_searched})
        marks = ["Stale"] * stale + ["Synthetic"] * result.provenance.synthetic
    shape, warning = (len(values), values.shape[1]), " · ".join(marks)
    drawn = Snapshot(shape, (picture,), tuple(outlines), tuple(legend), title, warning=warning)
    return drawn, finding
