"""A sweep in words, tables and figures, for the terminal, the window and reports."""

from collections.abc import Iterator
from itertools import cycle, product

import numpy as np

from plumelab.campaigns.rates import Limit, trials_to_establish
from plumelab.campaigns.sweep_replay import replay_command
from plumelab.campaigns.sweep_result import Sweep, Task
from plumelab.core.wording import counted, listed, number
from plumelab.methods.table import find_method
from plumelab.reports.document import Block, Bullets, Caution, Code, Heading, Text
from plumelab.reports.plots import LINE_COLOURS, Figure, Line, LinePlot
from plumelab.reports.tables.table import Cell, Table

TASKS: tuple[Task, ...] = ("detection", "identification")
_MOST_MARKED = 4  # curves on one plot


def _title(method: str) -> str:
    return find_method(method).title


def _kelvin(contrast: float) -> str:
    return f"{contrast:+g} K".replace("-", "−")


def _tried(sweep: Sweep) -> Iterator[tuple[str, float]]:
    """Each method and contrast with a trial to its name."""
    for method, contrast in product(sweep.plan.methods, sweep.plan.contrasts):
        if sweep.curve(method, contrast).trials.size:
            yield method, contrast


def _limit_text(sweep: Sweep, method: str, contrast: float, task: Task) -> str:
    limit = sweep.limit(method, contrast, task)
    if limit.amount is None:
        return f"> {number(sweep.curve(method, contrast).amounts[-1])}"
    return f"≤ {number(limit.amount)}" if limit.at_most else number(limit.amount, 2)


def _range_text(limit: Limit) -> str:
    if limit.low and limit.high:
        return f"{number(limit.low, 2)} to {number(limit.high, 2)}"
    if limit.low:
        return f"above {number(limit.low, 2)}"
    return f"below {number(limit.high, 2)}" if limit.high else "–"


def headlines(sweep: Sweep) -> list[str]:
    """One sentence for each method and contrast."""
    lines = []
    for method, contrast in _tried(sweep):
        clauses = []
        for task, verb in zip(sweep.tasks(method), ("detected", "identified"), strict=False):
            limit = sweep.limit(method, contrast, task)
            if limit.amount is None:
                most = number(sweep.curve(method, contrast).amounts[-1])
                clauses.append(f"not reliably {verb} at any amount up to {most} ppm·m")
                continue
            clause = f"{verb} from about {number(limit.amount, 2)} ppm·m"
            clause += " or less" if limit.at_most else ""
            clause += f" but not above {number(limit.lost_above)}" if limit.lost_above else ""
            clauses.append(clause)
        lines.append(
            f"{sweep.label}, {_title(method)}, contrast {_kelvin(contrast)}: {'; '.join(clauses)}."
        )
    return lines


def cautions(sweep: Sweep) -> list[str]:
    """What a reader must know before trusting the limits."""
    scene = "a simulated scene" if sweep.synthetic else sweep.cube_name
    found = [f"Synthetic: the detection limits come from simulated plumes in {scene}."]
    if sweep.modelled:
        found.append(
            f"The signature of {sweep.plan.gas} is modelled, not measured, so its limits are "
            "approximate."
        )
    plumes = [trial for trial in sweep.trials if trial.amount]
    if not sweep.complete:
        found.append(f"The sweep is unfinished: {len(plumes):,} of {sweep.plan.runs:,} trials ran.")
    if failures := [trial.failure for trial in sweep.trials if trial.failure]:
        found.append(
            f"Left out: {counted(len(failures), 'failed trial')}. The first: {failures[0]}"
        )
    if unconverged := sum(not trial.converged for trial in plumes):
        found.append(f"Not converged: the runs of {unconverged:,} of {len(plumes):,} trials.")
    for method in sweep.plan.methods:
        control = sweep.curve(method, None)
        if control.successes.any():
            found.append(
                f"With no gas embedded, {_title(method)} raised an alarm at {control.successes[0]} "
                f"of {counted(int(control.trials[0]), 'position')}, which flatters its rates."
            )
    return found


def limit_table(sweep: Sweep) -> Table:
    rows: list[list[Cell]] = []
    for method, contrast in _tried(sweep):
        row: list[Cell] = [_title(method), _kelvin(contrast)]
        for task in TASKS:
            if task in sweep.tasks(method):
                limit = sweep.limit(method, contrast, task)
                row += [_limit_text(sweep, method, contrast, task), _range_text(limit)]
            else:
                row += ["–", "–"]
        false_alarms = [
            trial.false_alarm_rate
            for trial in sweep.trials
            if (trial.method, trial.contrast) == (method, contrast) and not trial.failure
        ]
        rows.append([*row, float(np.mean(false_alarms))])
    target = sweep.plan.target_rate
    note = (
        f"The amount at which the rate rises through {100 * target:g}%, interpolated. A range lies "
        "between amounts tried whose 95% intervals are wholly below and above that level"
    )
    if len(sweep.sites) < (needed := trials_to_establish(target)):
        note += f"; its upper end needs at least {needed} positions"
    columns = ["Method", "Contrast", "Detected from (ppm·m)", "Detection range"]
    columns += ["Identified from (ppm·m)", "Identification range", "False alarms per pixel"]
    return Table(f"Minimum amounts of {sweep.label}", columns, rows, f"{note}.", key_columns=2)


def rate_table(sweep: Sweep, only: str = "") -> Table:
    """For every method, or `only` one."""
    rows: list[list[Cell]] = []
    methods = [only] if only else sweep.plan.methods
    for method, contrast in product(methods, (None, *sweep.plan.contrasts)):
        curves = [sweep.curve(method, contrast, task) for task in sweep.tasks(method)]
        values = np.transpose([part for each in curves for part in (each.rate, *each.interval)])
        for amount, trials, rates in zip(curves[0].amounts, curves[0].trials, values, strict=True):
            row = [_title(method), contrast, float(amount), int(trials), *rates.tolist()]
            rows.append(row + [None] * (10 - len(row)))
    columns = ["Method", "Contrast (K)", "Amount (ppm·m)", "Trials"]
    for task in TASKS:
        columns += [f"{task.capitalize()} {part}" for part in ("rate", "low", "high")]
    return Table(
        f"Rates for {sweep.label}",
        columns,
        rows,
        "Low and high bound Wilson's 95% interval. An amount of 0 is the control.",
        formats={1: "+g"} | dict.fromkeys(range(4, 10), ".2f"),
        key_columns=3,
    )


def rate_plot(sweep: Sweep, task: Task, only: str = "") -> LinePlot:
    """For every method, or `only` one. Where there are few curves, their limits are marked."""
    lines, limits = [], []
    pairs = product([only] if only else sweep.plan.methods, sweep.plan.contrasts)
    for (method, contrast), colour in zip(pairs, cycle(LINE_COLOURS)):
        curve = sweep.curve(method, contrast, task)
        if task in sweep.tasks(method) and curve.trials.size:
            label = f"{_title(method)}, {_kelvin(contrast)}"
            low, high = curve.interval
            lines.append(Line(curve.amounts, curve.rate, label, "joined-points", colour, low, high))
            limits.append(curve.limit(sweep.plan.target_rate))
    crossings = [limit.amount for limit in limits if limit.amount and not limit.at_most]
    return LinePlot(
        lines,
        "Peak column density (ppm·m)",
        f"{task.capitalize()} rate (0 to 1)",
        f"{task.capitalize()} of {sweep.label}",
        log_x=True,
        y_range=(-0.03, 1.03),
        x_marks=crossings if len(lines) <= _MOST_MARKED else (),
        y_marks=(sweep.plan.target_rate,),
    )


def limit_plot(sweep: Sweep) -> LinePlot:
    """Only limits that lie within the amounts tried are drawn."""
    lines, contrasts = [], sorted(sweep.plan.contrasts)
    for method, colour in zip(sweep.plan.methods, cycle(LINE_COLOURS)):
        limits = [sweep.limit(method, contrast) for contrast in contrasts]
        amounts = np.array([None if each.at_most else each.amount for each in limits], float)
        # The limit is infinite at no contrast, so no line may join cold plumes to warm ones.
        gap = np.searchsorted(contrasts, 0)
        if np.isfinite(amounts).any():
            x, y = np.insert(np.array(contrasts), gap, np.nan), np.insert(amounts, gap, np.nan)
            lines.append(Line(x, y, _title(method), "joined-points", colour))
    return LinePlot(
        lines,
        "Plume minus ground (K)",
        "Minimum amount (ppm·m)",
        f"Detection limit of {sweep.label}",
        log_y=True,
    )


def figure(sweep: Sweep) -> Figure:
    plan = sweep.plan
    # Many intervals on one plot would hide each other.
    crowded = len(plan.methods) * len(plan.contrasts) > _MOST_MARKED and len(plan.contrasts) > 1
    groups = plan.methods if crowded else [""]
    panels = [rate_plot(sweep, task, only) for task in TASKS for only in groups]
    marked = " Dashed lines mark the minimum amounts." * any(each.x_marks for each in panels)
    if len(plan.contrasts) > 1:
        panels.append(limit_plot(sweep))
    return Figure(
        [panel for panel in panels if panel.lines] or panels[:1],
        f"Rates over {counted(len(sweep.sites), 'position')}, with Wilson's 95% intervals shaded. "
        f"The rule marks {100 * plan.target_rate:g}%.{marked}",
    )


def method_text(sweep: Sweep) -> str:
    plan, pixels = sweep.plan, int(np.median([site.pixels for site in sweep.sites]))
    return (
        f"Each trial embedded one {plan.plume.profile} {plan.plume.shape} plume of "
        f"{counted(pixels, 'pixel')} at one of {counted(len(sweep.sites), 'position')} in "
        f"{sweep.cube_name}. It counts as detected if {100 * plan.coverage:g}% of its core raised "
        f"an alarm, and as identified if that much was given {plan.gas} and no other gas. The core "
        "holds at least half the peak column density. Contrast is the plume's temperature minus "
        f"that of the ground behind it. The candidates were {listed(sweep.candidates)}."
    )


def section(sweep: Sweep) -> list[Block]:
    source = sweep.candidates[sweep.plan.gas] or "source not recorded"
    provenance = [
        f"Signature: {source}. Atmosphere: {sweep.atmosphere}.",
        f"Seed {sweep.settings.seed}; Plumelab {sweep.version}; started {sweep.started}; "
        f"{number(sweep.seconds)} s.",
        *(f"{file.path}: SHA-256 {file.sha256}" for file in sweep.cube_files),
    ]
    return [
        Heading(f"Detection limits: {sweep.label}"),
        *map(Caution, cautions(sweep)),
        Bullets(headlines(sweep)),
        *map(Text, sweep.notes),
        figure(sweep),
        limit_table(sweep),
        Text(method_text(sweep)),
        *(table for method in sweep.plan.methods if (table := rate_table(sweep, method)).rows),
        Text("Provenance", strong=True),
        Bullets(provenance),
        Text("To repeat this sweep:", strong=True),
        Code(replay_command(sweep)),
    ]
