"""A smoke model in words, tables and plots. Light enough for the window to import."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from plumelab.core.curve import Curve
from plumelab.core.wording import counted, number
from plumelab.reports.plots import Line, LinePlot
from plumelab.reports.tables.table import Table
from plumelab.smoke.scores import ImageScore, PixelCounts
from plumelab.smoke.settings import SEARCH_CURVE

if TYPE_CHECKING:
    from plumelab.smoke.model import SmokeModel

_RATE_COLUMNS = ("Clear wrong", "Smoke wrong", "All wrong", "IoU")
_VALIDATION_NOTE = (
    "Validation images guided the choice of terms and of λ; test images guided nothing."
)


def _rates(counts: PixelCounts) -> tuple[float, ...]:
    return counts.clear_error, counts.smoke_error, counts.error, counts.iou


def _rate_table(title: str, keys: Sequence[str], rows: Sequence[Sequence], note: str) -> Table:
    formats = dict(enumerate((".1%", ".1%", ".1%", ".3f"), len(keys)))
    return Table(title, (*keys, *_RATE_COLUMNS), rows, note, formats, key_columns=len(keys))


def scored_sets(model: "SmokeModel") -> dict[str, Sequence[ImageScore]]:
    sets = {"test": model.training.test, "validation": model.training.validation}
    return {name: scores for name, scores in sets.items() if scores}


def error_table(sets: Mapping[str, Sequence[ImageScore]]) -> Table:
    """Errors by true class, pooled over the labelled pixels of whole images."""
    rows = [
        (name, form, *_rates(PixelCounts.pooled(getattr(score, form) for score in scores)))
        for name, scores in sets.items()
        for form in ("autologistic", "logistic")
    ]
    return _rate_table("Errors by class", ("Images", "Model"), rows, _VALIDATION_NOTE)


def image_table(sets: Mapping[str, Sequence[ImageScore]]) -> Table:
    rows = [
        (name, score.name, *_rates(score.autologistic))
        for name, scores in sets.items()
        for score in scores
    ]
    return _rate_table("Errors by image", ("Set", "Image"), rows, "")


def term_table(model: "SmokeModel", most: int | None = None) -> Table:
    note = "The size is the standard deviation of the term's log odds over the sampled pixels."
    rows = list(model.training.effects.items())[:most]
    return Table("Largest terms", ("Term", "Size"), rows, note, {1: ".2f"})


def curve_plot(curves: Mapping[str, Curve], title: str = "") -> LinePlot:
    """Curves that share their axes."""
    first = next(iter(curves.values()))
    lines = [Line(curve.x, curve.y, name, "joined-points") for name, curve in curves.items()]
    marks = [curve.chosen for curve in curves.values() if curve.chosen is not None]
    return LinePlot(lines, first.x_label, first.y_label, title, x_marks=marks)


def coupling_curves(curves: Mapping[str, Curve]) -> dict[str, Curve]:
    return {name: curve for name, curve in curves.items() if name != SEARCH_CURVE}


def headline(model: "SmokeModel") -> str:
    smoothing, training = model.smoothing, model.training
    form = " (adaptive)" if smoothing.adaptive and smoothing.coupling else ""
    text = f"{counted(len(training.effects), 'term')}, λ = {number(smoothing.coupling)}{form}."
    for name, scores in list(scored_sets(model).items())[:1]:
        counts = PixelCounts.pooled(score.autologistic for score in scores)
        overlap = f"IoU {counts.iou:.3f}, " if counts.clear < counts.pixels else ""
        text += f" On {counted(len(scores), f'{name} image')}: {overlap}{counts.error:.1%} wrong."
    return text


def cautions(model: "SmokeModel") -> list[str]:
    return [*model.training.notes, *(f"Left out: {text}" for text in model.training.skipped)]
