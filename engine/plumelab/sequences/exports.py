"""A tracked sequence as a table, an animation or a report."""

import io
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, atomic_output, check_output
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.wording import listed
from plumelab.reports import summary as results
from plumelab.reports.document import Bullets, Caution, Document, Text, write_document
from plumelab.reports.figures.maps import outlines
from plumelab.reports.plots import Figure, Map
from plumelab.reports.tables.table import Table, write_csv
from plumelab.results.result import Result
from plumelab.sequences import summary
from plumelab.sequences.record import Tracking

_SUFFIXES = (".csv", ".gif", ".pdf", ".html")
_FRAME_MILLISECONDS, _ANIMATION_WIDTH = 400, 900
_FRAMES_IN_REPORT = 4


def check_export(
    path: StrPath,
    suffixes: Collection[str] = _SUFFIXES,
    *,
    overwrite: bool,
    folder_to_come: bool = False,
) -> Path:
    if Path(path).suffix.lower() not in suffixes:
        raise PlumelabError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    return Path(path) if folder_to_come else check_output(path, overwrite=overwrite)


def export_tracking(
    tracking: Tracking, path: StrPath, *, overwrite: bool = False, monitor: Monitor = SILENT
) -> Path:
    """The suffix chooses: a table (.csv), an animation (.gif) or a report (.pdf or .html)."""
    path = check_export(path, overwrite=overwrite)
    if path.suffix.lower() == ".csv":
        write_csv(summary.sightings_table(tracking), path, overwrite=overwrite)
    elif path.suffix.lower() == ".gif":
        _write_animation(tracking, path, monitor)
    else:
        write_document(_report(tracking, monitor), path, overwrite=overwrite, monitor=monitor)
    return path


def _map(tracking: Tracking, frame: int, result: Result) -> Map:
    """A leak has one colour throughout."""
    numbers = range(1, max((track.id for track in tracking.tracks), default=0) + 1)
    names = {track.id: summary.track_label(tracking, track) for track in tracking.tracks}
    assert result.plume_id is not None
    return Map(
        result.plume_id,
        title=summary.frame_title(tracking, frame),
        classes=[names.get(number, "") for number in numbers],
        class_colours=[summary.track_colour(number) for number in numbers],
        backdrop=result.backdrop,
        outlines=outlines(result.plumes),
        warning="Synthetic" * result.provenance.synthetic,
    )


def _write_animation(tracking: Tracking, path: Path, monitor: Monitor) -> None:
    from PIL import Image

    from plumelab.reports.drawing.page import drawn, screen_png

    def picture(frame: int) -> Image.Image:
        monitor.step("Drawing the animation", frame / tracking.done)
        page = drawn(Figure([_map(tracking, frame, tracking.result(frame))]))
        image = Image.open(io.BytesIO(screen_png(page))).convert("RGB")
        image.thumbnail((_ANIMATION_WIDTH, _ANIMATION_WIDTH))
        return image

    first = picture(0)
    rest = (picture(frame).resize(first.size) for frame in range(1, tracking.done))
    with atomic_output(path) as partial:
        first.save(partial, save_all=True, append_images=rest, duration=_FRAME_MILLISECONDS, loop=0)


def _report(tracking: Tracking, monitor: Monitor) -> Document:
    shown = np.linspace(0, tracking.done - 1, _FRAMES_IN_REPORT).round()
    maps, rows, covered, reasons = [], [], None, dict[str, str]()
    for frame in range(tracking.done):
        monitor.step("Reading the frames", frame / tracking.done)
        result = tracking.result(frame)
        name = Path(*Path(tracking.frames[frame]).parts[-2:])
        rows.append((frame, str(name), results.headline(result)))
        limits, withheld = result.negatives()
        reasons = withheld | reasons
        covered = limits if covered is None else covered
        covered = {gas: max(covered[gas], limits[gas]) for gas in covered if gas in limits}
        if frame in shown:
            maps.append(replace(_map(tracking, frame, result), tallest=2.2))
    document = Document("Plumes in a sequence", summary.headline(tracking))
    document.add(*map(Caution, tracking.cautions))
    if tracking.tracks:
        caption = "The gas inside each outline. A gap is a frame in which it was not measured."
        amounts = Figure([summary.amounts_plot(tracking)], caption)
        document.add(summary.tracks_table(tracking), amounts)
    document.add(Bullets(summary.advice(tracking)), Figure(maps, "Frames of the sequence.", 2))
    document.section("Frames", Table("Each frame", ["Frame", "Cube", "Finding"], rows))
    named = {gas for track in tracking.tracks for gas in track.gases}
    doubtful: dict[str, list[str]] = {}
    for gas in (gas for gas in reasons if gas not in named):
        doubtful.setdefault(reasons[gas], []).append(results.gas_label(gas, tracking.modelled))
    doubts = [f"{listed(gases)}: {reason}." for reason, gases in doubtful.items()]
    highest = [(results.gas_label(g, tracking.modelled), v) for g, v in (covered or {}).items()]
    document.section(
        "Gases not found",
        Table("Highest limit in any frame", ["Gas", "ppm·m"], highest) if highest else None,
        Text(results.limit_basis(result), small=True) if highest else None,
        Text("Not ruled out in every frame, each with the first reason:") if doubts else None,
        Bullets(doubts) if doubts else None,
    )
    return document
