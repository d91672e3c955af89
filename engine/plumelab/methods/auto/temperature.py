"""A plume's temperature, read from the way its signal follows the ground's.

The signal is amount × contrast. The ground's temperature changes from pixel to pixel and the amount
takes no notice, so the signal's fine detail against the ground's gives the amount, and the signal
over the amount gives the contrast. A plume may also be hot at one end, and cool as it spreads.
"""

from typing import NamedTuple

import numpy as np

from plumelab.background.maps import blurred
from plumelab.methods.auto.beer_fit import TemperaturePrior
from plumelab.methods.auto.pixel_evidence import PixelEvidence
from plumelab.methods.auto.scene import SceneModel

_LAPSE = 1.0  # K, by which the air near the ground is usually warmer than the path
_NEARBY = np.linspace(-3, 3, 17)  # standard deviations
_UNEVEN = 0.6  # K, by which one air seems to differ between the bands of different gases
_DETAILS = (1.0, 3.0)  # pixels; finer detail than this is the ground's
_MOST_PIXELS = 600
_SHARED = 3.0  # neighbouring pixels to one independent one
_CONTRASTS = 2 * np.sinh(np.linspace(-5.5, 5.5, 221))  # K
_SOURCE_HEAT = np.geomspace(5, 160, 6)  # K above the air
_WIDENING = (2.0, 8.0)  # pixels downwind, in which a plume's width doubles
_GLOW = 5.0  # standard deviations of one pixel's emission
_COLD_SKY = 30.0  # K; the sky that a solid reflects is at least this much colder than the solid
_HOT_SHARE, _AMBIENT_SHARE = 0.3, 0.8  # of plumes: hot at the source, and at last as the air
_OTHER_SPREAD = 8.0  # K, of the others about the air
_CONTRAST_ERROR, _HEAT_ERROR = 0.04, 0.25  # relative; what no number of pixels removes


class Temperatures(NamedTuple):
    prior: TemperaturePrior  # about the temperature far from the source
    error: float  # K, with the tails that `prior` leaves out
    heat: np.ndarray  # K above that, on the evidence's window
    hot_source: bool  # whether that is plain, and not only allowed for
    following: float  # log odds that the signal follows the ground as a gas's does, not a solid's
    at_ambient: np.ndarray  # the odds that it ends at each of `_NEARBY`, and not some other


class _Detail(NamedTuple):
    """Maps of local means, and of what is finer than those."""

    signal: np.ndarray
    contrast: np.ndarray  # K
    fine_signal: np.ndarray
    texture: np.ndarray  # the fine contrast
    variance: np.ndarray  # of the fine signal, beyond what the texture explains
    sigma: float  # pixels, of the means

    @classmethod
    def of(cls, evidence: PixelEvidence, trust: np.ndarray, sigma: float) -> "_Detail":
        contrast = evidence.template.contrast + evidence.contrast
        maps = np.array([evidence.signal, contrast, *evidence.detail])
        broad = blurred(maps * trust, sigma) / (blurred(trust, sigma) + 1e-9)
        _, noisy, fine, brightness = maps - broad
        # Noise in the texture would flatten the slope, so it is predicted from the other bands.
        share = np.vdot(noisy * trust, brightness) / (
            np.vdot(brightness * trust, brightness) + 1e-30
        )
        texture = share * brightness
        sums = blurred(np.array([fine**2, fine * texture, texture**2, trust > 0]) * trust, 3.0)
        variance = (sums[0] - sums[1] ** 2 / (sums[2] + 1e-9)) / (sums[3] + 1e-9)
        return cls(
            broad[0] * (trust > 0), broad[1], fine, texture, np.maximum(variance, 0.1), sigma
        )

    def worth(self) -> float:
        return float(np.sum((self.signal * self.texture) ** 2 / self.variance)) / self.sigma


def ambient(scene: SceneModel) -> TemperaturePrior:
    air = scene.model.atmosphere
    assert air is not None
    return TemperaturePrior(air.air_temperature + _LAPSE, air.air_error)


def shared_ambient(scene: SceneModel, others: list[Temperatures]) -> TemperaturePrior:
    """`ambient`, sharpened by other plumes: those that have cooled all end in the same air."""
    air = ambient(scene)
    chance = np.exp(-(_NEARBY**2) / 2) * np.prod([1 + each.at_ambient for each in others], axis=0)
    mean = np.average(_NEARBY, weights=chance)
    spread = np.sqrt(np.average((_NEARBY - mean) ** 2, weights=chance))
    return TemperaturePrior(
        air.kelvin + air.error * mean, float(np.hypot(air.error * spread, _UNEVEN))
    )


def temperatures(
    scene: SceneModel, evidence: PixelEvidence, mask: np.ndarray, kelvin: float
) -> Temperatures:
    """For the pixels in `mask`. The evidence's template was made for a plume at `kelvin`."""
    model, trust = scene.model, evidence.trust * mask
    air = scene.air_near_ground or ambient(scene)
    maps = max((_Detail.of(evidence, trust, each) for each in _DETAILS), key=_Detail.worth)
    worth = trust * maps.signal**2
    telling = worth * maps.texture**2 / maps.variance
    chosen = np.argsort(-telling, axis=None)[: min(_MOST_PIXELS, np.count_nonzero(trust))]
    signal, contrast, detail, texture, variance = (np.take(each, chosen) for each in maps[:5])
    shares = signal**2 / (signal @ signal + 1e-30)

    # Each trial is a change in every pixel's contrast, and perhaps one of the `heats`.
    slope = model.source_slope(kelvin).mean()
    level = model.source(kelvin).mean()
    uniform = _CONTRASTS - shares @ contrast
    nearby = air.kelvin + air.error * _NEARBY
    cooled = (model.source(nearby).mean(1) - level) / slope
    # A source can be too small for the means, so its glow is read from the pixels themselves.
    glow = evidence.signal * trust * (evidence.signal * trust > _GLOW)
    own_contrast = evidence.template.contrast + evidence.contrast
    expected = np.maximum(own_contrast + np.median(cooled), 0) + _SOURCE_HEAT[0]
    heats = _heats(worth, glow / expected)  # against the sky, even cool gas glows
    which = np.r_[np.zeros(len(uniform), int), np.arange(1, len(heats)).repeat(len(cooled))]
    change = np.r_[uniform, np.tile(cooled, len(heats) - 1)]
    far = model.apparent_temperature(level + change * slope)
    widths = np.r_[np.gradient(uniform), np.tile(np.gradient(cooled), len(heats) - 1)]
    chance = np.where(which, _HOT_SHARE / (len(heats) - 1), 1 - _HOT_SHARE) * widths
    surprise = (far - air.kelvin) / air.error
    as_air = _AMBIENT_SHARE * np.exp(-(surprise**2) / 2) / np.sqrt(2 * np.pi) / air.error
    other = (
        (1 - _AMBIENT_SHARE) / np.pi * _OTHER_SPREAD / (_OTHER_SPREAD**2 + (far - air.kelvin) ** 2)
    )

    extra = heats.reshape(len(heats), -1)[:, chosen]
    trial = contrast + (extra[which] + change[:, None]).astype(np.float32)
    amount = signal * trial / (trial**2 + 0.25)

    def log_likelihood(amount: np.ndarray) -> np.ndarray:
        misfit = (detail - np.maximum(amount, 0) * texture) ** 2 / variance
        return -(4 * np.log1p(misfit / 6)) @ trust.ravel()[chosen] / (_SHARED * maps.sigma)

    # A signal that has the wrong sign for its contrast is not explained at all.
    unexplained = (trial * np.sign(signal) < -1) @ np.log1p(signal**2) / (4 * np.pi * maps.sigma**2)
    glowing = np.argsort(-glow, axis=None)[: min(_MOST_PIXELS // 10, np.count_nonzero(glow))]
    heated = np.take(own_contrast, glowing) + heats.reshape(len(heats), -1)[:, glowing]
    warmth = heated[which] + change[:, None]
    unexplained += (warmth < -1) @ np.log1p(np.take(glow, glowing) ** 2) / _SHARED
    fitness = log_likelihood(amount) - unexplained
    support = chance * np.exp(fitness.astype(float) - fitness.max())
    posterior = support * (as_air + other)
    following = (
        fitness.max()
        + np.log(posterior.sum())
        - max(log_likelihood(0 * signal), fitness[: len(uniform)][_CONTRASTS < -_COLD_SKY].max())
    )
    near = np.exp(-(((surprise[:, None] - _NEARBY) * air.error / _UNEVEN) ** 2) / 2)
    at_ambient = (
        support @ near / (np.sqrt(2 * np.pi) * _UNEVEN) * _AMBIENT_SHARE / (support @ other)
    )

    posterior /= posterior.sum()
    odds = np.bincount(which, posterior).astype(np.float32)
    heat = np.expm1(np.tensordot(odds, np.log1p(heats), 1))
    # Doubt about the source's heat must not let a fit move the cool end, but it does belong in the
    # interval. Quantiles, because a few very hot trials would rule a mean.
    cooler, kelvin, warmer = _quantiles(far, posterior, [0.16, 0.5, 0.84])
    prior = TemperaturePrior(kelvin, (warmer - cooler) / 2 + 0.1, firm=True)
    low, high = _quantiles(far + (extra @ shares)[which], posterior, [0.16, 0.84])
    floor = np.hypot(
        _CONTRAST_ERROR * np.abs(trial[posterior.argmax()]) @ shares,
        _HEAT_ERROR * np.take(heat, chosen) @ shares,
    )
    error = float(np.hypot((high - low) / 2, floor)) + 0.1
    return Temperatures(prior, error, heat, bool(odds[0] < 0.2), float(following), at_ambient)


def _quantiles(values: np.ndarray, weights: np.ndarray, shares: list[float]) -> list[float]:
    """Between the trials, whose own steps are 5% of the contrast."""
    order = np.argsort(values)
    below = np.cumsum(weights[order]) - weights[order] / 2
    return np.interp(shares, below / weights.sum(), values[order]).tolist()


def _heats(worth: np.ndarray, glow: np.ndarray) -> np.ndarray:
    """Maps of heat: none, then from a source where the plume glows most, or at its narrow end.

    Heat is diluted as the gas is, so it falls with the square of the plume's width.
    """
    body = worth >= min(np.quantile(worth[worth > 0], 0.5) if worth.any() else 0, 2)
    row, col = np.unravel_index(glow.argmax(), glow.shape) if glow.any() else narrow_end(body)
    rows, cols = np.ogrid[: worth.shape[0], : worth.shape[1]]
    distance = np.hypot(rows - row, cols - col, dtype=np.float32)
    falls = [(1 + distance / each) ** -2 for each in _WIDENING]
    hot = [np.float32(heat) * fall for fall in falls for heat in _SOURCE_HEAT]
    return np.array([np.zeros_like(distance), *hot])


def narrow_end(mask: np.ndarray) -> np.ndarray:
    """The row and column of the end that is furthest from the bulk."""
    places = np.argwhere(mask)
    centred = places - places.mean(0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    return places[np.argmax(along if np.sum(along**3) > 0 else -along)]
