"""A tracked sequence in words, tables and plots."""

import statistics

import numpy as np

from plumelab.core.wording import counted, listed, number
from plumelab.reports.plots import LINE_COLOURS, Line, LinePlot
from plumelab.reports.summary import OUTSIDE_LIBRARY, mixture_label
from plumelab.reports.tables.table import Cell, Table
from plumelab.sequences.record import Track, Tracking


def track_colour(number: int) -> str:
    return LINE_COLOURS[(number - 1) % len(LINE_COLOURS)]


def _gases(tracking: Tracking, track: Track) -> str:
    return mixture_label(track.gases, tracking.modelled) if track.gases else "unidentified"


def track_label(tracking: Tracking, track: Track) -> str:
    return f"{track.id}: {_gases(tracking, track)}"


def frame_title(tracking: Tracking, frame: int) -> str:
    return f"Frame {frame}" + (f", {_seconds(tracking, frame):g} s" if tracking.interval else "")


def _seconds(tracking: Tracking, frame: int) -> float | None:
    return tracking.interval and frame * tracking.interval


def _onset(tracking: Tracking, track: Track) -> str:
    if not track.onset:
        return "there from the start"
    seconds = _seconds(tracking, track.onset)
    return f"from frame {track.onset}" + (f" ({seconds:g} s)" if seconds else "")


def _rate(tracking: Tracking, track: Track) -> float | None:
    """kg/h of all its gases: the median of its frames."""
    rates = [tracking.rates(track, each).values() for each in track.sightings]
    totals = [sum(rate.value for rate in each) for each in rates if each]
    return statistics.median(totals) if totals else None


def headline(tracking: Tracking) -> str:
    found = counted(len(tracking.tracks), "plume") if tracking.tracks else "No plume found"
    left = len(tracking.frames) - tracking.done
    unfinished = f" Not analysed: the last {counted(left, 'frame')}." * bool(left)
    return f"{found} in {counted(tracking.done, 'frame')}.{unfinished}"


def advice(tracking: Tracking) -> list[str]:
    """What the figures do not say."""
    lines = [f"Each frame's result gives each gas's limit, or why it has none. {OUTSIDE_LIBRARY}"]
    if any(track.step and not track.speed for track in tracking.tracks):
        lines.append("Speeds in m/s need the interval between frames and the pixel size.")
    if still := [str(track.id) for track in tracking.tracks if not track.step]:
        plumes = "plumes" if len(still) > 1 else "plume"
        lines.append(f"No speed for {plumes} {listed(still)}: too few frames, or no plain motion.")
    return lines


def tracking_summary(tracking: Tracking) -> str:
    lines = [*(f"Caution: {text}" for text in tracking.cautions), headline(tracking)]
    for track in tracking.tracks:
        facts = [_onset(tracking, track), f"in {counted(len(track.sightings), 'frame')}"]
        if track.speed:
            facts.append(f"{track.speed:.2g} m/s")
        elif track.step:
            facts.append(f"{track.step:.1f} pixels a frame")
        if rate := _rate(tracking, track):
            facts.append(f"{number(rate)} kg/h")
        lines.append(f"  Plume {track.id}: {_gases(tracking, track)}; {', '.join(facts)}")
    return "\n".join([*lines, *advice(tracking)])


def tracks_table(tracking: Tracking) -> Table:
    """A row for each leak."""
    columns = ["Plume", "Gases", "Onset", "Frames", "Speed (m/s)", "Rate (kg/h)"]
    columns += ["Pixels a frame", "Heading (°)"]
    rows: list[list[Cell]] = [
        [
            *(each.id, _gases(tracking, each), _onset(tracking, each), len(each.sightings)),
            *(each.speed, _rate(tracking, each), each.step, each.heading),
        ]
        for each in tracking.tracks
    ]
    note = "Speeds are across the view. A rate is of all a plume's gases, the median of its frames."
    return Table("Plumes", columns, rows, note, {4: ".1f", 6: ".1f", 7: ".0f"})


def sightings_table(tracking: Tracking) -> Table:
    """A row for each gas of each plume in each frame."""
    columns = ["Frame", "Time (s)", "Plume", "Verdict", "Gas", "Area (pixels)", "Row", "Column"]
    columns += ["Mean (ppm·m)", "Low (ppm·m)", "High (ppm·m)", "Total (ppm·m × pixels)"]
    columns += ["Speed (m/s)", "Rate (kg/h)", "Low (kg/h)", "High (kg/h)"]
    rows: list[list[Cell]] = []
    pairs = [(track, each) for track in tracking.tracks for each in track.sightings]
    for track, seen in sorted(pairs, key=lambda pair: pair[1].frame):
        for gas in seen.gases or ("",):
            amount, rate = seen.amounts.get(gas), tracking.rates(track, seen).get(gas)
            row: list[Cell] = [seen.frame, _seconds(tracking, seen.frame), track.id, seen.verdict]
            row += [gas and mixture_label([gas], tracking.modelled), seen.area, *seen.centre]
            row += (amount.mean, amount.low, amount.high) if amount else [None] * 3
            row += [amount.mean * seen.area if amount else None, track.speed]
            rows.append([*row, *((rate.value, rate.low, rate.high) if rate else [None] * 3)])
    return Table("Plumes by frame", columns, rows, "Intervals are 90%.", key_columns=3)


def amounts_plot(tracking: Tracking, named: bool = True) -> LinePlot:
    """The gas in each plume against time, with a gap where it was not seen or not measured."""
    times, lines = np.arange(tracking.done) * (tracking.interval or 1), []
    for track in tracking.tracks:
        totals = np.full(tracking.done, np.nan)
        for seen in track.sightings:
            if seen.amounts:
                totals[seen.frame] = seen.area * sum(each.mean for each in seen.amounts.values())
        label = track_label(tracking, track) if named else f"Plume {track.id}"
        lines.append(Line(times, totals, label, "joined-points", track_colour(track.id)))
    x_label = "Time (s)" if tracking.interval else "Frame"
    last = max(len(tracking.frames) - 1, 1) * (tracking.interval or 1)
    span = -0.02 * last, 1.02 * last  # so that the first and last points are whole
    return LinePlot(lines, x_label, "Amount (ppm·m × pixels)", "Gas in each plume", x_range=span)
