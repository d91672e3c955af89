"""Tables of what one run found."""

from collections.abc import Sequence

import numpy as np

from plumelab.reports import summary
from plumelab.reports.tables.table import Cell, Table
from plumelab.runs.findings import PlumeFinding
from plumelab.runs.result import Result

PROBABILITY = ".3f"


def plume_table(result: Result) -> Table | None:
    if not result.plumes:
        return None
    modelled = summary.modelled_names(result)
    rows = [
        (
            plume.id,
            summary.mixture_label(summary.plume_gases(plume), modelled)
            if plume.identified
            else "unidentified",
            plume.mixtures[0].probability if plume.identified and plume.mixtures else None,
            plume.area,
            *plume.centre,
            plume.signal_to_noise,
            plume.temperature,
            plume.temperature_basis,
            plume.contrast,
        )
        for plume in result.plumes
    ]
    columns = (
        *("Plume", "Gases", "Probability", "Area (pixels)", "Row", "Column", "Signal to noise"),
        *("Plume at (K)", "Basis", "Contrast (K)"),
    )
    note = "Row and column give the centre. Contrast is the plume's temperature minus the ground's."
    formats = {2: PROBABILITY, 4: ".0f", 5: ".0f", 7: ".1f", 9: "+.1f"}
    return Table("Plumes, the strongest first", columns, rows, note, formats)


def amount_table(result: Result, plumes: Sequence[PlumeFinding] | None = None) -> Table | None:
    """For the result's plumes, or for others, such as a drawn region's."""
    modelled = summary.modelled_names(result)
    rows: list[Sequence[Cell]] = []
    for plume in result.plumes if plumes is None else plumes:
        for name in summary.plume_gases(plume):
            figures: Sequence[Cell] = (None,) * 4
            if amount := plume.amounts.get(name):
                high = np.inf if amount.high is None else amount.high
                figures = amount.mean, amount.low, high, amount.peak
            alike = (summary.gas_label(each, modelled) for each in plume.alternatives.get(name, ()))
            label = summary.gas_label(name, modelled)
            rows.append((plume.id, label, plume.inclusion.get(name), *figures, "; ".join(alike)))
    columns = (
        *("Plume", "Gas", "Inclusion", "Mean (ppm·m)", "Low (ppm·m)", "High (ppm·m)"),
        *("Peak (ppm·m)", "Look-alikes"),
    )
    note = "Low and high bound a 90% interval for the mean over the plume."
    return Table("Amounts", columns, rows, note, {2: PROBABILITY}, 2) if rows else None


def mixture_table(
    result: Result, plumes: Sequence[PlumeFinding] | None = None, most: int | None = None
) -> Table | None:
    modelled = summary.modelled_names(result)
    rows = [
        (
            plume.id,
            rank,
            summary.mixture_label(mixture.chemicals, modelled)
            + ("" if plume.identified else " (does not fit)"),
            mixture.probability if plume.identified else None,
        )
        for plume in (result.plumes if plumes is None else plumes)
        for rank, mixture in enumerate(plume.mixtures[:most], 1)
    ]
    columns = "Plume", "Rank", "Mixture", "Probability"
    return Table("Ranked mixtures", columns, rows, "", {3: PROBABILITY}, 2) if rows else None


def gas_table(result: Result) -> Table | None:
    areas = summary.gas_areas(result)
    if not areas:
        return None
    analysed, labels = int(np.count_nonzero(result.analysed)), result.labels
    measures = {
        name: layers
        for name, layers in (
            ("Mean inclusion", result.inclusion),
            ("Mean amount (ppm·m)", result.column_density),
        )
        if layers is not None
    }
    rows: list[Sequence[Cell]] = []
    for index, area in areas.items():
        called = result.present.plane(index)
        means = [float(layers.plane(index)[called].mean()) for layers in measures.values()]
        rows.append((labels[index], area, 100 * area / analysed, *means))
    columns = "Gas", "Pixels", "Share of pixels (%)", *measures
    note = "Means are over the pixels called for that gas." if measures else ""
    formats = {3: PROBABILITY} if result.inclusion is not None else {}
    return Table("Gases called", columns, rows, note, formats)


def limit_table(result: Result) -> Table | None:
    if not result.detection_limits:
        return None
    found = {result.chemicals[index] for index in result.present.occupied}
    modelled = summary.modelled_names(result)
    rows = [
        (summary.gas_label(name, modelled), name in found, limit)
        for name, limit in sorted(result.detection_limits.items(), key=lambda item: item[1])
    ]
    columns = "Gas", "Found", "Minimum detectable amount (ppm·m)"
    note = "A limit rises where the thermal contrast falls; without contrast no amount is seen."
    return Table("Detection limits", columns, rows, note)


def threshold_table(result: Result) -> Table | None:
    if result.scores is None or not result.thresholds:
        return None
    rows = []
    for index, name in enumerate(summary.score_names(result)):
        scores = result.scores.plane(index)
        alarms = result.present.plane(index) if summary.names_gases(result) else result.alarms()
        peak = float(
            np.fmax.reduce(np.abs(scores, out=scores), None, initial=0, where=result.analysed)
        )
        rows.append((name, result.thresholds[index], peak, int(np.count_nonzero(alarms))))
    rows.sort(key=lambda row: -row[-1])
    return Table("Thresholds", ("Score", "Threshold", "Largest score", "Alarms (pixels)"), rows)


def convergence_table(result: Result) -> Table | None:
    convergence = result.convergence
    if not convergence or not convergence.diagnostics:
        return None
    rows = [
        (
            each.name,
            each.monitored,
            each.rhat is None,
            each.rhat,
            each.gelman_rubin,
            each.effective_draws,
        )
        for each in sorted(convergence.diagnostics, key=lambda each: not each.monitored)
    ]
    columns = "Trace", "Monitored", "Constant", "R-hat", "Gelman–Rubin", "Effective draws"
    note = (
        f"{convergence.sweeps:,} sweeps per chain, of which {convergence.warm_up:,} were warm-up. "
        "R-hat is rank-normalised and split. Only monitored traces decide when to stop."
    )
    return Table("Convergence", columns, rows, note, {3: ".3f", 4: ".3f", 5: ",.0f"})


def chosen_table(result: Result) -> Table | None:
    rows = list(result.chosen.items())
    return Table("Values chosen from the data", ("Quantity", "Value"), rows) if rows else None
