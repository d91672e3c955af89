"""Tables of what one run found."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from plumelab.model.emission import Emission, GasEmission, IntervalEstimate
from plumelab.model.findings import PlumeFinding
from plumelab.reports import summary
from plumelab.reports.geography import Geography, Point
from plumelab.reports.tables.table import Cell, Table
from plumelab.results.result import Result

PROBABILITY = ".3f"


def located(table: Table, result: Result, points: Sequence[Point | None], of: str = "") -> Table:
    """With each row's coordinates, if the cube has a position. `of` begins their headings."""
    geography = Geography.of(result)
    if not (found := geography.coordinates(points)):
        return table
    formats = {
        place: ".1f" if name.startswith("Map") else ".6f"
        for place, name in enumerate(found, len(table.columns))
    }
    said = "Latitude and longitude are on WGS 84. " * geography.on_earth
    said += f"Map x and y are in {geography.system}." * geography.has_grid
    return replace(
        table,
        columns=(*table.columns, *(f"{of} {name.lower()}" if of else name for name in found)),
        rows=[(*row, *more) for row, *more in zip(table.rows, *found.values(), strict=True)],
        note=table.note if said in table.note else f"{table.note} {said}".strip(),
        formats={**table.formats, **formats},
    )


def plume_table(result: Result) -> Table | None:
    return plume_rows(result) if result.plumes else None


def plume_rows(result: Result) -> Table:
    modelled, geography = summary.modelled_names(result), Geography.of(result)
    rows = [
        (
            plume.id,
            summary.mixture_label(summary.plume_gases(plume), modelled)
            if plume.identified
            else "unidentified",
            summary.verdict_of(plume),
            summary.probability(plume),
            plume.area,
            *plume.centre,
            plume.signal_to_noise,
            plume.temperature,
            plume.source_temperature,
            plume.temperature_basis,
            plume.contrast,
            summary.reason_text(plume),
            plume.name,
            plume.status,
            plume.comment,
            "; ".join(plume.changes),
            plume.emission.area if plume.emission else None,
            *(plume.source or (None, None)),
            plume.heading,
            geography.bearing(plume.source, plume.heading),
        )
        for plume in result.plumes
    ]
    columns = (
        *("Plume", "Gases", "Verdict", "Probability", "Area (pixels)", "Row", "Column"),
        *("Signal to noise", "Temperature (K)", "Source temperature (K)", "Temperature basis"),
        *("Contrast (K)", "Reason", "Name", "Review", "Comment", "Analyst's changes", "Area (m²)"),
        *("Source row", "Source column", "Heading in image (°)", "Heading from north (°)"),
    )
    note = "Row and column give the centre. Contrast is the plume's temperature minus the ground's."
    formats = {3: PROBABILITY, 5: ".0f", 6: ".0f", 8: ".1f", 9: ".1f", 11: "+.1f"}
    formats |= {18: ".1f", 19: ".1f", 20: ".0f", 21: ".0f"}
    table = Table("Plumes", columns, rows, note, formats)
    table = located(table, result, [plume.centre for plume in result.plumes])
    return located(table, result, [plume.source for plume in result.plumes], "Source")


def rate_table(result: Result) -> Table | None:
    """A row for each gas of each plume, so that one without a rate is seen to have none."""
    modelled = summary.modelled_names(result)
    held = [(plume, gas) for plume in result.plumes for gas in summary.plume_gases(plume) or [""]]

    def ends(estimate: IntervalEstimate | None) -> Sequence[Cell]:
        if estimate is None:
            return (None,) * 3
        return estimate.value, estimate.low, np.inf if estimate.high is None else estimate.high

    rows: list[Sequence[Cell]] = []
    for plume, name in held:
        emission = plume.emission or Emission()
        gas = emission.gases.get(name) or GasEmission(volume=np.nan)
        label = summary.gas_label(name, modelled) if name else "unidentified"
        figures = *ends(gas.rate), *ends(gas.flow), gas.mass, emission.wind, emission.pixel_size
        notes = filter(None, (summary.missing_text(plume), *emission.notes))
        rows.append((plume.id, label, *figures, plume.name, plume.status, " ".join(notes)))
    columns = (
        *("Plume", "Gas", "Rate (kg/h)", "Low (kg/h)", "High (kg/h)", "Flow (L/s)", "Low (L/s)"),
        *("High (L/s)", "Mass (kg)", "Wind (m/s)", "Pixel size (m)", "Name", "Review", "Notes"),
    )
    note = "Low and high bound a 90% interval, which includes the wind's error."
    table = Table("Emission rates", columns, rows, note, key_columns=2)
    return located(table, result, [plume.source for plume, _ in held], "Source") if rows else None


def review_table(result: Result) -> Table | None:
    rows = [(place, edit.text) for place, edit in enumerate(result.edits, 1)]
    return Table("What the analyst changed", ("Step", "Change"), rows, whole=True) if rows else None


def rejected_table(result: Result) -> Table | None:
    rows = [
        (
            place,
            summary.verdict_text(each) if each.status == "rejected" else each.verdict,
            *(each.area, *each.centre, each.signal_to_noise),
            each.comment or each.reason,
        )
        for place, each in enumerate(result.rejected, 1)
    ]
    columns = "Candidate", "Verdict", "Area (pixels)", "Row", "Column", "Signal to noise", "Reason"
    title = "Candidates judged not to be gas, the strongest first"
    table = Table(title, columns, rows, "", {3: ".0f", 4: ".0f"})
    return located(table, result, [each.centre for each in result.rejected]) if rows else None


def amount_table(result: Result, plumes: Sequence[PlumeFinding] | None = None) -> Table | None:
    """For the result's plumes, or for others, such as a drawn region's."""
    modelled = summary.modelled_names(result)
    rows: list[Sequence[Cell]] = []
    centres = []
    for plume in result.plumes if plumes is None else plumes:
        for name in summary.plume_gases(plume):
            centres.append(plume.centre)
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
    table = Table("Amounts", columns, rows, note, {2: PROBABILITY}, 2)
    return located(table, result, centres) if rows else None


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
    rates = result.rate_limits()
    rows = [
        (summary.gas_label(name, modelled), *claim, *[rates.get(name)] * bool(rates))
        for name, *claim in claims
    ]
    columns = "Gas", "Status", "Limit (ppm·m)", "Reason", *["Limit (kg/h)"] * bool(rates)
    note = f"{summary.limit_basis(result)} " * bool(limits) + summary.OUTSIDE_LIBRARY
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
