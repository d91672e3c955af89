"""How visible a plume would be, and why, worked out before any method is run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from plumelab.background.atmosphere import resolve_atmosphere
from plumelab.background.survey import Survey, survey
from plumelab.core.errors import PlumelabError
from plumelab.core.wording import number
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.cube import Cube
from plumelab.model.library import Library
from plumelab.model.plume import Plume
from plumelab.model.signature import Signature
from plumelab.physics.beer import transmittance
from plumelab.physics.planck import brightness_temperature, planck
from plumelab.physics.response import band_average
from plumelab.simulate.embedded_source import PlumeLayer
from plumelab.simulate.embedding import plume_layers, without_plumes

_MOST_PIXELS = 400  # of a plume are looked at
_SEEN = 5.0  # the signal-to-noise ratio that stands out among a scene's many pixels
_FEWEST_KELVIN = 1.5
_MURKY = 0.35  # transmittance
_CLUTTER_LOSS = 6.0  # times; the ground costs most gases a factor of two or three


@dataclass(frozen=True, kw_only=True)
class Visibility:
    """Figures that cannot be worked out are NaN, and `reasons` says why.

    A signal-to-noise ratio is √(Δ'Σ⁻¹Δ) for the change Δ that the plume makes and the scene's
    covariance Σ: what a matched filter would score, in standard deviations.
    """

    verdict: str
    visible: bool = False
    reasons: tuple[str, ...] = ()  # why it is faint or invisible, and what would help
    pixels: int = 0
    temperature: float = np.nan  # the plume's, kelvin
    contrast: float = np.nan  # plume minus ground, where the gas absorbs; kelvin
    optical_depth: float = np.nan  # −ln(transmittance) of the darkest band at the densest point
    wavelength: float = np.nan  # of that band, µm
    signal_to_noise: float = np.nan  # of the median pixel
    peak_signal_to_noise: float = np.nan  # of the best pixel
    plume_signal_to_noise: float = np.nan  # of the plume's mean spectrum, at best

    @property
    def ground_temperature(self) -> float:
        """The median brightness temperature behind the plume, with the air's effect removed."""
        return self.temperature - self.contrast

    def describe(self) -> str:
        figures = (
            f": {self.pixels:,} pixels, optical depth {self.optical_depth:.2g}, contrast "
            f"{self.contrast:+.1f} K, signal-to-noise {self.signal_to_noise:.1f} per pixel"
        )
        return " ".join(
            [f"{self.verdict}{'' if np.isnan(self.contrast) else figures}.", *self.reasons]
        )


def assess(
    cube: Cube, library: Library, plume: Plume, atmosphere: Atmosphere | None = None
) -> Visibility:
    """Judge one plume by itself over the plume-free cube. It never raises for a bad plume."""
    cube = without_plumes(cube)
    try:
        atmosphere = atmosphere or resolve_atmosphere(cube)
        (plume,), (layer,) = plume_layers(cube, library, [plume], atmosphere)
        return _assess(cube, plume, layer, atmosphere)
    except PlumelabError as error:
        return Visibility(verdict="Cannot be embedded", reasons=(str(error),))


def _assess(cube: Cube, plume: Plume, layer: PlumeLayer, atmosphere: Atmosphere) -> Visibility:
    seen = survey(cube)
    microns, air = cube.bands.wavelength[seen.good], atmosphere[seen.good]
    pixels, kelvin = int(np.count_nonzero(layer.weights)), plume.temperature or np.nan
    ground, shares = _ground_behind(cube, layer, seen.good)
    absorbed = 1 - transmittance([layer.column], np.append(shares, 1)[:, None], seen.good)
    absorbed, densest = absorbed[:-1], absorbed[-1]
    if not (len(ground) and densest.max() > 1e-12):
        why = (
            "It lies wholly on missing pixels."
            if not len(ground)
            else "Its gases do not absorb in any of the bands used."
            if any(plume.chemicals.values())
            else "It holds no gas."
        )
        return Visibility(verdict="Invisible", reasons=(why,), pixels=pixels, temperature=kelvin)

    # Weighted towards the bands in which the gas absorbs and the air lets it be seen.
    emphasis = (densest * air.transmittance) ** 2
    leaving = (np.median(ground, 0) - air.path_radiance) / np.maximum(air.transmittance, 1e-6)
    apparent = brightness_temperature(microns, np.maximum(leaving, 1e-3))
    contrast = kelvin - np.average(apparent, weights=emphasis + 1e-300)
    physical = Visibility(
        verdict="Unknown",
        pixels=pixels,
        temperature=kelvin,
        contrast=float(contrast),
        optical_depth=float(-np.log(max(1 - densest.max(), 1e-20))),
        wavelength=float(microns[densest.argmax()]),
    )
    try:
        whitening = seen.background.whitening
    except PlumelabError as error:
        return replace(physical, reasons=(str(error),))

    change = absorbed * (layer.emission_at(shares, seen.good) - ground)
    ratios = np.linalg.norm(change @ whitening, axis=1)
    typical, peak = float(np.median(ratios)), float(ratios.max())
    together = max(_mean_signal_to_noise(seen, change, pixels), typical)
    passed = float(np.average(air.transmittance, weights=densest**2))
    noise = seen.noise[seen.good]
    without_clutter = np.median(np.linalg.norm(change / noise, axis=1)) if noise.all() else 0.0
    return replace(
        physical,
        verdict=_verdict(typical, peak, together),
        visible=max(peak, together) >= _SEEN,
        reasons=tuple(_reasons(physical, typical, passed, float(without_clutter))),
        signal_to_noise=typical,
        peak_signal_to_noise=peak,
        plume_signal_to_noise=together,
    )


def _reasons(
    plume: Visibility, ratio: float, passed: float, without_clutter: float
) -> Iterator[str]:
    """`ratio` is a typical pixel's signal-to-noise, and `passed` the air's transmittance."""
    thick = plume.optical_depth > 1
    if ratio >= _SEEN:
        if thick:
            yield "It is optically thick: linear methods may add gases that are not there."
        return
    if abs(plume.contrast) < _FEWEST_KELVIN:
        yield (
            f"It is within {abs(plume.contrast):.1f} K of the ground's temperature, so it emits "
            "about as much as it absorbs. Make it warmer or colder."
        )
    if passed < _MURKY:
        yield f"The air passes only {passed:.0%} of the light where its gases absorb."
    if without_clutter > _CLUTTER_LOSS * ratio:
        yield "Its spectrum resembles the way the ground itself varies."
    if thick:
        yield "It is already optically thick: more thermal contrast would help more than more gas."
    else:
        yield (
            f"It is thin: it absorbs {number(-100 * np.expm1(-plume.optical_depth), 2)}% at most. "
            f"About {number(_SEEN / max(ratio, 1e-12), 2)} times as much gas would show in most "
            "of its pixels."
        )


def _verdict(typical: float, peak: float, together: float) -> str:
    if typical >= _SEEN:
        return "Visible pixel by pixel"
    if peak >= _SEEN:
        return "Visible in its strongest pixels"
    return "Faint: visible only over many pixels" if together >= _SEEN else "Invisible"


def _ground_behind(
    cube: Cube, layer: PlumeLayer, good: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Valid spectra, (n, good bands), from all over the plume, and its share of gas in each."""
    step = int(np.sqrt(np.count_nonzero(layer.weights) / _MOST_PIXELS)) + 1
    # The grid passes through the densest pixel.
    first = np.array(np.unravel_index(layer.weights.argmax(), layer.weights.shape)) % step
    rows, cols = (
        slice(span.start + int(offset), span.stop, step)
        for span, offset in zip(layer.window, first, strict=True)
    )
    shares = layer.weights[first[0] :: step, first[1] :: step]
    spectra = cube.read(rows, cols)[shares > 0][:, good]
    valid = np.isfinite(spectra).all(1) & (spectra > 0).any(1)
    return spectra[valid], shares[shares > 0][valid]


def _mean_signal_to_noise(seen: Survey, change: np.ndarray, pixels: float) -> float:
    """Averaging divides the sensor's noise by the number of pixels, and leaves clutter as it is."""
    background = seen.background
    floor = background.variances[-1]
    variances = background.variances - floor + floor / pixels
    return float(np.sqrt(((change.mean(0) @ background.modes) ** 2 / variances).sum()))


def signal_to_noise_per_amount(
    cube: Cube, signature: Signature, contrast: float, atmosphere: Atmosphere | None = None
) -> float:
    """In one pixel, per ppm·m of a thin plume that is `contrast` kelvin from typical ground."""
    cube = without_plumes(cube)
    seen = survey(cube)
    air, bands = (atmosphere or resolve_atmosphere(cube))[seen.good], cube.bands[seen.good]
    ground = np.nanmedian(brightness_temperature(bands.wavelength, seen.background.mean))
    glow = planck(bands.wavelength, ground + contrast) - planck(bands.wavelength, ground)
    change = np.nan_to_num(band_average([signature], bands)[:, 0]) * air.transmittance * glow
    return float(np.linalg.norm(seen.background.whitening @ change))


def suggested_amount(cube: Cube, signature: Signature, depth: float = 0.2) -> float:
    """ppm·m, to two figures, that give this optical depth in the gas's strongest usable band."""
    cube = without_plumes(cube)
    peak = np.nan_to_num(band_average([signature], cube.bands[survey(cube).good])).max()
    return float(f"{depth / max(peak, 1e-6):.2g}")
