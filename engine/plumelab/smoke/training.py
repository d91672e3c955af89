"""Fitting a smoke model to labelled images, which are streamed and never held together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

import plumelab
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.threads import use_threads
from plumelab.core.wording import printable
from plumelab.mrf.variants import VARIANTS
from plumelab.smoke.dataset import LabelledImage
from plumelab.smoke.folds import NEVER, Folds, arrange_folds
from plumelab.smoke.model import SmokeModel, Training
from plumelab.smoke.predictor import Predictor, evaluate
from plumelab.smoke.regression import regress
from plumelab.smoke.sample import Sample, draw_sample
from plumelab.smoke.scores import ImageScore
from plumelab.smoke.settings import SmokeSettings
from plumelab.smoke.smoothing import Smoothing, edge_weights
from plumelab.smoke.tuning import HeldOut, tune

# Held-out images are kept for tuning λ until they add up to this many pixels.
TUNING_PIXELS = 12_000_000


def fit(
    images: Sequence[LabelledImage],
    settings: SmokeSettings | None = None,
    *,
    monitor: Monitor = SILENT,
    **setting_changes: Any,
) -> SmokeModel:
    """Fit an autologistic regression that maps smoke, or any other two-class cover.

    With s = +1 for smoke and −1 for clear, and j the four neighbours of pixel i, the default is

        logit P(s_i = +1 | other pixels) = f(x_i) + 2 Σ_j λ_ij s_j.

    f is a sum of piecewise-linear functions of the pixel's features x and of their pairs, fitted
    by ridge logistic regression to sampled pixels. With f fixed, the coupling λ is chosen to
    predict held-out images best (Wolters and Dean's plug-in estimator).

    Parameters
    ----------
    images
        Images, (rows, cols, bands), with masks, (rows, cols), as from `labelled_images`. Sizes may
        differ; bands and their units, which may be any, must not. One is read at a time.
    settings
        How terms and λ are chosen; see `SmokeSettings`.
    monitor
        Receives progress, and can stop the fit.
    **setting_changes
        Fields of `SmokeSettings`, such as `pixels=3000`, which overrule `settings`.

    Returns
    -------
    SmokeModel
        Its `training` holds the validation and test scores and, in `skipped`, the reason for each
        image that could not be used.
    """
    settings = (settings or SmokeSettings()).updated(**setting_changes)
    variant = VARIANTS[settings.variant]
    if settings.estimator == "pseudolikelihood" and variant.is_centred:
        raise PlumelabError(
            "A centred variant cannot be fitted by pseudolikelihood from sampled pixels. Use the "
            "plug-in estimator, or plumelab.smoke.fit_pseudolikelihood on whole images."
        )
    sample = draw_sample([item for item in images if item.role != "test"], settings, monitor)
    folds = arrange_folds(sample)
    with use_threads(None):
        regression = regress(sample, folds, settings, monitor)
    held_out = _hold_out(sample, folds, regression.of_folds, settings, monitor)
    if settings.estimator == "plug-in":
        smoothing, curves = tune(held_out, regression.prevalence, settings, monitor)
    else:
        smoothing, curves = Smoothing(regression.coupling, 0, False, variant, settings.decision), {}
    monitor.step("Scoring the held-out images")
    training = Training(
        settings=settings,
        made_by=f"Plumelab {plumelab.__version__}",
        images=tuple(printable(item.name) for item in sample.images if item.role == "train"),
        pixels=len(sample.pixels),
        held_out=folds.description,
        validation=tuple(image.score(smoothing) for image in held_out),
        curves=regression.curves | curves,
        searched_share=regression.searched_share,
        effects=regression.effects,
        notes=tuple(map(printable, sample.notes)),
    )
    model = SmokeModel(
        bands=sample.bands,
        needed_bands=sample.needed_bands,
        predictor=regression.predictor,
        smoothing=smoothing,
        training=training,
    )
    test, failures = score(model, [item for item in images if item.role == "test"], monitor=monitor)
    skipped = tuple(map(printable, (*sample.skipped, *failures)))
    return replace(model, training=replace(training, test=tuple(test), skipped=skipped))


def score(
    model: SmokeModel, images: Sequence[LabelledImage], *, monitor: Monitor = SILENT
) -> tuple[list[ImageScore], list[str]]:
    """Each whole image's errors, and a message for each that could not be scored."""
    scores, failures = [], []
    for done, item in enumerate(images):
        monitor.step("Scoring the test images", done / len(images))
        try:
            raster, labels = item.open()
            scores.append(model.segment(raster).score(labels))
        except PlumelabError as error:
            failures.append(str(error))
    return scores, failures


def _hold_out(
    sample: Sample,
    folds: Folds,
    predictors: Sequence[Predictor],
    settings: SmokeSettings,
    monitor: Monitor,
) -> list[HeldOut]:
    """Whole images under the β that did not see them: all, or a random choice if they are many."""
    order = np.random.default_rng(settings.seed).permutation(len(sample.images))
    if folds.of_image is not None:
        order = order[folds.of_image[order] != NEVER]
    # IoU is undefined without smoke, so the first image kept has some.
    smoky = np.isin(order, sample.pixels["image"][sample.pixels["smoke"]])
    order = np.roll(order, -smoky.argmax())
    sizes = np.prod(sample.shapes, axis=1)[order]
    order = np.sort(order[np.cumsum(sizes) - sizes < TUNING_PIXELS])
    adaptive = settings.adaptive and settings.estimator == "plug-in"
    held_out = []
    for done, index in enumerate(order):
        monitor.step("Predicting the held-out images", done / len(order))
        raster, labels = sample.images[index].open()
        fold = folds.at(index, *np.indices(labels.shape, sparse=True))
        own = predictors if np.ndim(fold) else [predictors[int(fold)]]
        maps, contrast, _ = evaluate(
            sample.bands.arrange(raster), own, sample.needed_bands, adaptive
        )
        log_odds = np.choose(fold, maps) if np.ndim(fold) else maps[0]
        held_out.append(
            HeldOut(printable(raster.name), log_odds, contrast and edge_weights(contrast), labels)
        )
    return held_out
