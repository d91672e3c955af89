"""Maps of a result, and of several side by side."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from plumelab.model.cube import RADIANCE_UNIT
from plumelab.model.findings import Findings, PlumeFinding
from plumelab.model.layers import Layers, bounding_window
from plumelab.reports import summary
from plumelab.reports.colours import GasColours, gas_colours
from plumelab.reports.figures.curves import excerpt, leading_chemicals
from plumelab.reports.geography import Geography
from plumelab.reports.plots import INK, PALETTE, Figure, Map, MapOutline
from plumelab.reports.tables.scores import same_scene
from plumelab.results.result import Result

_MARGIN = 5  # pixels around a region
_STRIPE = 4  # pixels
_BACKDROP = "Grey is the cube's mean radiance; white pixels were not analysed."


def _backdrop(result: Result) -> np.ndarray:
    return np.where(result.analysed, result.backdrop, np.nan)


def _where_analysed(result: Result, layers: Layers, index: int) -> np.ndarray:
    values = layers.plane(index).astype(np.float32, copy=False)
    np.putmask(values, ~result.analysed, np.nan)
    return values


def outlines(plumes: Iterable[PlumeFinding]) -> list[MapOutline]:
    return [
        MapOutline(plume.outline, summary.marked(plume.id, plume), plume.source, plume.heading)
        for plume in plumes
    ]


def striped(present: Layers) -> np.ndarray:
    """1 + the index of a gas that is present, taking turns in diagonal stripes in a mixture."""
    count, seen, shown = np.zeros((3, *present.shape[:2]), np.uint16)
    patches = [(index, *patch) for index in present.occupied for patch in present.patches[index]]
    for _, window, values in patches:
        count[window] += values.astype(bool)
    for index, window, values in patches:
        rows, cols = np.nonzero(values)
        rows, cols = rows + window[0].start, cols + window[1].start
        mine = (rows + cols) // _STRIPE % count[rows, cols] == seen[rows, cols]
        shown[rows[mine], cols[mine]] = index + 1
        seen[rows, cols] += 1
    return shown


def gas_map(
    present: Layers,
    chemicals: Sequence[str],
    modelled: Collection[str],
    colours: GasColours,
    findings: Findings | None = None,
) -> Map:
    """Each gas in its colour, the most widespread first; then what `findings` leave unnamed."""
    sizes = {n: sum(np.count_nonzero(v) for _, v in found) for n, found in present.patches.items()}
    order = sorted(sizes, key=lambda index: -sizes[index])
    rank = np.zeros(len(chemicals) + 1, np.uint16)
    rank[np.array(order, int) + 1] = np.arange(1, len(order) + 1)
    values = rank[striped(present)]
    classes = [summary.gas_label(chemicals[index], modelled) for index in order]
    if findings and findings.plume_id is not None:
        unnamed = findings.nameless() & (values == 0)
        if unnamed.any():
            classes.append("unidentified" if findings.scores is None else "alarm")
            values[unnamed] = len(classes)
    inks = [*(colours[chemicals[index]] for index in order), INK]
    return Map(values, classes=classes, class_colours=inks)


def mixture_maps(results: Sequence[Result], with_truth: bool) -> list[Map]:
    """A map per run, after the truth's."""
    colours, panels = gas_colours(*results), []
    known = next((result for result in results if result.truth), None)
    if with_truth and known and (truth := known.truth):
        panel = gas_map(truth.present, truth.chemicals, summary.modelled_names(known), colours)
        panel = placed(known, replace(panel, title="Truth", backdrop=_backdrop(known)))
        panels.append(replace(panel, warning="Synthetic" * known.provenance.synthetic))
    for name, result in zip(summary.run_names(results), results, strict=True):
        modelled = summary.modelled_names(result)
        panel = replace(
            gas_map(result.present, result.chemicals, modelled, colours, result),
            title=name if panels or len(results) > 1 else "",
            backdrop=_backdrop(result),
            outlines=outlines(result.plumes),
        )
        panels.append(placed(result, panel))
    return panels


def placed(result: Result, panel: Map) -> Map:
    """With the run's place on the ground, and the marks that must go wherever the map does."""
    marks = {"Not converged": not result.converged, "Synthetic": result.provenance.synthetic}
    warning = " · ".join(mark for mark, true in marks.items() if true)
    return replace(panel, geography=Geography.of(result), warning=warning)


def _figure(result: Result, panels: Iterable[Map], caption: str) -> Figure:
    return Figure([placed(result, panel) for panel in panels], caption)


def findings(result: Result) -> Figure:
    numbered = " Plumes are outlined and numbered." if result.plumes else ""
    if any(plume.source for plume in result.plumes):
        numbered += " A dot marks each source, and an arrow the way the gas goes."
    if any(len(summary.plume_gases(plume)) > 1 for plume in result.plumes):
        numbered += " Stripes are a mixture."
    reviewed = ", as reviewed" * bool(result.edits)
    caption = f"Where gas was found{reviewed}.{numbered} {_BACKDROP}"
    return Figure(mixture_maps([result], with_truth=False), caption)


def close_up(result: Result, plume: PlumeFinding, whole: Map) -> Figure:
    """One plume among its surroundings, cut from the `whole` map of findings, and its amounts."""
    corners = np.concatenate([*plume.outline, [plume.source or plume.centre]])
    low, high = corners.min(0), corners.max(0)
    half = np.maximum(0.62 * max(high - low), 15) * np.array([0.85, 1])
    half = np.maximum(half, (high - low) / 2 + 2)
    rows, cols = (
        slice(max(round(middle - reach), 0), round(middle + reach) + 1)
        for middle, reach in zip((low + high) / 2, half, strict=True)
    )
    near = replace(crop(whole, rows, cols), title="Gases", tallest=1.75, warning="")
    held = set(np.unique(near.values))
    names = [name * (code in held) for code, name in enumerate(near.classes or (), 1)]
    panels = [replace(near, classes=names)]
    if result.column_density is not None and plume.amounts:
        gas = max(plume.amounts, key=lambda name: plume.amounts[name].mean)
        index = result.chemicals.index(gas)
        values = result.column_density.plane(index)[rows, cols].astype(np.float32)
        values[values == 0] = np.nan
        top = _nearly_largest(values)
        own = [replace(each, label="") for each in outlines([plume])]
        panels.append(
            replace(
                near,
                values=values,
                classes=None,
                label="Amount (ppm·m)",
                title=result.labels[index],
                limits=(0, top),
                outlines=own,
            )
        )
    return Figure(panels, f"{summary.plume_name(plume)}, close up.", columns=2)


def rejected(result: Result, most: int = 12) -> Figure | None:
    if not result.rejected:
        return None
    rings = [
        MapOutline(each.outline, str(place) if place <= most else "")
        for place, each in enumerate(result.rejected, 1)
    ]
    empty = np.zeros(result.analysed.shape, np.uint8)
    panel = Map(empty, classes=(), backdrop=_backdrop(result), outlines=rings)
    return _figure(
        result, [panel], f"Candidates that are not gas, the strongest numbered. {_BACKDROP}"
    )


def comparison(*results: Result) -> Figure | None:
    with_truth = same_scene(results) and any(result.truth for result in results)
    if len(results) == 1 and not with_truth:
        return None
    return Figure(
        mixture_maps(results, with_truth),
        f"The gases in each pixel; stripes are a mixture. {_BACKDROP}",
    )


def errors(result: Result) -> Figure | None:
    if not (score := result.score):
        return None
    called = {mixture: column for column, mixture in enumerate(score.called_mixtures)}
    right_call = np.array([called.get(mixture, -2) for mixture in score.true_mixtures])
    holds_gas = score.true_class >= (() in score.true_mixtures)  # "no gas" sorts first
    alarm = result.alarms() & result.analysed
    right = alarm.copy()
    if summary.names_gases(result):
        right[holds_gas] = right_call[score.true_class[holds_gas]] == score.called_class[holds_gas]
    outcomes = {
        "right": holds_gas & right,
        "found, but not the exact mixture": holds_gas & alarm & ~right,
        "missed": holds_gas & ~alarm,
        "false alarm": alarm & ~holds_gas,
    }
    values = np.zeros(alarm.shape, np.uint8)
    for code, where in enumerate(outcomes.values(), 1):
        values[where] = code
    classes = [f"{name} ({np.count_nonzero(where):,})" for name, where in outcomes.items()]
    colours = PALETTE[5], PALETTE[1], PALETTE[7], PALETTE[3]
    panel = Map(values, classes=classes, class_colours=colours, backdrop=_backdrop(result))
    return _figure(result, [panel], "Each pixel against the truth, with counts of pixels.")


def _per_gas(
    result: Result, layers: Layers | None, most: int, label: str, caption: str
) -> Figure | None:
    """A map for each of the leading gases; zeros give way to the backdrop."""
    if layers is None or not layers.occupied:
        return None
    order = leading_chemicals(result, len(result.chemicals))
    shown = [index for index in order if index in layers.patches][:most]
    backdrop, labels, panels = _backdrop(result), result.labels, []
    poor = [plume for plume in result.plumes if plume.verdict == "poor fit"]
    for index in shown:
        values = layers.plane(index).astype(np.float32, copy=False)
        low, high = (float(extreme.reduce(values, axis=None)) for extreme in (np.fmin, np.fmax))
        peak, signed = max(high, -low), low < 0
        np.putmask(values, values == 0, np.nan)
        limits, colours = ((-peak, peak), "RdBu_r") if signed else ((0.0, peak), "viridis")
        panel = Map(values, label, labels[index], limits, colours, backdrop=backdrop)
        doubtful = (each for each in poor if result.chemicals[index] in summary.plume_gases(each))
        panels.append(replace(panel, outlines=outlines(doubtful)))
    return _figure(result, panels, caption + excerpt(len(shown), len(layers.occupied), "gases"))


def amounts(result: Result, most: int = 12) -> Figure | None:
    caption = "Column density of each gas, at the plume temperatures stated."
    return _per_gas(result, result.column_density, most, "Amount (ppm·m)", caption)


def coefficients(result: Result, most: int = 12) -> Figure | None:
    caption = "Coefficients of the linear model. Each is thermal contrast × amount, not an amount."
    unit = "contrast × ppm·m" if result.provenance.thermal else "cube units"
    return _per_gas(result, result.coefficients, most, unit, caption)


def inclusion(result: Result, most: int = 12) -> Figure | None:
    if result.inclusion is None:
        return None
    labels = result.labels
    panels = [
        Map(
            _where_analysed(result, result.inclusion, index),
            "Probability (0 to 1)",
            labels[index],
            (0, 1),
        )
        for index in leading_chemicals(result, most)
    ]
    caption = (
        f"Posterior probability that each gas is present.{excerpt(most, len(labels), 'gases')}"
    )
    return _figure(result, panels, caption)


def scores(result: Result, most: int = 12) -> Figure | None:
    if result.scores is None:
        return None
    names = summary.score_names(result)
    shown = leading_chemicals(result, most) if summary.names_gases(result) else range(len(names))
    panels = []
    for index in shown:
        values = _where_analysed(result, result.scores, index)
        threshold = result.thresholds[index] if result.thresholds else 0
        top = max(_nearly_largest(values), 1.5 * threshold)
        panel = Map(values, f"{summary.method_title(result)} score", names[index], (0, top))
        signed = (values < 0).any()
        panels.append(replace(panel, limits=(-top, top), colours="RdBu_r") if signed else panel)
    caption = "Detector scores; the highest thousandth may lie beyond the scale."
    return _figure(result, panels, caption + excerpt(len(panels), len(names), "gases"))


def thermal_contrast(result: Result) -> Figure | None:
    if result.thermal_contrast is None:
        return None
    values = np.where(result.analysed, result.thermal_contrast, np.nan)
    top = _nearly_largest(values)
    panel = Map(values, "Contrast (K)", "", (-top, top), "RdBu_r", outlines=outlines(result.plumes))
    caption = (
        "Thermal contrast: a plume's temperature minus the ground's. Gas emits over red ground, "
        "absorbs over blue, and cannot be seen where the contrast is near zero."
    )
    return _figure(result, [panel], caption)


def _nearly_largest(values: np.ndarray) -> float:
    """A limit for a colour scale, which a few hot pixels cannot stretch."""
    sample = values.ravel()[:: 1 + values.size // 200_000]
    sample = sample[np.isfinite(sample)]
    return float(np.percentile(np.abs(sample), 99.9)) if sample.size else 1.0


def scene(result: Result) -> Figure:
    unit = RADIANCE_UNIT if result.provenance.thermal else "cube units"
    mean = Map(result.backdrop, unit, "Mean over bands", colours="gray")
    left_out = (np.isfinite(result.backdrop) & ~result.background_mask).astype(np.uint8)
    mask = Map(left_out, title="Background", classes=["left out"], backdrop=result.backdrop)
    caption = "The scene, and the pixels left out of the background statistics."
    return _figure(result, [mean, mask], caption)


def cropped(figure: Figure, keep: np.ndarray, margin: int = _MARGIN) -> Figure:
    """The figure with its maps cut to some pixels, which may be a speck of the cube."""
    if not (box := bounding_window(keep)):
        return figure
    rows, cols = (slice(max(span.start - margin, 0), span.stop + margin) for span in box)
    panels = [
        crop(panel, rows, cols)
        if isinstance(panel, Map) and panel.values.shape == keep.shape
        else panel
        for panel in figure.panels
    ]
    return replace(figure, panels=panels)


def crop(panel: Map, rows: slice, cols: slice) -> Map:
    """Copied, so that the whole map can be let go."""
    return replace(
        panel,
        values=panel.values[rows, cols].copy(),
        backdrop=None if panel.backdrop is None else panel.backdrop[rows, cols].copy(),
        origin=(panel.origin[0] + rows.start, panel.origin[1] + cols.start),
    )
