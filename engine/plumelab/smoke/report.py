"""A smoke model's report."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.wording import counted, listed, number
from plumelab.reports.document import (
    Block,
    Caution,
    Document,
    Text,
    check_report_path,
    write_document,
)
from plumelab.reports.plots import Figure, Map
from plumelab.smoke.dataset import LabelledImage
from plumelab.smoke.model import SmokeModel
from plumelab.smoke.preview import ERROR_COLOURS, colour_picture, error_classes
from plumelab.smoke.settings import SEARCH_CURVE
from plumelab.smoke.summary import (
    cautions,
    coupling_curves,
    curve_plot,
    error_table,
    headline,
    image_table,
    scored_sets,
    term_table,
)

_SHOWN_IMAGES, _SHOWN_SIDE, _SHOWN_TERMS = 4, 700, 16


def write_report(
    model: SmokeModel,
    path: StrPath,
    images: Sequence[LabelledImage] = (),
    *,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> Path:
    """A PDF or HTML report. A few of `images`, test images first, are shown with their errors."""
    check_report_path(path, overwrite=overwrite, inputs=inputs)
    training, sets = model.training, scored_sets(model)
    document = Document(
        "Smoke segmentation", f"Autologistic regression on {counted(model.bands.count, 'band')}"
    )
    document.add(Text(headline(model), strong=True), *map(Caution, cautions(model)))
    if not training.test:
        document.add(Caution("No test images were set aside, so these errors are optimistic."))
    document.section("Errors on held-out images", error_table(sets), image_table(sets))
    shown = sorted(images, key=lambda item: ("test", "validate", "train").index(item.role))
    maps = []
    for done, item in enumerate(shown[:_SHOWN_IMAGES]):
        monitor.step("Mapping examples", done / _SHOWN_IMAGES)
        maps.append(_maps(model, item))
    document.section("Examples", *maps)
    searches = {name: curve for name, curve in training.curves.items() if name == SEARCH_CURVE}
    groups = {"Choice of λ": coupling_curves(training.curves), "Choice of terms": searches}
    plots = [curve_plot(curves, title) for title, curves in groups.items() if curves]
    document.section(
        "The model",
        Text(
            f"β comes from {training.pixels:,} pixels sampled from {listed(training.images)}. "
            f"Validation held out {training.held_out}. Searched models have a weight of "
            f"{training.searched_share:.0%}, and straight-line models the rest. "
            "The log odds are shifted by "
            f"{number(model.smoothing.shift)} before smoothing."
        ),
        Figure(plots, "Each point is scored on held-out pixels.") if plots else None,
        term_table(model, _SHOWN_TERMS),
    )
    settings = msgspec.structs.asdict(training.settings).items()
    chosen = (f"{name} {'tuned' if value is None else value}".lower() for name, value in settings)
    document.section("Settings", Text(f"{', '.join(chosen)}. Fitted by {training.made_by}."))
    return write_document(document, path, overwrite=overwrite, inputs=inputs, monitor=monitor)


def _maps(model: SmokeModel, item: LabelledImage) -> Block:
    try:
        raster, labels = item.open()
        found = model.segment(raster)
    except PlumelabError as error:
        return Caution(str(error))
    step = max(labels.shape) // _SHOWN_SIDE + 1
    picture, thinned = colour_picture(raster, step=step), (slice(None, None, step),) * 2
    errors = Map(
        error_classes(labels, found.mask)[thinned],
        title="Against the labels",
        classes=list(ERROR_COLOURS),
        class_colours=list(ERROR_COLOURS.values()),
        backdrop=picture.mean(axis=2),
    )
    panels = [
        Map(picture, title="Image"),
        Map(found.pixel_probability[thinned], "P(smoke)", "Before smoothing", (0, 1)),
        errors,
    ]
    role = {"train": "trained on", "validate": "validation", "test": "test"}[item.role]
    marks = [role, *["simulated"] * raster.synthetic, *[f"one pixel in {step}"] * (step > 1)]
    return Figure(panels, f"{item.name} ({', '.join(marks)}).", columns=3)
