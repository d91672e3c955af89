"""Each pixel's evidence for a plume of known make-up, at any amount.

A pixel's signal is absorbed(amount) × (source − its own ground). A few spectra span the absorbed
shares of all amounts, so a few numbers per pixel stand in for the cube from then on.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plumelab.background.clutter import GroundModes
from plumelab.evidence.beer_fit import Fit
from plumelab.methods.auto.scene import Scene
from plumelab.scene.layers import Window

LEVELS = np.append(0, np.geomspace(0.02, 30, 40))  # multiples of the fitted amounts
_MOST_SPECTRA = 3
_GOOD_ENOUGH = 0.02  # relative error of the span


@dataclass(frozen=True, eq=False)
class Template:
    """At `LEVELS[i]` a plume adds `coordinates[i] @ spectra`, times the contrast if it has one."""

    spectra: np.ndarray  # (k, bands)
    coordinates: np.ndarray  # (levels, k)
    source: np.ndarray | None = None  # None for a signal that does not follow the ground
    ground: GroundModes | None = None

    @classmethod
    def fixed(cls, signal: np.ndarray) -> "Template":
        """For a spectrum that no mixture explains."""
        return cls(signal[None], LEVELS[:, None])

    @classmethod
    def of(cls, scene: Scene, fit: Fit) -> "Template":
        model = scene.model
        absorbed = model.absorbed(fit.gases, fit.amounts, LEVELS).astype(float)
        usual = absorbed[(LEVELS > 0.1) & (LEVELS < 3)]
        _, sizes, spectra = np.linalg.svd(
            usual / (np.linalg.norm(usual, axis=1)[:, None] + 1e-300), full_matrices=False
        )
        spectra = spectra[: max(1, (sizes[:_MOST_SPECTRA] > _GOOD_ENOUGH * sizes[0]).sum())]
        ground = scene.ground_beneath(possible_signals(scene, fit))
        return cls(spectra, absorbed @ spectra.T, model.source(fit.temperature), ground)


def possible_signals(scene: Scene, fit: Fit) -> np.ndarray:
    """(k, bands): the ways a plume's signal varies, by amount, make-up and contrast, each of
    about the size to expect."""
    model = scene.model
    thin, nominal, thick = model.absorbed(fit.gases, fit.amounts, np.array([0.2, 1, 3]))
    alone = [
        model.absorbed((gas,), fit.amounts[[index]], np.ones(1))[0] / 2
        for index, gas in enumerate(fit.gases)
    ]
    signals = np.array([thin, nominal, thick / 2, *alone]) * (
        model.source(fit.temperature) - scene.clutter.mean
    )
    signals = np.vstack([signals, nominal * scene.clutter.main_variations])
    if scene.thermal:
        return np.vstack([signals, nominal * model.source_slope(fit.temperature) * 5])
    return signals


class Match(NamedTuple):
    """Maps, for one amount per pixel. s is the whitened signal and g its change with amount."""

    misfit: np.ndarray  # |pixel − s|²
    pull: np.ndarray  # g·(pixel − s)
    information: np.ndarray  # g·g
    strength: np.ndarray  # |s|²


@dataclass(frozen=True, eq=False)
class PixelEvidence:
    coordinates: np.ndarray
    energy: np.ndarray  # |whitened pixel|²
    sign: np.ndarray  # of the thermal contrast, relative to the source's against the mean ground
    products: np.ndarray  # (k, rows, cols): the pixel with each spectrum's whitened signal
    gram: np.ndarray  # (k, k, rows, cols): those signals with each other

    @classmethod
    def of(
        cls, scene: Scene, template: Template, window: Window, usual: np.ndarray
    ) -> "PixelEvidence":
        """`usual` is the plume's mean signal, which `sign` is taken against."""
        count = len(template.spectra)
        readers: np.ndarray
        if template.source is None or template.ground is None:
            # This may be ground, which must be outlined whole if its edge is to give it away.
            whitening = scene.pixel_whitening
            readers, contrasts = np.zeros((len(whitening), 0)), np.ones((1, len(whitening)))
        else:
            whitening = scene.outline_whitening
            readers, variations = template.ground
            contrasts = np.vstack([template.source - scene.clutter.mean, -variations])
        # A pixel's contrast is a blend of these few, so its signals need never be formed.
        signals = (template.spectra[:, None] * contrasts) @ whitening
        nominal = _at(template.coordinates, np.ones(1))[:, 0]
        along_usual = (nominal @ (signals @ (usual @ whitening))).astype(np.float32)
        signals = signals.reshape(-1, len(whitening))
        overlaps = (signals @ signals.T).reshape(count, len(contrasts), -1).swapaxes(1, 2)
        signals, readers, overlaps = (
            each.astype(np.float32) for each in (signals, readers, overlaps)
        )

        def reduce(pixels: np.ndarray) -> np.ndarray:
            whitened = pixels @ whitening
            blend = np.ones((len(contrasts), len(pixels)), np.float32)
            blend[1:] = readers.T @ pixels.T
            products = (signals @ whitened.T).reshape(count, *blend.shape)
            gram = (overlaps @ blend).reshape(count**2, *blend.shape)
            return np.vstack(
                [
                    np.vecdot(whitened, whitened),
                    along_usual @ blend,
                    np.einsum("kmn,mn->kn", products, blend),
                    np.einsum("kmn,mn->kn", gram, blend),
                ]
            )

        maps = scene.maps(window, reduce)
        gram = maps[2 + count :].reshape(count, count, *maps.shape[1:])
        return cls(template.coordinates, maps[0], np.sign(maps[1]), maps[2 : 2 + count], gram)

    def match(self, profile: np.ndarray) -> Match:
        signal = _at(self.coordinates, profile)
        slope = _at(np.gradient(self.coordinates, LEVELS, axis=0), profile)
        weighted = (self.gram * signal).sum(1)
        strength = (signal * weighted).sum(0)
        return Match(
            np.maximum(self.energy - 2 * (signal * self.products).sum(0) + strength, 0),
            (slope * (self.products - weighted)).sum(0),
            np.maximum((slope * (self.gram * slope).sum(1)).sum(0), 0),
            np.maximum(strength, 0),
        )


def _at(table: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.array([np.interp(levels, LEVELS, column) for column in table.T], np.float32)
