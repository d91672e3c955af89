"""From a scene to the picture of it that is on show. Only the pixels asked for are read."""

import functools
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

import plumelab
from plumelab.core.errors import PlumelabError
from plumelab.model.cube import Cube
from plumelab.model.layers import Window
from plumelab.project.scene import Scene
from plumelab_app.gui.graphics.colouring import colour_table, stretch, to_bytes
from plumelab_app.gui.graphics.drawings import Picture
from plumelab_app.gui.state.viewing import CHANNELS, IMAGE, THERMAL_MODES, ColourScale, Look

if TYPE_CHECKING:
    from plumelab.look.surface import Surface
    from plumelab.look.view import View

Part = tuple[slice, slice]
Mixing = tuple[np.ndarray, np.ndarray]  # an offset and a matrix that take three bands to ±_REACH
Value = TypeVar("Value")
_OVERVIEW_SIDE = 360  # pixels along the longer side of a large image's overview
_WHOLE_PIXELS = 2**18  # an image this small is read whole, once
_MOST_AVERAGED = 1024
_MOST_MEAN_VALUES = 2**25
_REACH = 2.5
_COLOURS = {"temperature": "inferno", "surface": "inferno", "emissivity": "viridis"}


@dataclass(frozen=True, eq=False)
class Overview:
    """The whole image, coarsely if it is large. Details are drawn to the same scale."""

    cube: Cube
    plain: Cube
    look: Look
    view: "View"  # the layers on show
    source: "View"  # with every component or band
    picture: Picture
    problem: str  # why the plumes are missing from it, if they are
    empty: bool  # no pixel has a value
    mixing: Mixing | None = None
    stretched: dict[str, Picture] = field(default_factory=dict)
    legend: tuple[tuple[str, str], ...] = ()


class Views:
    """Keeps what was last estimated and read, so that a slider repeats neither."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[Hashable, Any]] = {}

    def _keep(self, slot: str, key: Hashable, make: Callable[[], Value]) -> Value:
        held = self._held.get(slot)
        if held is None or held[0] != key:
            self._held[slot] = held = key, make()
        return held[1]

    def surface(self, scene: Scene) -> "Surface":
        from plumelab.look.surface import Surface

        air = air_of(scene)
        return self._keep("air", (scene.plain, air), lambda: Surface.of(scene.plain, *air))

    def of(self, scene: Scene, cube: Cube, look: Look) -> tuple["View", "View"]:
        """The layers on show, and all that there are."""

        def kept(key: Hashable, make: Callable[[], "View"]) -> "View":
            return self._keep("view", (cube, look.mode, key), lambda: make().remembering())

        if look.mode in THERMAL_MODES and not cube.thermal:
            raise PlumelabError("This view needs thermal radiance.")
        if look.one_component:
            fit = plumelab.look.mnf if look.mode == "mnf" else plumelab.look.principal_components
            source = kept(None, lambda: fit(cube))
            return source.layers(min(look.component, len(source.names) - 1)), source
        if look.mode in ("surface", "emissivity"):
            surface = self.surface(scene)
            view = kept(surface, lambda: surface.temperature_view(cube))
            if look.mode == "emissivity":
                every = surface.emissivity_view(view, range(len(cube.bands)))
                return surface.emissivity_view(view, [look.band]), every
        else:
            view = kept(look, lambda: _one_view(cube, look))
        return view, view


def air_of(scene: Scene) -> tuple[str, float | None]:
    return scene.project.settings.atmosphere, scene.project.settings.air_temperature


def _one_view(cube: Cube, look: Look) -> "View":
    if look.mode == "classes":
        return plumelab.look.class_map(cube, look.classes)
    if look.mode == "arithmetic":
        return plumelab.look.band_arithmetic(cube, look.formula)
    if look.mode == "mean":
        # A large cube's mean is over evenly spaced bands, to keep panning quick.
        large = math.prod(cube.shape) > _MOST_MEAN_VALUES
        return plumelab.look.band_mean(cube, math.ceil(len(cube.bands) / 16) if large else 1)
    if look.three_bands:
        return plumelab.look.bands(cube, *look.colour_bands)
    if look.mode == "temperature":
        return plumelab.look.brightness(cube, look.band)
    return (plumelab.look.band_depth if look.mode == "depth" else plumelab.look.bands)(
        cube, look.band
    )


@functools.cache
def _spare_the_window() -> None:
    """BLAS's threads spin on every core, that of the window's thread included."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")


def overview(scene: Scene, look: Look, scales: dict[str, ColourScale], views: Views) -> Overview:
    if look.mode != "band":
        _spare_the_window()
    try:
        cube, problem = scene.cube(), ""
    except PlumelabError as error:
        cube, problem = scene.plain, str(error)
    plain, (rows, cols), (view, source) = scene.plain, scene.shape, views.of(scene, cube, look)
    if look.plumes == "before":
        view, source = view.on(plain), source.on(plain)
    elif look.plumes == "difference":
        view, source = view.minus(plain), source.minus(plain)
    step = 1 if rows * cols <= _WHOLE_PIXELS else math.ceil(max(rows, cols) / _OVERVIEW_SIDE)
    values = view.read(slice(0, rows, step), slice(0, cols, step))
    picture = Picture(values[..., 0], label=view.quantity, step=step)
    whole = Overview(
        cube, plain, look, view, source, picture, problem, not np.isfinite(values).any()
    )
    if look.three_bands:
        return _in_colour(whole, values, scales)
    if view.classes:
        return _in_classes(whole)
    scale = scales[IMAGE]
    if look.plumes == "difference":
        changed = np.abs(values[np.isfinite(values) & (values != 0)])
        reach = float(np.percentile(changed, 100 - scale.clip)) if changed.size else 1.0
        levels, colours = scale.levels or (-reach, reach), "RdBu_r"
    else:
        levels, colours = (
            scale.levels or stretch(values, scale.clip),
            _COLOURS.get(look.mode, "gray"),
        )
    picture = replace(picture, levels=levels, colour_map=scale.colours or colours)
    colour_table(picture.colour_map)  # its import would stall the window's thread
    return replace(whole, picture=picture, stretched={IMAGE: picture})


def _in_colour(whole: Overview, values: np.ndarray, scales: dict[str, ColourScale]) -> Overview:
    channels = {}
    if whole.look.mode == "rgb":
        for name, plane in zip(CHANNELS, np.moveaxis(values, 2, 0), strict=True):
            levels = scales[name].levels or stretch(plane, scales[name].clip)
            channels[name] = Picture(plane, levels, label=whole.view.quantity)
        low, high = np.array([each.levels for each in channels.values()]).T
        mixing = (low + high) / 2, np.diag(2 * _REACH / (high - low))
    else:
        mixing = _decorrelation(values)
    picture = Picture(_composite(values, mixing), step=whole.picture.step)
    return replace(whole, picture=picture, mixing=mixing, stretched=channels)


def _in_classes(whole: Overview) -> Overview:
    count = 10 if len(whole.view.classes) <= 10 else 20
    picture = replace(whole.picture, levels=(0.5, count + 0.5), colour_map=f"tab{count}", label="")
    inks = colour_table(picture.colour_map)[to_bytes(np.arange(1, count + 1), picture.levels)]
    legend = zip(whole.view.classes, (f"#{ink[:3].tobytes().hex()}" for ink in inks), strict=False)
    return replace(whole, picture=picture, legend=tuple(legend))


def detail(whole: Overview, part: Part, earlier: Picture | None = None) -> Picture:
    """`earlier` is another detail of the same overview. Rows that it holds are not read again."""
    (rows, cols), step = part, part[0].step

    def read(start: int, stop: int) -> np.ndarray:
        values = whole.view.read(slice(start, stop, step), cols)
        return values[..., 0] if whole.mixing is None else _composite(values, whole.mixing)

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


def _decorrelation(values: np.ndarray) -> Mixing:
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


def _composite(values: np.ndarray, mixing: Mixing) -> np.ndarray:
    offset, matrix = (each.astype(np.float32) for each in mixing)
    colours = to_bytes((values - offset) @ matrix, (-_REACH, _REACH))
    return np.dstack([colours, np.isfinite(values @ np.ones(3, np.float32)) * np.uint8(255)])


def mean_spectrum(cube: Cube, window: Window, inside: np.ndarray) -> np.ndarray:
    """Over the window's pixels that are `inside`, or an even sample of them if there are many."""
    from plumelab.look.readings import statistics_in

    return statistics_in(cube, window, inside, _MOST_AVERAGED).mean
