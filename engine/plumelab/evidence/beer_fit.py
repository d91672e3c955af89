"""Fitting Beer's law to one averaged spectrum, and weighing the mixtures that might explain it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from plumelab.background.clutter import Clutter
from plumelab.background.moments import whitening_of
from plumelab.background.selection import forward_selection
from plumelab.evidence.beer import UNIFORM, BeerModel, Spread
from plumelab.evidence.beer_mixtures import Scale, Subset, best_subsets
from plumelab.physics.planck import planck
from plumelab.scene.bands import Bands

# What the model may get wrong however many pixels are averaged, as standard deviations.
_BAND_ERROR = 0.02  # of the signal, band by band: the air's lines within a band, the library
_SMOOTH_ERROR = 0.04  # of the signal, slowly with wavelength
_SMOOTH_MICRONS = 0.6
_TRANSMITTANCE_ERROR = 0.04  # matters as far as the plume's temperature differs from the air's
_AIR_ERROR = 1.5  # K
_RESPONSE_ERRORS = np.array([[0.15], [0.1]])  # band centres, in widths; and the widths

_STEPS = 10
_KNOWN = 3.0  # K
THIN_DEPTH = 0.7  # optical depth, below which saturation hardly matters
_SURE = 25.0  # log odds
_REFITTED = 6
_WORTH_REFITTING = 12.0  # in log evidence below the best


class Belief(NamedTuple):
    """A plume temperature and its standard deviation, in kelvin."""

    kelvin: float
    error: float

    def combined(self, other: "Belief") -> "Belief":
        own, theirs = self.error**-2, other.error**-2
        return Belief(
            (own * self.kelvin + theirs * other.kelvin) / (own + theirs), (own + theirs) ** -0.5
        )


@dataclass(frozen=True, eq=False)
class Average:
    """A weighted sum of pixels, with Σ|weight| = 1. A pixel's weight is negative where the ground
    is on the other side of the plume's temperature, so that its signal adds to the rest."""

    offset: np.ndarray  # Σ weight × (radiance − background mean)
    total: float  # Σ weight
    pixels: float  # 1 / Σ weight²
    spread: Spread = UNIFORM


@dataclass(frozen=True, eq=False)
class Fit:
    gases: tuple[int, ...]
    amounts: np.ndarray
    temperature: float
    signal: np.ndarray
    ground: np.ndarray  # the same weighted sum, of the plume-free radiance
    misfit: float  # χ², with the temperature's prior
    covariance: np.ndarray  # of the amounts and, last, the temperature


@dataclass(frozen=True, eq=False)
class Ranking:
    best: Fit  # the best mixture that has a gas, if any has positive amounts
    log_evidence: dict[tuple[int, ...], float]  # of every mixture tried, and of no gas
    fitter: "Fitter"

    @property
    def log_odds(self) -> float:
        """Of the best mixture against no gas."""
        return self.log_evidence[self.best.gases] - self.log_evidence[()]

    def probabilities(self) -> list[tuple[tuple[int, ...], float]]:
        """The most probable first."""
        top = max(self.log_evidence.values())
        weights = {gases: np.exp(value - top) for gases, value in self.log_evidence.items()}
        total = sum(weights.values())
        shares = [(gases, float(weight / total)) for gases, weight in weights.items()]
        return sorted(shares, key=lambda pair: -pair[1])


class Fitter:
    """Fits to one average. `expected` is a rough fit, which sets the size of the model's error."""

    def __init__(
        self, model: BeerModel, clutter: Clutter, average: Average, expected: Fit | None = None
    ) -> None:
        self.model, self.clutter, self.average = model, clutter, average
        self.whitening = clutter.whitening(average.pixels)
        self.amount_errors: dict[int, float] = {}  # relative, and beyond a fit's covariance
        self.offset, self._ground = average.offset, None
        if expected and expected.gases:
            self._condition_on(expected)
        self.energy = float(np.square(self.offset @ self.whitening).sum())
        self.scale = Scale(len(model.bands), len(model.thin), self.energy)

    def _condition_on(self, expected: Fit) -> None:
        """Allow for the model's errors, and for the plume's hiding part of the ground's variety."""
        model, clutter, average = self.model, self.clutter, self.average
        absorbed, _ = model.linearised(expected.gases, expected.amounts, average.spread, ())
        passed, mean = 1 - np.maximum(absorbed, 0), average.total * clutter.mean
        covariance = np.outer(passed, passed) * clutter.variety + clutter.noise(average.pixels)
        self.whitening = whitening_of(covariance + self._model_error(expected))
        seen = average.offset - absorbed * self.contrast(expected.temperature, mean)
        deviation = clutter.variety @ (passed * (self.whitening @ (seen @ self.whitening)))
        self._ground, self.offset = mean + deviation, average.offset - absorbed * deviation

    def ground(self, signal: np.ndarray | float = 0.0) -> np.ndarray:
        """The same weighted sum, of the plume-free radiance."""
        clutter, average = self.clutter, self.average
        if self._ground is not None:
            return self._ground
        return average.total * clutter.mean + clutter.denoised(average.offset - signal)

    def contrast(self, temperature: float, ground: np.ndarray) -> np.ndarray:
        return self.average.total * self.model.source(temperature) - ground

    def thin_subsets(self, temperature: float, expansions: int) -> list[Subset]:
        spread = self.average.spread
        contrast = self.contrast(temperature, self.ground()) * (spread.levels @ spread.shares)
        columns = (self.model.thin * contrast) @ self.whitening
        return best_subsets(
            columns, self.average.offset @ self.whitening, self.scale, (), expansions
        )

    def fit(self, gases: tuple[int, ...], amounts: np.ndarray, start: float, belief: Belief) -> Fit:
        """Gauss-Newton from these amounts and the temperature `start`. Amounts stay positive."""
        model, average = self.model, self.average
        temperature, ground, best = start, self.ground(), None
        for _ in range(_STEPS):
            absorbed, slopes = model.linearised(gases, amounts, average.spread, gases)
            for _ in range(1 if best else 3):
                ground = self.ground(absorbed * self.contrast(temperature, ground))
            contrast = self.contrast(temperature, ground)
            signal = absorbed * contrast
            # In units of the current amounts and of the prior's width, to keep the system tame.
            warming = absorbed * average.total * model.source_slope(temperature) * belief.error
            jacobian = np.vstack([slopes * contrast * amounts[:, None], warming]) @ self.whitening
            residual = (self.offset - signal) @ self.whitening
            surprise = (temperature - belief.kelvin) / belief.error
            information, gradient = jacobian @ jacobian.T, jacobian @ residual
            information += np.diag([1e-6] * len(gases) + [1])
            gradient[-1] -= surprise
            inverse, units = np.linalg.inv(information), np.append(amounts, belief.error)
            misfit = float(residual @ residual + surprise**2)
            if best is None or misfit < best.misfit:
                covariance = inverse * np.outer(units, units)
                best = Fit(gases, amounts, temperature, signal, ground, misfit, covariance)
            step = inverse @ gradient
            if step @ gradient < 0.05 + 1e-3 * misfit:
                break
            # Amount and contrast trade off as a product, so a long step would leave the valley.
            stride = np.linalg.norm(warming * step[-1]) / (np.linalg.norm(signal) + 1e-30)
            step /= max(1, stride / 0.4)
            amounts = amounts * np.clip(1 + step[:-1], 0.2, 4)
            temperature += float(step[-1]) * belief.error
            temperature = float(np.clip(temperature, 100, 3000)) if model.atmosphere else start
        assert best is not None
        return best

    def rank(self, start: Fit, belief: Belief) -> Ranking:
        """Search the library about the best fit so far, and refit the leaders, until it stays."""
        fits = {start.gases: self.fit(start.gases, start.amounts, start.temperature, belief)}

        def evidence(fit: Fit) -> float:
            return self.scale.log_evidence(len(fit.gases), fit.misfit) + self._hiding_credit(fit)

        best = fits[start.gases]
        for _ in range(4):
            subsets = self._nearby_subsets(best, belief)
            for subset in [each for each in subsets if each.gases][:_REFITTED]:
                promising = subset.log_evidence > subsets[0].log_evidence - _WORTH_REFITTING
                if promising and subset.gases not in fits:
                    fits[subset.gases] = self.fit(
                        subset.gases, subset.amounts, best.temperature, belief
                    )
            previous, best = best, max(fits.values(), key=evidence)
            if best is previous:
                break
        # The linear search has the rest, none of which may outrank the fit it was made about.
        log_evidence = {each.gases: min(each.log_evidence, evidence(best) - 1) for each in subsets}
        log_evidence |= {gases: evidence(fit) for gases, fit in fits.items()}
        log_evidence[()] = self.scale.log_evidence(0, self.energy)
        if best.misfit < 1.5 * self.scale.bands and 1e-3 < belief.error < _KNOWN:
            # Where the contrast is known to be small the model's errors rival the signal, but
            # with no gas there would be no such errors.
            plain = np.square(
                self.average.offset @ self.clutter.whitening(self.average.pixels)
            ).sum()
            without = max(self.scale.log_evidence(0, plain), evidence(best) - _SURE)
            log_evidence[()] = min(log_evidence[()], without)
        return Ranking(best, log_evidence, self)

    def _hiding_credit(self, fit: Fit) -> float:
        """The Occam factor that is owed back to gases lying under another's saturated bands.

        A gas pays for the signal it might have made and did not. There it could have made little.
        """
        depths = fit.amounts * self.model.thin[list(fit.gases)].max(1)
        if len(depths) < 2 or depths.max() < THIN_DEPTH:
            return 0.0
        significance = fit.amounts / np.sqrt(fit.covariance.diagonal()[:-1])
        reach = np.maximum(significance * depths.max() / np.maximum(depths, 1e-9), np.e)
        hidden = (significance > 1) & (reach < significance.max() / 2)
        return float(np.maximum(self.scale.occam - np.log(reach), 0)[hidden].sum())

    def missing_features(self, fit: Fit, ground: np.ndarray | float = 0.0) -> float:
        """The χ² that a few absorption bands, anywhere and of either sign, would take from a fit.

        A gas that the library lacks leaves its mark in a few places. This finds it sooner than the
        total misfit does, in which it is spread among all the bands. `ground` is taken off first.
        """
        model, count = self.model, len(self.model.bands)
        absorbed, slopes = model.linearised(fit.gases, fit.amounts, self.average.spread, fit.gases)
        contrast, index = self.contrast(fit.temperature, fit.ground), np.arange(count)
        shapes = np.vstack(
            [
                np.exp(
                    -np.minimum(((index - index[:: max(1, int(width)), None]) / width) ** 2 / 2, 30)
                )
                for width in np.geomspace(0.6, max(count / 16, 1), 4)
            ]
        )
        features = (shapes * (1 - absorbed) * contrast) @ self.whitening
        beneath = self.average.total * (1 - absorbed) * ground
        residual = (self.offset - fit.signal - beneath) @ self.whitening
        basis, _ = np.linalg.qr(((slopes * contrast) @ self.whitening).T)
        features -= features @ basis @ basis.T
        features /= np.linalg.norm(features, axis=1)[:, None] + 1e-300
        return float(forward_selection(residual[None], features.T)[1].sum())

    def _nearby_subsets(self, fit: Fit, belief: Belief) -> list[Subset]:
        absorbed, slopes = self.model.linearised(fit.gases, fit.amounts, self.average.spread)
        columns = (slopes * self.contrast(fit.temperature, fit.ground)) @ self.whitening
        spectrum = (self.offset - fit.signal) @ self.whitening
        spectrum += fit.amounts @ columns[list(fit.gases)]
        # The temperature is integrated out: the noise grows along the direction it acts in.
        slope = self.average.total * self.model.source_slope(fit.temperature)
        warming = (absorbed * slope) @ self.whitening
        # What it does to the signal's size, the amounts can undo.
        signal = fit.amounts @ columns[list(fit.gases)]
        warming -= signal * (warming @ signal) / (signal @ signal + 1e-300)
        spectrum -= warming * (belief.kelvin - fit.temperature)
        length = np.linalg.norm(warming) + 1e-30
        shrink = (1 - 1 / np.hypot(1, length * belief.error)) / length**2
        columns -= shrink * np.outer(columns @ warming, warming)
        spectrum -= shrink * (spectrum @ warming) * warming
        return best_subsets(columns, spectrum, self.scale, fit.gases)

    def _model_error(self, fit: Fit) -> np.ndarray:
        """(bands, bands) covariance."""
        model, average = self.model, self.average
        contrast = self.contrast(fit.temperature, fit.ground)
        absorbed, slopes = model.linearised(fit.gases, fit.amounts, average.spread, fit.gases)
        microns = model.bands.wavelength
        size = np.abs(fit.signal)
        moves = model.response_errors(fit.gases, fit.amounts, average.spread)
        moves = moves * _RESPONSE_ERRORS * contrast
        # Where a band's shift would only scale a gas's signal, it is the amount that is in doubt,
        # and not whether the gas is there.
        for gas, amount, slope in zip(fit.gases, fit.amounts[:, None], slopes, strict=True):
            own = model.response_errors((gas,), amount, average.spread) * _RESPONSE_ERRORS
            thin = model.linearised((gas,), amount, average.spread, (gas,))[1][0] * amount
            column = (thin * contrast) @ self.whitening
            scaling = (own * contrast) @ self.whitening @ column / (column @ column + 1e-300)
            moves -= np.outer(scaling, slope * amount * contrast)
            self.amount_errors[gas] = float(np.linalg.norm(scaling))
        if air := model.atmosphere:
            emitted, kelvin = absorbed * average.total, air.air_temperature
            glow = model.source(fit.temperature) - model.source(kelvin)
            size = np.hypot(size, emitted * glow * _TRANSMITTANCE_ERROR / _SMOOTH_ERROR)
            # Warmer air brightens its own lines; what it does to all bands is the plume's affair.
            lines = air.transmittance.mean() - air.transmittance
            warmer = planck(microns, kelvin + _AIR_ERROR) - planck(microns, kelvin)
            moves = np.vstack([moves, emitted * lines * warmer])
            if other := model.rival:
                seen = other.transmittance * planck(microns, fit.temperature) + other.path_radiance
                lines = other.transmittance.mean() - other.transmittance
                doubts = np.array([seen - model.source(fit.temperature), lines * warmer])
                moves = np.vstack([moves, emitted * doubts])
        return np.outer(size, size) * _relative_errors(model.bands) + moves.T @ moves


@lru_cache(maxsize=2)
def _relative_errors(bands: Bands) -> np.ndarray:
    """(bands, bands) covariance, of the model's errors as shares of the signal."""
    smooth = np.exp(-np.abs(bands.wavelength[:, None] - bands.wavelength) / _SMOOTH_MICRONS)
    return _SMOOTH_ERROR**2 * smooth + _BAND_ERROR**2 * np.eye(len(bands))
