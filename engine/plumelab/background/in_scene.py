"""The atmosphere, estimated from the scene's own radiance (after Young, Johnson and Hackwell).

Over black ground, radiance = transmittance × B(ground) + path radiance. So in each band a line
through the blackest pixels, against the Planck radiance at their temperature, has the
transmittance for its slope. Temperatures can only be read through the clearest band, which makes
every slope relative to that band's; the water-vapour continuum then gives the scale.
"""

import numpy as np

from plumelab.background.robust import column_medians
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.bands import Bands
from plumelab.physics.air import air_depth
from plumelab.physics.planck import brightness_temperature, planck

_MOST_PIXELS = 4000
_RUN = 50  # pixels that stay together when some are left out
_LAG = 2
_SKY_BIAS = 1.2  # K; ground 2% short of black reflects the sky's lines, as if the air were warmer
_FEWEST_PIXELS = 30
_ROOM_TEMPERATURE = 293.0  # K; for a scene that says nothing at all
_LEAST_SPREAD = 0.25  # K; less than this among the ground's temperatures gives no slope
_LEAST_TRANSMITTANCE = 0.01
_GUESS_ERROR = 8.0  # K
_CLEAR = 0.6  # of the clearest band's transmittance
_SKY_COLDER = 12.0  # K
_ALL_SKY = 0.9  # of the pixels
_SKY_KM = 5.0  # of air near the ground, that a slanting view of the sky passes through
_SKY_SHORTFALL = 25.0  # K, by which a band that is wholly clear would be colder than the air


def estimate_atmosphere(
    pixels: np.ndarray, bands: Bands, air_temperature: float | None = None
) -> Atmosphere:
    """From (n, bands) radiance in W/m²/sr/µm; pixels with missing values are passed over.

    A scene without a spread of temperatures gives a clear atmosphere, and `source` says so.
    """
    pixels = np.asarray(pixels)
    runs = np.arange(len(pixels)) // _RUN
    pixels = pixels[runs % max(1, len(pixels) // _MOST_PIXELS) == 0].astype(np.float32)
    positive = np.isfinite(pixels) & (pixels > 0)
    lit = positive.sum(0) > len(pixels) / 20
    pixels = pixels.compress(positive.compress(lit, axis=1).all(1), axis=0).compress(lit, axis=1)
    microns = bands.wavelength[lit]
    kelvin = brightness_temperature(microns.astype(np.float32), pixels)
    if not kelvin.size:
        return _clear(bands, air_temperature, _ROOM_TEMPERATURE)

    sky = _is_sky(kelvin, microns)
    if sky.mean() > _ALL_SKY:
        return _under_sky(bands, kelvin[sky], microns, air_temperature)
    pixels, kelvin = pixels[~sky], kelvin[~sky]
    lines = _black_body_lines(pixels, kelvin, microns.astype(np.float32))
    if lines is None:
        # The band that strays furthest towards cold is the likeliest to show the air itself.
        return _clear(bands, air_temperature, float(np.median(kelvin, 0).min()))
    slope, radiance, ground = lines
    air = air_temperature or _air_temperature(slope, radiance, ground, microns)
    relative = np.clip(slope / np.quantile(slope, 0.97), _LEAST_TRANSMITTANCE, 1)
    transmittance = np.interp(
        bands.wavelength, microns, relative * _clearest_transmittance(relative, microns)
    )
    path_radiance = (1 - transmittance) * planck(bands.wavelength, air)
    if not air_temperature:
        # An opaque band sees only the air near the sensor, which has a temperature of its own.
        own = (
            radiance
            + slope * (planck(microns, air) - planck(microns, ground))
            - planck(microns, air)
        )
        opaque = np.clip(2 - 2 * relative / _CLEAR, 0, 1)
        path_radiance += np.interp(bands.wavelength, microns, opaque * own)
    seen = ", which has sky in it" if sky.mean() > 1 - _ALL_SKY else ""
    return Atmosphere(transmittance, path_radiance, air, f"estimated from the scene{seen}")


def _is_sky(kelvin: np.ndarray, microns: np.ndarray) -> np.ndarray:
    """Clear sky is far colder through the window than in the bands of ozone and water vapour."""
    window, shorter = (microns > 10.2) & (microns < 12), microns < 9.9
    if not (window.any() and shorter.any()):
        return np.zeros(len(kelvin), bool)
    return kelvin[:, shorter].max(1) - column_medians(kelvin[:, window].T) > _SKY_COLDER


def _under_sky(
    bands: Bands, kelvin: np.ndarray, microns: np.ndarray, given: float | None
) -> Atmosphere:
    """With no ground in view, the air is at least as warm as the sky's warmest band.

    That band is the air's own temperature only if it is opaque.
    """
    warmest = float(column_medians(kelvin).max())
    passed = np.exp(-_SKY_KM * air_depth(1e4 / microns)).min()
    shortfall = 0.0 if given else _SKY_SHORTFALL * float(passed) ** 0.25
    source = "taken as clear: the view is of sky, and the range to any plume is unknown"
    count, error = len(bands), max(2 * shortfall, Atmosphere.air_error)
    return Atmosphere(np.ones(count), np.zeros(count), given or warmest + shortfall, source, error)


def _clear(bands: Bands, given: float | None, guess: float) -> Atmosphere:
    source = "taken as clear: the scene has too little spread of temperature to estimate it"
    error = Atmosphere.air_error if given else _GUESS_ERROR
    return Atmosphere(np.ones(len(bands)), np.zeros(len(bands)), given or guess, source, error)


def _black_body_lines(
    pixels: np.ndarray, kelvin: np.ndarray, microns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float] | None:
    """Each band's slope, and the line's radiance at the temperature that is returned third."""
    if len(pixels) < _FEWEST_PIXELS or len(microns) < 4:
        return None
    # The clearest bands are those that follow the ground's temperature most fully. Young takes
    # the hottest band, which is the most opaque one where the ground is colder than the air.
    scene = column_medians(kelvin.T)
    low, high = np.quantile(scene, [0.02, 0.95])
    ordinary = (low <= scene) & (scene <= high)
    pixels, kelvin, scene = pixels[ordinary], kelvin[ordinary], scene[ordinary]
    if scene.std() < _LEAST_SPREAD:
        return None
    response = (scene - scene.mean()) @ (kelvin - scene.mean()) / scene.var() / len(scene)
    scatter = (kelvin - np.outer(scene, response)).std(0)
    clearest = np.argsort(scatter / scene.std() - response)[: max(2, len(microns) // 10)]
    ground = kelvin[:, clearest].mean(1)
    black_body = planck(microns, ground[:, None])

    # Black ground shows one temperature in all the clearer bands, whereas minerals and gases of
    # either sign do not. Ranking within each range of temperature keeps the whole range.
    clearer = np.argsort(-response)[: len(microns) * 2 // 3]
    ranges = np.array_split(np.argsort(ground), 6)
    unevenness = (kelvin.take(clearer, axis=1) - ground[:, None]).std(1)
    for share in (0.4, 0.3, 0.25):
        kept = np.concatenate(
            [each[np.argsort(unevenness[each])[: 5 + int(share * len(each))]] for each in ranges]
        )
        source, seen = black_body[kept], pixels[kept]
        centre, radiance = source.mean(0), seen.mean(0)
        slope = ((source - centre) * (seen - radiance)).mean(0) / (source.var(0) + 1e-30)
        unevenness = ((pixels - radiance - slope * (black_body - centre)) / centre).std(1)
    temperature = float(ground[kept].mean())
    local = _slope_between_neighbours(pixels, black_body, ground, kept)
    slope = (slope if local is None else local).astype(float)
    if np.quantile(slope, 0.97) <= 0:
        return None
    return slope, radiance - slope * (centre - planck(microns, temperature)), temperature


def _slope_between_neighbours(
    pixels: np.ndarray, black_body: np.ndarray, ground: np.ndarray, blackest: np.ndarray
) -> np.ndarray | None:
    """Bare soil is both warmer and less black than crops, which bends a line through them all.

    Pixels near each other in the list are usually of one material. None if they differ too little.
    """
    first = np.intersect1d(blackest, blackest - _LAG)
    if len(first) < _FEWEST_PIXELS:
        return None
    steps = np.abs(ground[first + _LAG] - ground[first])
    first = first[steps <= np.quantile(steps, 0.9)]  # the largest cross from one field to another
    source, seen = (each[first + _LAG] - each[first] for each in (black_body, pixels))
    product, power = (source * seen).sum(0), np.square(source).sum(0) + 1e-30
    explained = product**2 / power / (np.square(seen).sum(0) + 1e-30)
    return product / power if np.median(explained) > 0.6 else None


def _air_temperature(
    slope: np.ndarray, radiance: np.ndarray, ground: float, microns: np.ndarray
) -> float:
    """The ground temperature at which the air's absorption lines would vanish from the spectrum.

    Differences between neighbouring bands keep those lines and drop the ground's emissivity.
    """
    candidates = ground + np.arange(-60, 40, 0.1)[:, None]
    # A line's radiance over a black body's is its slope, plus its intercept over the latter.
    intercept = radiance - slope * planck(microns, ground)
    steps = np.diff(slope + intercept / planck(microns, candidates))
    # The clearer bands see the whole path, and so more of the air that a plume is in.
    clear = np.minimum(slope[1:], slope[:-1]) > _CLEAR * np.quantile(slope, 0.97)
    steps = steps[:, clear] if clear.mean() > 0.5 else steps
    roughness = np.square(steps).sum(1) * planck(microns.mean(), candidates[:, 0]) ** 2
    best = int(np.argmin(roughness))
    lines_show = 0 < best < len(candidates) - 1 and np.abs(np.diff(slope)).max() > 0.01
    return float(candidates[best, 0]) - _SKY_BIAS if lines_show else ground


def _clearest_transmittance(relative: np.ndarray, microns: np.ndarray) -> float:
    """The clearest band's own transmittance, from how the window dims between 10 and 12.5 µm.

    That dimming is the water-vapour continuum, whose shape Roberts, Selby and Biberman give as
    1.25e-22 + 1.67e-19·exp(−7.87e-3·ν) at wavenumber ν.
    """
    window = (microns > 9.9) & (microns < 12.45)
    if window.sum() < 4 or np.ptp(microns[window]) < 1:
        return 1.0
    shape = 1.25 + 1670 * np.exp(-78.7 / microns[window])
    depth = -np.log(relative[window])
    between_lines = np.ones(len(shape), bool)
    for _ in range(2):
        line = np.polyfit(shape[between_lines], depth[between_lines], 1)
        excess = depth - np.polyval(line, shape)
        between_lines = excess <= np.quantile(excess, 0.6)
    return float(np.exp(np.clip(line[1], -0.7, 0)))
