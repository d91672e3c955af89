"""Gas over much of the scene, which the background would learn as one more kind of ground."""

import numpy as np

from plumelab.background.candidates import Search
from plumelab.background.maps import blurred
from plumelab.background.moments import whitening_of
from plumelab.background.robust import thinned
from plumelab.background.selection import unit_directions
from plumelab.background.unknown_ground import USUAL_NOVELTY
from plumelab.physics.atmosphere import stock_atmosphere
from plumelab.physics.planck import brightness_temperature, planck

HIDDEN = 1.2  # times the variance that any ordinary ground has along a gas's signature
_MOST_GASES = 3
_CALIBRATION = 0.003  # a band's error, as a share of the radiance
_CLEAR_END = (0.02, 0.3)  # quantiles of the gas's map; the extreme may be another plume


def hidden_mixture(search: Search) -> tuple[float, np.ndarray]:
    """The mixture along which the background varies most, for how little solids and air would.

    Returns that ratio of variances, and the mixture's weight for each chemical.
    """
    clutter, pixels = search.clutter, search.cells.scale.pixels
    ordinary = whitening_of(
        _sensor_noise(search) + USUAL_NOVELTY * search.unknown_ground.covariance
    )
    lengths = np.linalg.norm(search.signatures @ ordinary, axis=1) + 1e-30
    expected = unit_directions(search.signatures, ordinary).T.astype(float)
    learned = search.signatures @ clutter.whitening(pixels) / lengths[:, None]
    count, ratio, gases = len(lengths), 0.0, np.zeros(0, int)
    weights = np.zeros(count)
    for size in range(1, min(_MOST_GASES, count) + 1):
        trials = np.column_stack([np.tile(gases, (count, 1)), np.arange(count)])
        wide, narrow = (each[trials] @ each[trials].swapaxes(1, 2) for each in (expected, learned))
        inverse = np.linalg.inv(np.linalg.cholesky(narrow * (1 + 1e-9 * np.eye(size))))
        ratios, axes = np.linalg.eigh(inverse @ wide @ inverse.swapaxes(1, 2))
        shares = (axes[:, None, :, -1] @ inverse)[:, 0]
        ratios = ratios[:, -1] * (np.abs(np.sign(shares).sum(1)) == size)
        best = int(ratios.argmax())
        if ratios[best] > 2 * ratio:
            ratio, weights = float(ratios[best]), np.zeros(count)
            np.add.at(weights, trials[best], np.abs(shares[best]) / lengths[trials[best]])
        gases = trials[best]
    return ratio, weights


def _sensor_noise(search: Search) -> np.ndarray:
    """A cell's noise without the ground's texture, which a wide plume stamps with its own bands.

    Texture fills a few modes and the sensor all of them.
    """
    noise = search.clutter.noise(search.cells.scale.pixels)
    alone = 1 / np.sqrt(np.linalg.inv(noise).diagonal())
    variances, modes = np.linalg.eigh(noise / np.outer(alone, alone))
    variances = np.minimum(variances, 2 * np.quantile(variances, 0.75))
    return (modes * variances) @ modes.T * np.outer(alone, alone)


def in_every_pixel(search: Search, source: np.ndarray) -> np.ndarray:
    """Per chemical, the score of its bands in the mean spectrum, for a gas of radiance `source`.

    Gas that lies evenly over the whole scene cannot be told from the air by the scene itself, so
    this asks what a model of the air and of nearly black ground leave unexplained.
    """
    # Only the warmer half counts, since a gas's glow against sky would cancel its absorption.
    spectra = search.cells.between.spectra[thinned(np.flatnonzero(search.cells.full), 2000)]
    brightness = spectra.mean(1)
    mean = spectra[brightness >= np.median(brightness)].mean(0, dtype=float)
    microns, contrast = search.bands.wavelength, source - mean
    depth = -np.log(np.maximum(stock_atmosphere(search.bands).transmittance, 0.05))
    lines = depth - np.minimum(np.roll(depth, 1), np.roll(depth, -1)).clip(max=depth)
    size = np.abs(contrast).max()
    rough = (size * (lines + depth / 4)) ** 2 / 4 + (_CALIBRATION * mean) ** 2
    kelvin = float(np.median(brightness_temperature(microns, np.maximum(mean, 1e-3))))
    black = planck(microns, kelvin)
    broad = np.array([black / 10, 20 * (planck(microns, kelvin + 1) - black), size * depth])
    surface = USUAL_NOVELTY * search.unknown_ground.surface
    whitening = whitening_of(np.diag(rough) + broad.T @ broad + surface)
    left = (mean - black) @ whitening
    # Where the model fits badly in most bands, as it does the sky, every score is as doubtful.
    left /= max(1, 1.5 * float(np.median(np.abs(left))))
    scores = left @ unit_directions(search.signatures, whitening)
    return scores * np.sign(search.signatures @ contrast)


def clear_end(
    search: Search, clean: np.ndarray, weights: np.ndarray, contrast: np.ndarray
) -> np.ndarray:
    """Those of the `clean` cells that hold least of a mixture."""
    cells, clutter, signal = search.cells, search.clutter, weights @ search.signatures
    covariance = _sensor_noise(search) + 10 * USUAL_NOVELTY * search.unknown_ground.covariance
    # The learned clutter holds the gas itself, but its largest part is warm against cold, or sky.
    covariance += np.outer(clutter.main_variations[0], clutter.main_variations[0])
    matched = np.linalg.solve(covariance, signal).astype(np.float32)
    total, count = blurred(np.array([cells.scale.means @ matched * clean, clean]), 2.0)
    level = total / (count + 1e-6)
    # Dark and bright cells each give their share, or the background might be all sky or all ground.
    ground = (1 - signal * signal.sum() / (signal @ signal)).astype(np.float32)  # blind to the gas
    brightness = cells.scale.means @ ground
    classes = np.digitize(brightness, np.quantile(brightness[clean], (1 / 3, 2 / 3)))
    ends = np.zeros((2, *clean.shape), bool)
    for own in (clean & (classes == each) for each in np.unique(classes[clean])):
        for end, oriented in zip(ends, (level, -level), strict=True):
            low, high = np.quantile(oriented[own], _CLEAR_END)
            end |= own & (low <= oriented) & (oriented <= high)
    # Whatever its temperature, a gas dims the ground's texture in its own bands. Where that does
    # not show, a plume so wide has the air's temperature.
    (lower, lower_error), (upper, upper_error) = (
        _texture(search, end, matched, ground) for end in ends
    )
    dimmer = (lower - upper) / (np.hypot(lower_error, upper_error) + 1e-30)
    # The greater the air's contrast, the less likely is a plume of the other sign.
    relative = signal @ contrast / (np.abs(signal) @ np.abs(clutter.mean) + 1e-30)
    return ends[0] if dimmer + np.copysign(max(3, 20 * abs(relative)), relative) > 0 else ends[1]


def _texture(
    search: Search, chosen: np.ndarray, matched: np.ndarray, ground: np.ndarray
) -> tuple[float, float]:
    """How a filter's score follows the `ground` filter's, pixel to pixel; and its error."""
    steps = search.cells.deviations[chosen.ravel()[search.cells.homes]]
    brightness, score = steps @ ground, steps @ matched
    power = float(brightness @ brightness) + 1e-30
    slope = float(brightness @ score) / power
    return slope, float(np.linalg.norm(brightness * (score - slope * brightness))) / power
