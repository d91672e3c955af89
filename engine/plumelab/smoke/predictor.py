"""The linear predictor: a sum of piecewise-linear functions of features and of their pairs."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.threads import thread_map
from plumelab.formats.rasters import Raster
from plumelab.mrf.grid import Couplings
from plumelab.smoke.features import KINDS, Strip, strips
from plumelab.smoke.images import BandList

_EDGE_BANDS = 6


class Feature(msgspec.Struct, frozen=True, order=True):
    """Clipped to the range seen in training, so that no term extrapolates, then standardised."""

    band: int
    kind: str
    low: float
    high: float
    centre: float
    scale: float

    def standardised(self, values: np.ndarray) -> np.ndarray:
        values = np.clip(values, self.low, self.high)
        values -= self.centre
        values /= self.scale
        return values

    def title(self, bands: BandList) -> str:
        return KINDS[self.kind].title.format(bands.name(self.band))


class Spline(msgspec.Struct, frozen=True):
    """f(u) = c₀u + Σ c_k |u − knot_k| of u = mix₀·first + mix₁·second.

    A main effect is one spline of one feature. An interaction is two, of the sum and the
    difference of a pair, and so is piecewise linear on the plane.
    """

    first: Feature
    second: Feature
    mix: tuple[float, float]
    knots: tuple[float, ...]

    @property
    def width(self) -> int:
        return 1 + len(self.knots)

    def columns(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(width, pixels) from the two standardised features."""
        mixed = self.mix[0] * first + self.mix[1] * second
        return np.vstack([mixed, np.abs(mixed - np.array(self.knots, np.float32)[:, None])])

    def title(self, bands: BandList) -> str:
        return " : ".join(dict.fromkeys(f.title(bands) for f in (self.first, self.second)))


class Predictor(msgspec.Struct, frozen=True):
    """Log odds of smoke when pixels are independent. `coefficients` has a tuple per spline."""

    intercept: float
    splines: tuple[Spline, ...]
    coefficients: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        if [spline.width for spline in self.splines] != list(map(len, self.coefficients)):
            raise ValueError("the coefficients do not match the terms")

    @property
    def features(self) -> list[Feature]:
        return sorted({f for spline in self.splines for f in (spline.first, spline.second)})


class UnsmoothedMaps(NamedTuple):
    """The logistic regression's output for one image."""

    log_odds: list[np.ndarray]  # one map per predictor; NaN where a band is missing
    contrast: Couplings | None  # squared distance between neighbouring spectra
    outside: bool  # whether the image is unlike any the features were scaled on


@kernel
def _add_spline(
    out: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    mix: np.ndarray,
    knots: np.ndarray,
    coefficients: np.ndarray,
) -> None:
    mixed = np.empty(out.shape[1], np.float32)
    first_share, second_share, slope = mix[0], mix[1], coefficients[0]
    for row in range(len(out)):
        total, one, other = out[row], first[row], second[row]
        for col in range(len(mixed)):
            mixed[col] = first_share * one[col] + second_share * other[col]
            total[col] += slope * mixed[col]
        for index in range(len(knots)):
            knot, bend = knots[index], coefficients[index + 1]
            for col in range(len(mixed)):
                total[col] += bend * abs(mixed[col] - knot)


def evaluate(
    raster: Raster, predictors: Sequence[Predictor], needed: Sequence[int], with_contrast: bool
) -> UnsmoothedMaps:
    """A pixel must have all the `needed` bands, or it has no data."""
    rows, cols, _ = raster.shape
    maps = [np.full((rows, cols), p.intercept, np.float32) for p in predictors]
    features = sorted({feature for predictor in predictors for feature in predictor.features})
    across, down = np.zeros((2, rows, cols if with_contrast else 0), np.float32)
    bands = sorted({feature.band for feature in features})
    outside = False
    for strip in strips(raster):
        planes: dict[Feature, np.ndarray] = {}
        for found in thread_map(partial(_band_features, strip, features), bands):
            planes |= found
        missing = strip.missing(needed)
        for predictor, log_odds in zip(predictors, maps, strict=True):
            for spline, weights in zip(predictor.splines, predictor.coefficients, strict=True):
                numbers = (np.array(x, np.float32) for x in (spline.mix, spline.knots, weights))
                pair = planes[spline.first], planes[spline.second]
                _add_spline(log_odds[strip.rows], *pair, *numbers)
            log_odds[strip.rows][missing] = np.nan
        if with_contrast:
            for band in bands[:: -(-len(bands) // _EDGE_BANDS) or 1]:
                _add_contrast(strip, band, across[strip.rows], down[strip.rows])
        outside |= not missing.all() and _is_outside(strip, features)
    contrast = Couplings(across[:, :-1], down[:-1]) if with_contrast else None
    return UnsmoothedMaps(maps, contrast, outside)


def _band_features(
    strip: Strip, features: Sequence[Feature], band: int
) -> dict[Feature, np.ndarray]:
    own = [feature for feature in features if feature.band == band]
    planes = strip.features(band, [feature.kind for feature in own])
    return {f: f.standardised(plane) for f, plane in zip(own, planes, strict=True)}


def _add_contrast(strip: Strip, band: int, across: np.ndarray, down: np.ndarray) -> None:
    plane = strip.planes[band, strip.inner.start : strip.inner.stop + 1]
    plane = plane / strip.summaries[band].step
    across[:, :-1] += np.square(np.diff(plane[: len(across)], axis=1))
    down[: len(plane) - 1] += np.square(np.diff(plane, axis=0))


def _is_outside(strip: Strip, features: Sequence[Feature]) -> bool:
    beyond = [
        not f.low <= strip.summaries[f.band].median <= f.high
        for f in features
        if not (KINDS[f.kind].per_image or KINDS[f.kind].texture)
    ]
    return 2 * sum(beyond) > len(beyond)
