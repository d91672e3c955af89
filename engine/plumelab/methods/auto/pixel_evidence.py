"""Each pixel's evidence for a plume of known make-up, at any amount and temperature.

A pixel's signal is absorbed(amount) × (source − its own ground). A few filters span the signals of
all amounts and contrasts, so a few numbers per pixel stand in for the cube from then on.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plumelab.background.maps import moved
from plumelab.methods.auto.beer_fit import Average, Fit
from plumelab.methods.auto.scene import SceneModel
from plumelab.model.layers import Window

LEVELS = np.geomspace(1e-3, 100, 41)  # multiples of the fitted amounts
_NOMINAL = 24  # the index of 1 among them
_SPAN_ERROR = 0.02  # relative, of the signals that the filters leave out
_GUSTS = 0.2  # how far a pixel's amount may stray from the smoothed one
_CONTRAST_ERROR = 0.4  # K, in one pixel; near zero contrast it leaves even the sign open
_HEAT_ERROR = 0.15  # of its excess over the plume's temperature
_TAIL = 30.0  # degrees of freedom of a pixel's ground


@dataclass(frozen=True, eq=False)
class Template:
    """At `LEVELS[i]`, a pixel's scores are `LEVELS[i] × (signals[i, 0] + kelvin × signals[i, 1])`,
    where its contrast is so many kelvin above the fitted one."""

    filters: np.ndarray  # (k, bands), whose scores are independent and of unit variance
    signals: np.ndarray  # (levels, 2, k)
    by_gas: np.ndarray  # (levels, gases, 2, k): the same, for each gas's share in any increase
    detail: np.ndarray  # (2, bands): the signal, and the ground's brightness, pixel to pixel
    thermometer: np.ndarray  # (bands,), reads the kelvin of the ground beneath
    reference: float  # its reading for the ground that the fit was made over
    strangeness: np.ndarray  # (modes, bands), whiten the ground beneath
    noise_share: float  # of the signal's variance; the rest is the ground's, and is not fine detail
    contrast_error: float  # K

    @classmethod
    def of(cls, scene: SceneModel, fit: Fit, average: Average) -> "Template":
        model, gases, amounts = scene.model, fit.gases, fit.amounts
        absorbed = model.absorbed(gases, amounts, LEVELS).astype(float)
        more = [
            amounts * (1 + 0.1 * own) for own in np.eye(len(gases))[: len(gases) * (len(gases) > 1)]
        ]
        by_gas = [10 * (model.absorbed(gases, each, LEVELS) - absorbed) for each in more]
        shares = np.stack([absorbed, *by_gas], 1) / LEVELS[:, None, None]
        ground = fit.ground / average.total if abs(average.total) > 0.3 else scene.clutter.mean
        contrast = model.source(fit.temperature) - ground
        return cls._spanning(scene, shares, contrast, model.source_slope(fit.temperature), ground)

    @classmethod
    def of_spectrum(cls, scene: SceneModel, signal: np.ndarray, contrast: float) -> "Template":
        """For a signal that no mixture explains, seen at about this contrast in kelvin."""
        mean = scene.clutter.mean
        slope = scene.model.source_slope(float(scene.model.apparent_temperature(mean.mean())))
        shares = np.tile(signal / (contrast * slope), (len(LEVELS), 1, 1))
        return cls._spanning(scene, shares, contrast * slope, slope, mean)

    @classmethod
    def _spanning(
        cls,
        scene: SceneModel,
        shares: np.ndarray,
        contrast: np.ndarray,
        slope: np.ndarray,
        ground: np.ndarray,
    ) -> "Template":
        """`shares` is (levels, 1 + gases, bands) absorbed per level: by all, then by each gas."""
        clutter, whitening = scene.clutter, scene.outline_whitening
        signals = shares[:, :, None] * np.array([contrast, slope])
        usual = signals[_NOMINAL - 8 : _NOMINAL + 5 : 4]
        whitened = usual.reshape(-1, len(slope)) @ whitening
        unit = whitened / (np.linalg.norm(whitened, axis=1)[:, None] + 1e-300)
        _, sizes, axes = np.linalg.svd(unit, full_matrices=False)
        filters = axes[sizes > _SPAN_ERROR * sizes[0]] @ whitening.T
        scores = (signals @ filters.T).astype(np.float32)

        absorbed = shares[_NOMINAL, 0]
        spread = np.array([1, 5 * scene.thermal])[:, None]  # the contrast varies by some kelvin
        possible = np.vstack(
            [3 * (usual * spread).reshape(-1, len(slope)), absorbed * clutter.main_variations]
        )
        warming = scores[_NOMINAL, 0, 1]
        matched = warming @ filters / (warming @ warming + 1e-30)
        beneath = scene.ground_beneath(possible)
        sharp = clutter.transform @ (absorbed * slope @ clutter.transform)
        sharp *= np.linalg.norm(warming) / (sharp @ (absorbed * slope) + 1e-300)
        gas = usual.reshape(-1, len(slope)) / (
            np.linalg.norm(usual, axis=-1).reshape(-1, 1) + 1e-300
        )
        brightness = slope - slope @ np.linalg.pinv(gas, _SPAN_ERROR) @ gas
        detail = np.array([sharp, brightness])
        thermometer = beneath.filters @ (beneath.spectra @ (absorbed * matched))
        reference = float((ground - clutter.mean) @ (absorbed * matched))
        strangeness = scene.blind_to(possible, clutter.whitening(1)[:, clutter.varied]).T
        share = float(np.square(clutter.inverse @ matched).sum() * (warming @ warming))
        readings = detail, thermometer, reference, strangeness
        error = _CONTRAST_ERROR * scene.thermal
        return cls(filters, scores[:, 0], scores[:, 1:], *readings, share, error)

    @cached_property
    def warming(self) -> np.ndarray:
        """(k,) scores for each kelvin of contrast, at the fitted amounts."""
        return self.signals[_NOMINAL, 1]

    @cached_property
    def matched(self) -> np.ndarray:
        """(bands,), the filter that gives `PixelEvidence.signal`."""
        return self.warming @ self.filters / (np.linalg.norm(self.warming) + 1e-30)

    @property
    def contrast(self) -> float:
        """The fitted one, in kelvin."""
        warming = self.warming
        return float(self.signals[_NOMINAL, 0] @ warming / (warming @ warming + 1e-30))

    @cached_property
    def table(self) -> np.ndarray:
        """(2, 2, k, levels): the signals per level, and their change with the level."""
        slopes = self.signals + np.gradient(self.signals, np.log(LEVELS), axis=0)
        return np.moveaxis(np.array([self.signals, slopes], np.float32), 1, -1)


class Match(NamedTuple):
    """Maps, for one amount per pixel. s is the pixel's signal and g its change with the amount."""

    log_odds: np.ndarray  # against no gas
    pull: np.ndarray  # g·(pixel − s)
    information: np.ndarray  # g·g
    signal: np.ndarray  # s along the template's warming, in standard deviations


@dataclass(frozen=True, eq=False)
class PixelEvidence:
    template: Template
    window: Window
    scores: np.ndarray  # (k, rows, cols)
    detail: np.ndarray  # (2, rows, cols); see `Template`
    contrast: np.ndarray  # K above the fitted contrast, on account of each pixel's ground
    trust: np.ndarray  # 1 over ordinary ground, less over strange ground, 0 where not analysed

    @classmethod
    def of(cls, scene: SceneModel, template: Template, window: Window) -> "PixelEvidence":
        filters = np.vstack(
            [template.thermometer, template.detail, template.filters, template.strangeness]
        )
        (ground,), detail, scores, strange = np.split(
            scene.filtered(window, filters), [1, 3, 3 + len(template.filters)]
        )
        energy = np.einsum("kij,kij->ij", strange, strange)
        trust = np.minimum((_TAIL + len(strange)) / (_TAIL + energy), 1) * scene.analysed[window]
        return cls(template, window, scores, detail, np.float32(template.reference) - ground, trust)

    def on(self, scene: SceneModel, window: Window) -> "PixelEvidence":
        """The same on another window, without reading the cube again if this one holds that."""
        pairs = zip(window, self.window, strict=True)
        if any(new.start < old.start or new.stop > old.stop for new, old in pairs):
            return PixelEvidence.of(scene, self.template, window)
        maps = (
            moved(each, self.window, window)
            for each in (self.scores, self.detail, self.contrast, self.trust)
        )
        return PixelEvidence(self.template, window, *maps)

    @cached_property
    def _along(self) -> np.ndarray:
        warming = self.template.warming
        return warming / (np.linalg.norm(warming) + 1e-30)

    @cached_property
    def signal(self) -> np.ndarray:
        """Each pixel's one score, which is positive where the plume is the warmer."""
        return np.tensordot(self._along, self.scores, 1)

    def match(self, profile: np.ndarray, heat: np.ndarray) -> Match:
        values = _at(self.template.table, profile)
        signal, slope = values[:, 0] + values[:, 1] * (self.contrast + heat)
        signal *= profile
        residual = self.scores - signal
        log_odds, pull, information = (
            self.trust * np.einsum("kij,kij->ij", *pair)
            for pair in ((signal, residual + signal / 2), (slope, residual), (slope, slope))
        )
        contrast = np.abs(self.contrast + heat + self.template.contrast) + 0.01
        # As a gas saturates, it takes ever more of it to make up for an error in the contrast.
        reach = np.einsum("kij,kij->ij", signal, slope) * self.trust / (information + 1e-30)
        error = np.hypot(self.template.contrast_error, _HEAT_ERROR * heat)
        unsure = (np.maximum(reach, profile) * error / contrast) ** 2
        freedom = (_GUSTS * profile) ** 2 + unsure
        looseness = 1 + freedom * information
        log_odds += (freedom * pull**2 / looseness - np.log(looseness)) / 2
        # A pixel tells its amount no better than its contrast is known.
        weight = 1 / (1 + unsure * information)
        return Match(
            log_odds, pull * weight, information * weight, np.tensordot(self._along, signal, 1)
        )

    def by_gas(self, profile: np.ndarray, heat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(gases, rows, cols) twice: each gas's own level whatever the others', and its inverse
        variance."""
        contrast = self.contrast + heat
        whole = _at(self.template.table[0], profile)
        residual = self.scores - profile * (whole[0] + whole[1] * contrast)
        parts = _at(np.moveaxis(self.template.by_gas, 0, -1), profile)
        slopes = np.moveaxis(parts[:, 0] + parts[:, 1] * contrast, (0, 1), (2, 3))
        gram = (slopes @ slopes.swapaxes(2, 3)).astype(float)
        inverse = np.linalg.inv(gram + 1e-4 * np.eye(len(parts)))
        steps = inverse @ (slopes @ np.moveaxis(residual, 0, -1)[..., None])
        levels = profile + np.moveaxis(steps[..., 0], -1, 0)
        information = self.trust / np.moveaxis(inverse.diagonal(axis1=2, axis2=3), -1, 0)
        return levels.astype(np.float32), information.astype(np.float32)


def _at(table: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """From (..., LEVELS) to (..., rows, cols)."""
    place = np.log(np.maximum(levels, LEVELS[0]) / LEVELS[0]) / np.log(LEVELS[1] / LEVELS[0])
    below = np.minimum(place.astype(np.intp), len(LEVELS) - 2)
    beyond = (place - below).astype(np.float32)
    return table.take(below, -1) + beyond * np.diff(table).take(below, -1)
