"""From a scene to the picture of it that is on show. Only the pixels asked for are read."""

import math
from dataclasses import dataclass

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.model.cube import RADIANCE_UNIT, Cube, row_blocks
from plumelab.model.layers import Window
from plumelab.physics.planck import brightness_temperature
from plumelab.project.scene import Scene
from plumelab_app.gui.graphics.colouring import stretch, to_bytes
from plumelab_app.gui.graphics.drawings import Picture
from plumelab_app.gui.state.viewing import Look

Part = tuple[slice, slice]
_OVERVIEW_SIDE = 360  # pixels along the longer side of a large image's overview
_WHOLE_PIXELS = 2**18  # an image this small is read whole, once
_MOST_AVERAGED = 1024
_SHOULDER = 0.2  # µm either side of a band, in the long wave, at which its continuum is read
_MOST_MEAN_VALUES = 2**25


@dataclass(frozen=True, eq=False)
class Overview:
    """The whole image, coarsely if it is large. Details are drawn to the same scale."""

    cube: Cube
    plain: Cube
    look: Look
    picture: Picture
    mixing: tuple[np.ndarray, np.ndarray] | None  # false colour's offset and matrix
    problem: str  # why the plumes are missing from it, if they are
    empty: bool  # no pixel has a value


def overview(scene: Scene, look: Look) -> Overview:
    try:
        cube, problem = scene.cube(), ""
    except PlumelabError as error:
        cube, problem = scene.plain, str(error)
    rows, cols = scene.shape
    step = 1 if rows * cols <= _WHOLE_PIXELS else math.ceil(max(rows, cols) / _OVERVIEW_SIDE)
    values = _read(cube, scene.plain, look, (slice(0, rows, step), slice(0, cols, step)))
    empty = not np.isfinite(values).any()
    if values.ndim == 3:
        mixing = _decorrelation(values)
        picture = Picture(_false_colour(values, mixing), step=step)
        return Overview(cube, scene.plain, look, picture, mixing, problem, empty)
    if look.plumes == "difference":
        changed = np.abs(values[np.isfinite(values) & (values != 0)])
        reach = float(np.percentile(changed, 100 - look.stretch)) if changed.size else 1.0
        levels, colour_map = (-reach, reach), "RdBu_r"
    else:
        levels = stretch(values, look.stretch)
        colour_map = "inferno" if look.mode == "temperature" else "gray"
    picture = Picture(values, look.levels or levels, colour_map, _unit(cube, look), step=step)
    return Overview(cube, scene.plain, look, picture, None, problem, empty)


def detail(whole: Overview, part: Part, earlier: Picture | None = None) -> Picture:
    """`earlier` is another detail of the same overview. Rows that it holds are not read again."""
    (rows, cols), step = part, part[0].step

    def read(start: int, stop: int) -> np.ndarray:
        values = _read(whole.cube, whole.plain, whole.look, (slice(start, stop, step), cols))
        return values if whole.mixing is None else _false_colour(values, whole.mixing)

    pieces = []
    if earlier and earlier.step == step:
        (top, left), held = earlier.origin, earlier.values
        first, last = max(rows.start, top), min(rows.stop, top + len(held) * step)
        if first < last and left <= cols.start and cols.stop <= left + held.shape[1] * step:
            kept = held[(first - top) // step :, (cols.start - left) // step :]
            pieces = [
                *([read(rows.start, first)] if rows.start < first else []),
                kept[: len(range(first, last, step)), : len(range(cols.start, cols.stop, step))],
                *([read(last, rows.stop)] if last < rows.stop else []),
            ]
    values = np.concatenate(pieces) if pieces else read(rows.start, rows.stop)
    scale = whole.picture
    return Picture(
        values, scale.levels, scale.colour_map, origin=(rows.start, cols.start), step=step
    )


def mean_band_step(cube: Cube) -> int:
    """The mean of a large cube is taken over evenly spaced bands, to keep panning quick."""
    rows, cols, bands = cube.shape
    return 1 if rows * cols * bands <= _MOST_MEAN_VALUES else math.ceil(bands / 16)


def _unit(cube: Cube, look: Look) -> str:
    if look.mode == "temperature":
        return "Brightness temperature (K)"
    return f"Radiance ({RADIANCE_UNIT})" if cube.thermal else cube.stored_unit or "Value"


def _read(cube: Cube, plain: Cube, look: Look, part: Part) -> np.ndarray:
    if look.plumes == "difference":
        return _quantity(cube, look, part) - _quantity(plain, look, part)
    return _quantity(plain if look.plumes == "before" else cube, look, part)


def _quantity(cube: Cube, look: Look, part: Part) -> np.ndarray:
    def band(index: int) -> np.ndarray:
        # A copy, so that a memory map is paged in here and not when the picture is painted.
        values = np.array(cube.read(*part, slice(index, index + 1))[..., 0])
        values[np.isinf(values)] = np.nan
        return values

    if look.mode == "mean":
        return _mean(cube, part)
    if look.mode == "false-colour":
        return np.dstack([band(index) for index in look.colour_bands])
    if look.mode == "temperature":
        return brightness_temperature(cube.bands.wavelength[look.band], band(look.band))
    if look.mode == "depth":
        shoulders = [band(index) * weight for index, weight in _continuum(cube, look.band).items()]
        return band(look.band) - sum(shoulders)
    return band(look.band)


def _continuum(cube: Cube, index: int) -> dict[int, float]:
    """The good shoulder bands either side, and their weights in a linear continuum."""
    wavelength = cube.bands.wavelength
    others = np.setdiff1d(np.arange(len(wavelength)), [*cube.bad_bands, index])
    reach, weights = _SHOULDER * wavelength[index] / 10, {}
    for side, offset in ((others[others < index], -reach), (others[others > index], reach)):
        if side.size:
            nearest = int(side[np.abs(wavelength[side] - wavelength[index] - offset).argmin()])
            weights[nearest] = 1 / max(abs(wavelength[nearest] - wavelength[index]), 1e-9)
    return {band: float(weight / sum(weights.values())) for band, weight in weights.items()}


def _mean(cube: Cube, part: Part) -> np.ndarray:
    bands = slice(0, len(cube.bands), mean_band_step(cube))
    good = ~np.isin(np.arange(len(cube.bands))[bands], cube.bad_bands)
    rows, cols = (range(size)[span] for size, span in zip(cube.shape, part, strict=False))
    mean = np.empty((len(rows), len(cols)), np.float32)
    for block in row_blocks(len(rows), len(cols) * len(good), 2**21):
        some = rows[block]
        values = cube.read(slice(some.start, some.stop, some.step), part[1], bands)
        known = np.isfinite(values) & good
        with np.errstate(invalid="ignore", over="ignore"):
            mean[block] = values.sum(2, where=known) / known.sum(2)
    return mean


def _decorrelation(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offset and matrix of a decorrelation stretch, since thermal bands are so correlated that
    a plain composite is grey. The exponent stops short of whitening's −0.5, to limit noise."""
    pixels = values.reshape(-1, 3)[:: values.size // 60_000 | 1].astype(float)
    pixels = pixels[np.isfinite(pixels).all(1)]
    if len(pixels) < 2:
        return np.zeros(3), np.zeros((3, 3))
    scale = np.where(pixels.std(0) > 0, pixels.std(0), 1.0)
    power, axes = np.linalg.eigh(np.cov(pixels / scale, rowvar=False))
    matrix = (axes * np.maximum(power, 1e-4) ** -0.38) @ axes.T / scale[:, None]
    return pixels.mean(0), matrix / ((pixels @ matrix).std(0).mean() or 1.0)


def _false_colour(values: np.ndarray, mixing: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    colours = to_bytes((values - mixing[0]) @ mixing[1], (-2.5, 2.5))
    return np.dstack([colours, np.isfinite(values).all(2) * np.uint8(255)])


def mean_spectrum(cube: Cube, window: Window, inside: np.ndarray) -> np.ndarray:
    """Over the window's pixels that are `inside`, or an even sample of them if there are many."""
    step = int(np.sqrt(inside.size / _MOST_AVERAGED)) + 1
    step = step if inside[::step, ::step].any() else 1
    rows, cols = (slice(span.start, span.stop, step) for span in window)
    pixels = cube.read(rows, cols)[inside[::step, ::step]]
    known = np.isfinite(pixels)
    with np.errstate(invalid="ignore"):
        return pixels.sum(0, float, where=known) / known.sum(0)
