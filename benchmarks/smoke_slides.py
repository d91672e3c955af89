"""The experiments of Wolters and Dean's slides, on simulated images: theirs are not available."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Row
from plumelab import smoke
from plumelab.smoke.simulate import fractal_noise

# The slides' method, without Plumelab's additions.
SLIDES = smoke.SmokeSettings(
    criterion="error",
    decision="marginal",
    neighbourhood=False,
    per_image=False,
    adaptive=False,
    shift=False,
    averaging=False,
)
LINEAR = SLIDES.updated(piecewise=False, interactions=False, generations=0, pixels=100_000)
PUBLISHED = {
    100: (20.1, 20.4),
    200: (17.7, 17.7),
    400: (20.1, 20.1),
    600: (20.6, 20.4),
    800: (18.8, 18.6),
}
ROLES = "train", "validate", "test"


def two_colours(size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """As in the slides, smooth regions of two classes whose colours overlap, the high one bluer.

    Half the noise's variance is independent; the rest is in patches, which smoothing cannot remove.
    """
    random, shape = np.random.default_rng(seed), (size, size)
    labels = fractal_noise(shape, 2.5, random) > 0
    patches = np.dstack([fractal_noise(shape, 1.2, random) for _ in range(3)])
    noise = patches + random.standard_normal((*shape, 3), np.float32)
    return 0.5 + 0.12 * noise + labels[..., None] * np.float32([-0.12, -0.12, 0.12]), labels


def split(
    make: Callable[..., tuple[np.ndarray, np.ndarray]], each: int
) -> list[smoke.LabelledImage]:
    return [smoke.LabelledImage(*make(seed=seed), ROLES[seed // each]) for seed in range(3 * each)]


def tested(model: smoke.SmokeModel, form: str = "autologistic") -> smoke.PixelCounts:
    return smoke.PixelCounts.pooled(getattr(score, form) for score in model.training.test)


def three_by_three() -> Iterator[Row]:
    couplings, unary = (0, 0.5, 1, 2), -np.eye(9)[4]
    for name, variant in smoke.VARIANTS.items():
        models = (smoke.Autologistic(smoke.Graph.grid(3, 3), unary, x, variant) for x in couplings)
        chances = ", ".join(f"{model.marginals()[4]:.3f}" for model in models)
        yield Row(f"3 × 3, {name}: P(centre high) at λ = {couplings}", chances)


def describe(model: smoke.SmokeModel) -> str:
    """β per unit of reflectance, in the model's own coding."""
    spread = 2 * model.smoothing.variant.half_range
    terms = zip(model.predictor.splines, model.predictor.coefficients, strict=True)
    slopes = ", ".join(f"{slope / spline.first.scale / spread:.2f}" for spline, (slope,) in terms)
    return f"β(R, G, B) {slopes}; λ {model.smoothing.coupling:.2f}; error {tested(model).error:.1%}"


def simulated_rgb(size: int) -> Iterator[Row]:
    scenes = split(partial(two_colours, size), 30)
    for estimator, error in zip(("plug-in", "pseudolikelihood"), PUBLISHED[size], strict=True):
        model = smoke.fit(scenes, LINEAR, estimator=estimator)
        yield Row(f"{size}², {estimator}", describe(model), f"their images: {error}%")
        if estimator == "plug-in":
            yield Row(f"{size}², logistic", f"error {tested(model, 'logistic').error:.1%}")
    for variant in list(smoke.VARIANTS)[1:]:
        yield Row(
            f"{size}², plug-in, {variant}", describe(smoke.fit(scenes, LINEAR, variant=variant))
        )


def errors_by_class() -> Iterator[Row]:
    scenes = split(partial(smoke.simulate_image, 200, 200, 35), 15)
    fits = {
        "main effects": SLIDES.updated(interactions=False),
        "interactions": SLIDES,
        "defaults": smoke.SmokeSettings(),
    }
    for name, settings in fits.items():
        model = smoke.fit(scenes, settings)
        for form in ("logistic", "autologistic"):
            counts = tested(model, form)
            rates = f"{counts.clear_error:.1%}, {counts.smoke_error:.1%}, {counts.error:.1%}"
            yield Row(f"35 bands, {name}, {form}: clear, smoke, all wrong", rates)


def run() -> list[Row]:
    rgb = (row for size in PUBLISHED for row in simulated_rgb(size))
    return [*three_by_three(), *rgb, *errors_by_class()]
