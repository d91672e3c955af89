"""Maps of a result, and of several side by side."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from plumelab.model.cube import RADIANCE_UNIT
from plumelab.model.findings import PlumeFinding
from plumelab.model.layers import Layers, bounding_window
from plumelab.model.names import name_key
from plumelab.reports import summary
from plumelab.reports.figures.curves import excerpt, leading_chemicals
from plumelab.reports.plots import INK, PALETTE, Figure, Map, Outline, Panel
from plumelab.reports.tables.scores import same_scene
from plumelab.results.confusion import mixture_classes
from plumelab.results.result import Result

_MARGIN = 5  # pixels around a region
_OTHER = "#5b626b"
_BACKDROP = "Grey is the cube's mean radiance; white pixels were not analysed."


def _backdrop(result: Result) -> np.ndarray:
    return np.where(result.analysed, result.backdrop, np.nan)


def _where_analysed(result: Result, layers: Layers, index: int) -> np.ndarray:
    values = layers.plane(index).astype(np.float32, copy=False)
    np.putmask(values, ~result.analysed, np.nan)
    return values


def outlines(plumes: Iterable[PlumeFinding]) -> list[Outline]:
    return [Outline(plume.outline, summary.marked(plume.id, plume)) for plume in plumes]


def mixture_maps(results: Sequence[Result], with_truth: bool) -> list[Map]:
    """A map per run, after the truth's. A mixture has the same colour in each."""
    sources = [
        (name, result, result.present, result.chemicals)
        for name, result in zip(summary.run_names(results), results, strict=True)
    ]
    known = next((result for result in results if result.truth), None)
    if with_truth and known and known.truth:
        sources.insert(0, ("Truth", known, known.truth.present, known.truth.chemicals))
    modelled = {name for result in results for name in summary.modelled_names(result)}

    classified = []
    weight: Counter[frozenset[str]] = Counter()
    labels: dict[frozenset[str], str] = {}
    for _, result, present, chemicals in sources:
        mixtures, classes = mixture_classes(present, chemicals, result.analysed)
        keys = [frozenset(map(name_key, mixture)) for mixture in mixtures]
        # "No gas", which sorts first, is nearly every pixel and needs no count.
        areas = np.bincount(classes[classes >= (() in mixtures)], minlength=len(keys))
        # A true mixture keeps a colour of its own however small its plume.
        bonus = 0 if present is result.present else classes.size
        for key, mixture, area in zip(keys, mixtures, areas.tolist(), strict=True):
            if key:
                weight[key] += area + bonus
                labels[key] = summary.mixture_label(mixture, modelled)
        classified.append((keys, classes))

    coloured = [key for key, _ in weight.most_common(len(PALETTE))]
    codes = {frozenset[str](): 0} | {key: code for code, key in enumerate(coloured, 1)}
    other, unnamed = len(coloured) + 1, len(coloured) + 2
    panels = []
    for (title, result, present, _), (keys, classes) in zip(sources, classified, strict=True):
        # The last entry serves the pixels that were not analysed, whose class is −1.
        values = np.array([*(codes.get(key, other) for key in keys), 0], np.uint8)[classes]
        is_run = present is result.present
        if is_run and result.plume_id is not None:
            values[(values == 0) & (result.plume_id > 0)] = unnamed
        nameless = "unidentified" if result.plumes else "alarm"
        names = [*(labels[key] for key in coloured), "other mixtures", nameless]
        occurs = np.bincount(values[values > 0], minlength=unnamed + 1)[1:]
        panels.append(
            Map(
                values,
                title=title if len(sources) > 1 else "",
                classes=[name if area else "" for name, area in zip(names, occurs, strict=True)],
                class_colours=[*PALETTE[: len(coloured)], _OTHER, INK],
                backdrop=_backdrop(result),
                outlines=outlines(result.plumes) if is_run else (),
            )
        )
    return panels


def findings(result: Result) -> Figure:
    numbered = " Plumes are outlined and numbered." if result.plumes else ""
    caption = f"What {summary.method_title(result)} found.{numbered} {_BACKDROP}"
    return Figure(mixture_maps([result], with_truth=False), caption)


def rejected(result: Result, most: int = 12) -> Figure | None:
    if not result.rejected:
        return None
    rings = [
        Outline(each.outline, str(place) if place <= most else "")
        for place, each in enumerate(result.rejected, 1)
    ]
    empty = np.zeros(result.analysed.shape, np.uint8)
    panel = Map(empty, classes=(), backdrop=_backdrop(result), outlines=rings)
    return Figure([panel], f"Candidates that are not gas, the strongest numbered. {_BACKDROP}")


def comparison(*results: Result) -> Figure | None:
    with_truth = same_scene(results) and any(result.truth for result in results)
    if len(results) == 1 and not with_truth:
        return None
    return Figure(mixture_maps(results, with_truth), f"The mixture in each pixel. {_BACKDROP}")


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
    return Figure([panel], "Each pixel against the truth, with counts of pixels.")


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
    return Figure(panels, caption + excerpt(len(shown), len(layers.occupied), "gases"))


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
    return Figure(panels, caption)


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
    return Figure(panels, caption + excerpt(len(panels), len(names), "gases"))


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
    return Figure([panel], caption)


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
    return Figure([mean, mask], "The scene, and the pixels left out of the background statistics.")


def cropped(figure: Figure, analysed: np.ndarray) -> Figure:
    """The figure with its maps cut to the analysed pixels, which may be a speck of the cube."""
    if not (box := bounding_window(analysed)):
        return figure
    window = tuple(slice(max(span.start - _MARGIN, 0), span.stop + _MARGIN) for span in box)

    def crop(panel: Panel) -> Panel:
        if not isinstance(panel, Map) or panel.values.shape != analysed.shape:
            return panel
        backdrop = None if panel.backdrop is None else panel.backdrop[window]
        origin = window[0].start, window[1].start
        return replace(panel, values=panel.values[window], backdrop=backdrop, origin=origin)

    return replace(figure, panels=[crop(panel) for panel in figure.panels])
