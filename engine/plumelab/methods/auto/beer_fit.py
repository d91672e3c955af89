"""Fitting Beer's law to one averaged spectrum, and weighing the mixtures that might explain it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from plumelab.background.clutter import Clutter
from plumelab.background.moments import whitening_of
from plumelab.background.selection import forward_selection, net_evidence, unit_directions
from plumelab.background.stepwise import NOVELTIES
from plumelab.background.unknown_ground import USUAL_NOVELTY, UnknownGround
from plumelab.methods.auto.beer import UNIFORM, BeerModel, Spread
from plumelab.methods.auto.beer_mixtures import Subset, Yardstick, best_subsets
from plumelab.methods.auto.variance import likeliest_scales
from plumelab.model.bands import Bands
from plumelab.physics.planck import planck

# What the model usually gets wrong however many pixels are averaged, as standard deviations.
_BAND_ERROR = 0.02  # of the signal, band by band: the air's lines within a band, the library
_SMOOTH_ERROR = 0.04  # of the signal, slowly with wavelength; and of the air's transmittance
USUAL_ERROR = float(np.hypot(_BAND_ERROR, _SMOOTH_ERROR))
_SMOOTH_MICRONS = 0.6
_BASELINE_ERROR = 1 / 6  # of the signal's peak times its signature's uncertainty, slowly too
_AIR_ERROR = 1.5  # K
_ROUGH = 0.1  # of the signal, by which a thick plume's first shape may be off

# With enough of it, any gas's faintest wings can pass for a mineral's broad band.
_MOST_AMOUNT = 2e6  # ppm·m: two metres of the pure gas
THIN_DEPTH = 0.7  # optical depth, below which saturation hardly matters
_WORTH_REFITTING = 12.0  # in log evidence below the best


class TemperaturePrior(NamedTuple):
    """A plume temperature and its standard deviation, in kelvin."""

    kelvin: float
    error: float
    firm: bool = False  # otherwise its tails are heavy, and a clear spectrum can overrule it

    def weighed(self, kelvin: float) -> tuple[float, float]:
        """The χ² of a temperature, and the standard deviation that applies there."""
        surprise = ((kelvin - self.kelvin) / self.error) ** 2
        if self.firm:
            return surprise, self.error
        return 4 * np.log1p(surprise / 4), self.error * np.sqrt(1 + surprise / 4)


class Errors(NamedTuple):
    """Variances that each spectrum's own residual sets."""

    noise: float = 1.0  # as a multiple of the usual
    novelty: float = USUAL_NOVELTY  # of the ground's emissivity, beyond the learned ground's
    signal: float = 1.0  # the model's errors, which grow with the signal; as a multiple


_LEAST_ERRORS, _MOST_ERRORS = (
    Errors(1.0, NOVELTIES[0] / 10, 0.25),
    Errors(np.inf, NOVELTIES[-1], np.inf),
)


@dataclass(frozen=True, eq=False)
class Average:
    """A weighted sum of pixels, with Σ|weight| = 1. A pixel's weight is negative where the ground
    is on the other side of the plume's temperature, so that its signal adds to the rest."""

    offset: np.ndarray  # Σ weight × (radiance − background mean)
    total: float  # Σ weight
    pixels: float  # 1 / Σ weight²
    spread: Spread = UNIFORM
    heat: float = 0.0  # Σ weight × (the plume's temperature there − the fitted one), K


@dataclass(frozen=True, eq=False)
class Fit:
    gases: tuple[int, ...]
    amounts: np.ndarray
    temperature: float
    signal: np.ndarray
    ground: np.ndarray  # the same weighted sum, of the plume-free radiance
    misfit: float  # χ², with the temperature's prior
    covariance: np.ndarray  # of the amounts and, last, the temperature


class OtherBands(NamedTuple):
    beside: float  # log odds that the fitted gases leave absorption bands unexplained
    instead: tuple[float, ...]  # for each gas, log odds that such bands are the better account
    gains: tuple[float, ...]  # for each gas, the log likelihood that it adds to the others
    size: float  # of those left unexplained, over the gases' signal


@dataclass(frozen=True, eq=False)
class Ranking:
    best: Fit  # the best mixture that has a gas, if any has positive amounts
    log_evidence: dict[tuple[int, ...], float]  # of every mixture tried
    fitter: "Fitter"

    @cached_property
    def log_odds(self) -> float:
        """Of the best mixture against ground and air alone."""
        return self.log_evidence[self.best.gases] - self.fitter.without_gas()

    @cached_property
    def other_bands(self) -> OtherBands:
        return self.fitter.other_bands(self.best)

    def probabilities(self, doubt: float) -> list[tuple[tuple[int, ...], float]]:
        """The most probable first. `doubt` is the prior log odds against any gas."""
        logs = self.log_evidence | {(): self.log_evidence[self.best.gases] - self.log_odds + doubt}
        top = max(logs.values())
        weights = {gases: np.exp(value - top) for gases, value in logs.items()}
        total = sum(weights.values())
        shares = [(gases, float(weight / total)) for gases, weight in weights.items()]
        return sorted(shares, key=lambda pair: -pair[1])


class Fitter:
    """Fits to one average."""

    def __init__(
        self,
        model: BeerModel,
        clutter: Clutter,
        unknown_ground: UnknownGround,
        average: Average,
        errors: Errors,
    ) -> None:
        self.model, self.clutter, self.unknown_ground, self.average = (
            model,
            clutter,
            unknown_ground,
            average,
        )
        self.errors, self.offset = errors, average.offset
        self.amount_errors: dict[int, float] = {}  # relative, and beyond a fit's covariance
        self._ground: np.ndarray | None = None

    @cached_property
    def whitening(self) -> np.ndarray:
        """Until a fit has shown its errors."""
        return self.plain_whitening

    @cached_property
    def energy(self) -> float:
        return float(np.square(self.offset @ self.whitening).sum())

    @cached_property
    def yardstick(self) -> Yardstick:
        model = self.model
        return Yardstick(len(model.bands), len(model.thin), self.energy, max(self.errors.signal, 1))

    def log_evidence(self, fit: Fit) -> float:
        return self.yardstick.log_evidence(len(fit.gases), fit.misfit)

    @classmethod
    def rough(
        cls, model: BeerModel, clutter: Clutter, unknown_ground: UnknownGround, average: Average
    ) -> "Fitter":
        """For a first guess at a thick plume, from its broad form over the mean ground.

        Against noise alone every guess is far off, and part of the signal passes for ground.
        """
        rough = cls(model, clutter, unknown_ground, average, Errors())
        floor = _ROUGH**2 * np.square(average.offset).mean() * np.eye(len(average.offset))
        rough.whitening = whitening_of(clutter.covariance + clutter.noise(average.pixels) + floor)
        rough._ground = average.total * clutter.mean
        return rough

    def given(self, expected: Fit, strangest: float = NOVELTIES[-1]) -> "Fitter":
        """With the errors that this fit's residual shows, and no greater novelty than this."""
        fitter = Fitter(self.model, self.clutter, self.unknown_ground, self.average, self.errors)
        fitter._condition_on(expected, _MOST_ERRORS._replace(novelty=strangest))
        return fitter

    @cached_property
    def plain_whitening(self) -> np.ndarray:
        """Against noise and ground, without the errors that come with a gas."""
        noise = self.errors.noise * self.clutter.noise(self.average.pixels)
        return whitening_of(noise + self.clutter.covariance + self.errors.novelty * self._strange)

    @cached_property
    def _strange(self) -> np.ndarray:
        return self.unknown_ground.beyond(self.clutter)

    def _condition_on(self, expected: Fit, most: Errors) -> None:
        """Allow for the model's errors, and for the plume's hiding part of the clutter."""
        model, clutter, average = self.model, self.clutter, self.average
        gases, amounts = expected.gases, expected.amounts
        absorbed, slopes = model.linearised(gases, amounts, average.spread, gases)
        passed, mean = 1 - np.maximum(absorbed, 0, dtype=float), average.total * clutter.mean
        seen = average.offset - absorbed * self.contrast(expected.temperature, mean)
        through = np.outer(passed, passed)
        kernels = np.array(
            [clutter.noise(average.pixels), through * self._strange, self._model_error(expected)]
        )
        # What a better choice of amounts would mend is no error.
        free = slopes * amounts[:, None] * self.contrast(expected.temperature, expected.ground)
        known = through * clutter.covariance
        scales = likeliest_scales(
            seen, known + free.T @ free, kernels, self.errors, _LEAST_ERRORS, most
        )
        self.errors = Errors(*scales.tolist())
        self.whitening = whitening_of(known + np.tensordot(self.errors, kernels, 1))
        covariance = clutter.covariance + self.errors.novelty * self._strange
        pull = self.whitening @ (seen @ self.whitening)
        # The ground's fine texture averages away like noise, but what is left of it is ground.
        deviation = covariance @ (passed * pull) + clutter.denoised(kernels[0] @ pull)
        self._ground, self.offset = mean + deviation, average.offset - absorbed * deviation

    def without_gas(self) -> float:
        """The log likelihood of ground and air alone, however strange they must then be.

        Like `Yardstick.log_likelihood`, it leaves out this fitter's determinant.
        """
        offset, covariance = self.average.offset, self.clutter.covariance
        kernels = np.array([self.clutter.noise(self.average.pixels), self._strange])
        start = self.errors.noise, max(self.errors.novelty, USUAL_NOVELTY)
        scales = likeliest_scales(
            offset, covariance, kernels, start, _LEAST_ERRORS[:2], _MOST_ERRORS[:2]
        )
        whitening = whitening_of(covariance + np.tensordot(scales, kernels, 1))
        misfit = float(np.square(offset @ whitening).sum())
        width = np.log(whitening.diagonal() / self.whitening.diagonal()).sum()
        # A model error that is far above the usual is itself unlikely.
        return self.yardstick.log_likelihood(misfit) + float(
            width + np.log(max(self.errors.signal, 1))
        )

    def ground(self, signal: np.ndarray | float = 0.0) -> np.ndarray:
        """The same weighted sum, of the plume-free radiance."""
        clutter, average = self.clutter, self.average
        if self._ground is not None:
            return self._ground
        return average.total * clutter.mean + clutter.denoised(average.offset - signal)

    def contrast(self, temperature: float, ground: np.ndarray) -> np.ndarray:
        total, heat = self.average.total, self.average.heat
        hotter = heat * self.model.source_slope(temperature) if heat else 0
        return total * self.model.source(temperature) + hotter - ground

    def thin_subsets(self, temperature: float, expansions: int) -> list[Subset]:
        spread = self.average.spread
        contrast = self.contrast(temperature, self.ground()) * (spread.levels @ spread.shares)
        columns = (self.model.thin * contrast) @ self.whitening
        return best_subsets(
            columns, self.average.offset @ self.whitening, self.yardstick, (), expansions
        )

    def fit(
        self, gases: tuple[int, ...], amounts: np.ndarray, start: float, prior: TemperaturePrior
    ) -> Fit:
        """Gauss-Newton from these amounts and the temperature `start`. Amounts stay positive."""
        model, average = self.model, self.average
        temperature, ground, best = start, self.ground(), None
        for _ in range(12):
            amounts = np.minimum(amounts, _MOST_AMOUNT)
            absorbed, slopes = model.linearised(gases, amounts, average.spread, gases)
            for _ in range(1 if best else 3):
                ground = self.ground(absorbed * self.contrast(temperature, ground))
            contrast = self.contrast(temperature, ground)
            signal = absorbed * contrast
            # In units of the current amounts and of the prior's width, to keep the system tame.
            surprise, width = prior.weighed(temperature)
            warming = absorbed * average.total * model.source_slope(temperature) * width
            jacobian = np.vstack([slopes * contrast * amounts[:, None], warming]) @ self.whitening
            residual = (self.offset - signal) @ self.whitening
            information, gradient = jacobian @ jacobian.T, jacobian @ residual
            information += np.diag([1e-6] * len(gases) + [1])
            gradient[-1] -= (temperature - prior.kelvin) / width
            inverse, units = np.linalg.inv(information), np.append(amounts, width)
            misfit = float(residual @ residual + surprise)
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
            temperature += float(step[-1]) * width
            temperature = float(np.clip(temperature, 100, 3000)) if model.atmosphere else start
        assert best is not None
        return best

    def rank(self, start: Fit, prior: TemperaturePrior) -> Ranking:
        """Search the library about the best fit so far, and refit the leaders, until it stays."""
        fits = {start.gases: self.fit(start.gases, start.amounts, start.temperature, prior)}
        best = fits[start.gases]
        for _ in range(4):
            subsets = self._nearby_subsets(best, prior)
            for subset in [each for each in subsets if each.gases][:6]:
                promising = subset.log_evidence > subsets[0].log_evidence - _WORTH_REFITTING
                if promising and subset.gases not in fits:
                    fits[subset.gases] = self.fit(
                        subset.gases, subset.amounts, best.temperature, prior
                    )
            previous, best = best, max(fits.values(), key=self.log_evidence)
            if best is previous:
                break
        # The linear search has the rest, none of which may outrank the fit it was made about.
        ceiling = self.log_evidence(best) - 1
        log_evidence = {each.gases: min(each.log_evidence, ceiling) for each in subsets}
        log_evidence |= {gases: self.log_evidence(fit) for gases, fit in fits.items()}
        return Ranking(best, log_evidence, self)

    def other_bands(self, fit: Fit) -> "OtherBands":
        """How absorption bands of any place, width and sign would fare, beside a fit or instead."""
        _, slopes = self.model.linearised(fit.gases, fit.amounts, self.average.spread, fit.gases)
        gases = slopes * fit.amounts[:, None] * self.contrast(fit.temperature, fit.ground)
        gases, bands = gases @ self.whitening, self.unknown_ground.bands @ self.whitening
        residual = (self.offset - fit.signal) @ self.whitening

        def by_bands(spectrum: np.ndarray, kept: np.ndarray) -> tuple[float, np.ndarray, float]:
            """Their log odds and their spectrum, and the χ² that they start from."""
            basis, _ = np.linalg.qr(kept.T)
            spectrum = spectrum - basis @ (spectrum @ basis)
            directions = unit_directions(bands - bands @ basis @ basis.T)
            picks, gains = forward_selection(spectrum[None], directions)
            net = net_evidence(gains, len(bands))[0]
            used = directions[:, picks[0, : net.argmax() + 1]]
            return net.max(), used @ np.linalg.lstsq(used, spectrum)[0], spectrum @ spectrum

        beside, extra, left = by_bands(residual, gases)
        cost = self.yardstick.log_evidence(len(gases) - 1, 0) - self.yardstick.log_evidence(
            len(gases), 0
        )
        instead, gains = [], []
        for index, gas in enumerate(gases):
            own = gas if len(gases) > 1 else fit.signal @ self.whitening
            odds, _, without = by_bands(residual + own, np.delete(gases, index, 0))
            gains.append(float(without - left) / 2)
            instead.append(float(odds - max(beside, 0) * (len(gases) > 1) - gains[-1] + cost))
        extra = np.linalg.solve(self.whitening.T, extra)
        sizes = np.linalg.norm(np.array([extra, fit.signal]) @ self.plain_whitening, axis=1)
        size = float(sizes[0] / (sizes[1] + 1e-30))
        return OtherBands(float(beside), tuple(instead), tuple(gains), size)

    def _nearby_subsets(self, fit: Fit, prior: TemperaturePrior) -> list[Subset]:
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
        spectrum -= warming * (prior.kelvin - fit.temperature)
        length = np.linalg.norm(warming) + 1e-30
        shrink = (1 - 1 / np.hypot(1, length * prior.weighed(fit.temperature)[1])) / length**2
        columns -= shrink * np.outer(columns @ warming, warming)
        spectrum -= shrink * (spectrum @ warming) * warming
        return best_subsets(columns, spectrum, self.yardstick, fit.gases)

    def _model_error(self, fit: Fit) -> np.ndarray:
        """(bands, bands) covariance."""
        model, average = self.model, self.average
        contrast = self.contrast(fit.temperature, fit.ground)
        absorbed, slopes = model.linearised(fit.gases, fit.amounts, average.spread, fit.gases)
        microns, whitening = model.bands.wavelength, self.clutter.whitening(average.pixels)
        # A signature's errors are in the optical depth, and matter less as that saturates.
        size = np.abs(fit.amounts @ slopes * contrast)
        moves = model.response_errors(fit.gases, fit.amounts, average.spread)
        moves = moves * contrast
        # Where a band's shift would only scale a gas's signal, it is the amount that is in doubt,
        # and not whether the gas is there.
        for gas, amount, slope in zip(fit.gases, fit.amounts[:, None], slopes, strict=True):
            own = model.response_errors((gas,), amount, average.spread)
            thin = model.linearised((gas,), amount, average.spread, (gas,))[1][0] * amount
            column = (thin * contrast) @ whitening
            scaling = (own * contrast) @ whitening @ column / (column @ column + 1e-300)
            moves -= np.outer(scaling, slope * amount * contrast)
            self.amount_errors[gas] = float(np.linalg.norm(scaling))
        uneven = np.zeros_like(size)
        if air := model.atmosphere:
            emitted, kelvin = absorbed * average.total, air.air_temperature
            glow = model.source(fit.temperature) - model.source(kelvin)
            size = np.hypot(size, emitted * glow)
            # Warmer air brightens its own lines; what it does to all bands is the plume's affair.
            lines = air.transmittance.mean() - air.transmittance
            warmer = planck(microns, kelvin + _AIR_ERROR) - planck(microns, kelvin)
            moves = np.vstack([moves, emitted * lines * warmer])
            # Nor is the air all at one temperature, and each band sees another part of it.
            uneven = emitted * (1 - air.transmittance) * warmer
            if other := model.rival:
                seen = other.transmittance * planck(microns, fit.temperature) + other.path_radiance
                lines = other.transmittance.mean() - other.transmittance
                doubts = np.array([seen - model.source(fit.temperature), lines * warmer])
                moves = np.vstack([moves, emitted * doubts])
        smooth, peak = _smooth_correlation(model.bands), np.abs(fit.signal).max()
        relative = _SMOOTH_ERROR**2 * smooth + _BAND_ERROR**2 * np.eye(len(size))
        # Where a signature was not measured, the gas may absorb as much as anywhere.
        unmeasured = peak / 2 * ~model.covered[list(fit.gases)].all(0)
        rough = model.uncertainty[list(fit.gases)].max()
        baseline = (_BASELINE_ERROR * rough * peak) ** 2 + np.outer(unmeasured, unmeasured)
        baseline += np.outer(uneven, uneven)
        return np.outer(size, size) * relative + baseline * smooth + moves.T @ moves


@lru_cache(maxsize=2)
def _smooth_correlation(bands: Bands) -> np.ndarray:
    return np.exp(-np.abs(bands.wavelength[:, None] - bands.wavelength) / _SMOOTH_MICRONS)
