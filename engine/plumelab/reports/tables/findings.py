"""Tables of what one run found."""

from collections.abc import Sequence

import numpy as np

from plumelab.model.findings import PlumeFinding
from plumelab.reports import summary
from plumelab.reports.tables.table import Cell, Table
from plumelab.results.result import Result

PROBABILITY = ".3f"


def plume_table(result: Result) -> Table | None:
    return plume_rows(result) if result.plumes else None


def plume_rows(result: Result) -> Table:
    modelled = summary.modelled_names(result)
    rows = [
        (
            plume.id,
            summary.mixture_label(summary.plume_gases(plume), modelled)
            if plume.identified
            else "unidentified",
            summary.verdict_of(plume),
            plume.mixtures[0].probability if plume.identified and plume.mixtures else None,
            plume.area,
            *plume.centre,
            plume.signal_to_noise,
            plume.temperature,
            plume.source_temperature,
            plume.temperature_basis,
            plume.contrast,
            summary.reason_text(plume),
        )
        for plume in result.plumes
    ]
    columns = (
        *("Plume", "Gases", "Verdict", "Probability", "Area (pixels)", "Row", "Column"),
        *("Signal to noise", "Plume at (K)", "Source at (K)", "Basis", "Contrast (K)", "Reason"),
    )
    note = "Row and column give the centre. Contrast is the plume's temperature minus the ground's."
    formats = {3: PROBABILITY, 5: ".0f", 6: ".0f", 8: ".1f", 9: ".1f", 11: "+.1f"}
    return Table("Plumes, the strongest first", columns, rows, note, formats)


def rejected_table(result: Result) -> Table | None:
    rows = [
        (place, each.verdict, each.area, *each.centre, each.signal_to_noise, each.reason)
        for place, each in enumerate(result.rejected, 1)
    ]
    columns = "Candidate", "Verdict", "Area (pixels)", "Row", "Column", "Signal to noise", "Reason"
    title = "Candidates judged not to be gas, the strongest first"
    return Table(title, columns, rows, "", {3: ".0f", 4: ".0f"}) if rows else None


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
            doubts = "; ".join(alike), summary.verdict_of(plume)
            rows.append((plume.id, label, plume.inclusion.get(name), *figures, *doubts))
    columns = (
        *("Plume", "Gas", "Inclusion", "Mean (ppm·m)", "Low (ppm·m)", "High (ppm·m)"),
        *("Peak (ppm·m)", "Look-alikes", "Verdict"),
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
            summary.marked(summary.mixture_label(mixture.chemicals, modelled), plume)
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


def limit_table(result: Result) -> Table:
    """Every gas of the library, so that none seems cleared by being absent."""
    modelled, (limits, withheld) = summary.modelled_names(result), result.negatives()
    basis = "computed and not tested" * result.from_version_1
    claims: list[tuple[str, str, float | None, str]] = [
        *((result.chemicals[index], "found", None, "") for index in result.present.occupied),
        *((name, "not ruled out", None, reason) for name, reason in withheld.items()),
        *((name, "not searched for", None, reason) for name, reason in result.not_searched.items()),
        *((name, "not detected", limit, basis) for name, limit in limits.items()),
    ]
    rows = [(summary.gas_label(claim[0], modelled), *claim[1:]) for claim in claims]
    note = f"{summary.limit_basis(result)} " * bool(limits) + summary.OUTSIDE_LIBRARY
    return Table("Detection limits", ("Gas", "Status", "Limit (ppm·m)", "Reason"), rows, note)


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
