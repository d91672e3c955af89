"""The experiments of Wolters and Dean's slides, on simulated images: theirs are not available."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row
from plumelab import smoke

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


def images(size: int, bands: int, noise: float, each: int = 30) -> list[smoke.LabelledImage]:
    made = (
        smoke.simulate_image(size, size, bands, noise=noise, seed=seed) for seed in range(3 * each)
    )
    return [smoke.LabelledImage(*pair, ROLES[at // each]) for at, pair in enumerate(made)]


def tested(model: smoke.SmokeModel, form: str = "autologistic") -> smoke.Tally:
    return smoke.Tally.pooled(getattr(score, form) for score in model.training.test)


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
    scenes = images(size, 3, noise=0.15)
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
    scenes = images(200, 35, noise=0.25, each=15)
    fits = {
        "main effects": SLIDES.updated(interactions=False),
        "interactions": SLIDES,
        "defaults": smoke.SmokeSettings(),
    }
    for name, settings in fits.items():
        model = smoke.fit(scenes, settings)
        for form in ("logistic", "autologistic"):
            tally = tested(model, form)
            rates = f"{tally.clear_error:.1%}, {tally.smoke_error:.1%}, {tally.error:.1%}"
            yield Row(f"35 bands, {name}, {form}: clear, smoke, all wrong", rates)


def run() -> list[Row]:
    rgb = (row for size in PUBLISHED for row in simulated_rgb(size))
    return [*three_by_three(), *rgb, *errors_by_class()]
