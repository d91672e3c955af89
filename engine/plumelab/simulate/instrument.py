"""What a simulated sensor and its processing do to the light that reaches it."""

import numpy as np

from plumelab.model.bands import Bands
from plumelab.simulate.field_effects import Effect

BLUR = 0.6  # pixels, standard deviation
_KEYSTONE = 0.12  # pixels, at the ends of the range and the edges of the swath
_NOISE_CORRELATION = 0.4  # between neighbouring bands
_GAIN_SPREAD = 8e-4
_INTERPOLATED = (9.5, 9.8)  # µm, where ozone spoils a high flight's calibration
_POOR_SHARE = 0.05  # of the columns, at each edge
_HEADING = np.radians(12)  # of the flight, on the map


def noise_deviation(bands: Bands, noise: float) -> np.ndarray:
    """Each band's, given that at 10 µm."""
    return (noise * np.sqrt(bands.wavelength / 10) ** 3).astype(np.float32)


def recorded(
    random: np.random.Generator,
    radiance: np.ndarray,
    bands: Bands,
    noise: float,
    effects: frozenset[Effect],
) -> np.ndarray:
    """From the (rows, cols, bands) radiance at the aperture, which is overwritten."""
    _, cols, count = radiance.shape
    chip, edges = random.spawn(2)
    across = np.linspace(-1, 1, cols, dtype=np.float32)[:, None]
    if "blur" in effects:
        from scipy.ndimage import correlate1d, gaussian_filter

        radiance = gaussian_filter(radiance, BLUR, mode="nearest", axes=(0, 1))
        # Keystone: the magnification changes with wavelength.
        shift = _KEYSTONE * across * np.linspace(-1, 1, count, dtype=np.float32)
        radiance += shift * correlate1d(radiance, [-0.5, 0, 0.5], axis=1, mode="nearest")
    errors = random.standard_normal(radiance.shape, np.float32)
    if "detector" in effects:
        errors = errors @ _correlating(count, _NOISE_CORRELATION)
        radiance *= 1 + _GAIN_SPREAD * (
            chip.normal(size=(cols, count)) + chip.normal(size=(cols, 1))
        )
    if "poor_edges" in effects:
        poor = np.maximum(1 - (1 - np.abs(across)) / (2 * _POOR_SHARE), 0)
        ripple = edges.normal(size=(2, count)) @ _correlating(count, 0.9)
        radiance *= 1 + 0.01 * poor * np.where(across < 0, *ripple)
        errors *= 1 + 2 * poor
    radiance += errors * noise_deviation(bands, noise)
    if "interpolated_bands" in effects:
        first, stop = np.searchsorted(bands.wavelength, _INTERPOLATED)
        if 0 < first < stop < count:
            ends = [first - 1, stop]
            beyond = np.interp(bands.wavelength[first:stop], bands.wavelength[ends], (0, 1))
            radiance[..., first:stop] = radiance[..., ends] @ np.array([1 - beyond, beyond])
    return radiance


def _correlating(count: int, correlation: float) -> np.ndarray:
    """`white @ this` has unit variance, and this correlation between neighbours."""
    lag = np.abs(np.arange(count) - np.arange(count)[:, None])
    factor = np.linalg.cholesky(correlation**lag).T
    return np.where(factor > 1e-6, factor, 0).astype(np.float32)


def on_map(image: np.ndarray, fill: float, blend: bool = False) -> np.ndarray:
    """(rows, cols, layers) turned about its middle and straightened for the aircraft's roll."""
    rows, cols, _ = image.shape
    middle = complex(rows - 1, cols - 1) / 2
    place = (np.arange(rows)[:, None] + 1j * np.arange(cols) - middle) * np.exp(1j * _HEADING)
    place += middle + 1.2j * np.sin(place.real / 9)
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), constant_values=fill)

    def at(row: np.ndarray, col: np.ndarray) -> np.ndarray:
        return padded[row.astype(int).clip(-1, rows) + 1, col.astype(int).clip(-1, cols) + 1]

    if not blend:
        return at(place.real.round(), place.imag.round())
    (row, below), (col, beyond) = np.divmod(place.real, 1), np.divmod(place.imag, 1)
    blended = np.zeros_like(image)
    for down, share in enumerate((1 - below, below)):
        for right, part in enumerate((1 - beyond, beyond)):
            blended += at(row + down, col + right) * (share * part).astype(image.dtype)[..., None]
    return blended
