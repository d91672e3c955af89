"""Where a plume comes from and where it goes, judged by its shape: it widens and thins downwind."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Point = tuple[float, float]

_FEWEST_PIXELS = 12
_LEAST_ELONGATION = 1.4  # length over width
_LEAST_TAPER = 0.25  # log of the ratio by which one end must be narrower and denser
_CLEAR_TAPER = 0.6
_END_SHARE = 0.35  # of the length: what is compared as one end
_DENSE = 0.7  # the quantile of the amounts above which a pixel may be the source
REACH = 20.0  # pixels from the dense tip within which the source is sought
_MEANDER = 0.3  # sideways, per distance
_LONGEST_GAP = 8.0  # pixels
_TIP = 2.0  # pixels: the optics spread a point source about this far


class Gas(NamedTuple):
    """A plume's pixels, as row + column × 1j, and how much gas each holds, in any unit."""

    places: np.ndarray
    amounts: np.ndarray

    @property
    def centre(self) -> complex:
        return complex(self.places @ self.amounts / self.amounts.sum())

    def along(self, origin: complex, direction: complex) -> np.ndarray:
        """Each pixel's distance downwind + its distance across × 1j."""
        return (self.places - origin) * np.conj(direction)


class Course(NamedTuple):
    source: Point | None
    heading: float | None  # degrees clockwise from the image's top
    note: str = ""


def direction_of(heading: float) -> complex:
    """One pixel along a heading, as row + column × 1j."""
    return complex(-np.exp(-1j * np.radians(heading)))


def heading_of(step: complex) -> float:
    return float(np.degrees(np.arctan2(step.imag, -step.real)) % 360)


def long_axis(gas: Gas) -> tuple[complex, float]:
    """Its direction, either way, and the plume's length over its width."""
    offsets = gas.places - gas.centre
    squares = np.average(offsets**2, weights=gas.amounts)
    spread = np.average(np.abs(offsets) ** 2, weights=gas.amounts) + 1 / 6  # a pixel's own
    ratio = np.sqrt((spread + abs(squares)) / (spread - abs(squares)))
    return complex(np.exp(0.5j * np.angle(squares))), float(ratio)


def find_source(
    gas: Gas,
    seen: np.ndarray,
    direction: complex | None = None,
    traces: Callable[[complex], np.ndarray] = lambda near: np.zeros(0),
) -> Course:
    """`seen` masks the image's analysed pixels. The wind's `direction` is found unless given.

    `traces` gives the places near a point, outside the plume, that show its gases.
    """
    # A patch without thermal contrast can seem to hold a great deal.
    gas = Gas(gas.places, np.minimum(gas.amounts, np.quantile(gas.amounts, 0.97)))
    taper = _CLEAR_TAPER
    if direction is None:
        if len(gas.places) < _FEWEST_PIXELS:
            return Course(None, None, "It is too small to show a source.")
        direction, elongation = long_axis(gas)
        if elongation < _LEAST_ELONGATION:
            return Course(None, None, "It is too round to show which way it travels.")
        if abs(taper := _taper(gas, direction)) < _LEAST_TAPER:
            return Course(None, None, "Its two ends are too alike to tell which is the source.")
        direction = direction if taper > 0 else -direction
    distances = gas.along(gas.centre, direction).real
    # Thin patches of ground may cling to an outline, so the search starts from dense gas.
    dense = gas.amounts >= np.quantile(gas.amounts, _DENSE)
    tip = dense & (distances <= distances[dense].min() + _TIP)
    source = Gas(gas.places[tip], gas.amounts[tip]).centre
    source = _upstream(gas, source, direction, traces(source))
    heading = heading_of(gas.centre - source)
    if not any(_is_seen(source - step * direction, seen) for step in (2, 3, 4)):
        return Course(None, heading, "It enters from outside the pixels that were analysed.")
    doubt = "It narrows only a little towards this end, so the source may be at the other."
    return Course((source.real, source.imag), heading, doubt * (abs(taper) < _CLEAR_TAPER))


def _taper(gas: Gas, direction: complex) -> float:
    """Positive if the plume widens and thins along `direction`."""
    places = gas.along(gas.centre, direction)
    low, high = np.quantile(places.real, [0.002, 0.998])
    reach = _END_SHARE * (high - low)
    widths, densities = [], []
    for end in (places.real <= low + reach, places.real >= high - reach):
        distances, amounts = places.real[end], gas.amounts[end]
        # Section by section, so that a bend or a gap is not taken for width.
        sections = np.rint(distances - distances.min()).astype(int)
        totals, squares = np.bincount(sections, amounts), np.bincount(sections, amounts**2)
        held = totals > 0
        widths.append(np.average(totals[held] ** 2 / squares[held], weights=totals[held]))
        densities.append(squares.sum() / totals.sum())
    # Density rests on a temperature, which is least certain at a hot source.
    return float(np.log(widths[1] / widths[0]) + 0.5 * np.log(densities[0] / densities[1]))


def _upstream(gas: Gas, tip: complex, direction: complex, traces: np.ndarray) -> complex:
    """Follow the plume's own line upwind from its dense `tip`, however little seems to be there.

    Hot gas emits at its source, shows nothing where it cools through the ground's temperature,
    and absorbs only from there on.
    """
    near = np.abs(gas.places - tip) < REACH
    step = Gas(gas.places[near], gas.amounts[near]).centre - tip
    direction = step / abs(step) if abs(step) > 1 else direction
    places = (np.concatenate([[tip], gas.places, traces]) - tip) * np.conj(direction)
    back = -places.real
    places = places[(back > -1) & (back < REACH) & (np.abs(places.imag) < _TIP + _MEANDER * back)]
    places = places[np.argsort(-places.real)]
    if (gaps := np.flatnonzero(-np.diff(places.real) > _LONGEST_GAP)).size:
        places = places[: gaps[0] + 1]
    end = places[places.real < places[-1].real + _TIP].mean()
    return complex(tip + (end - _TIP / 2) * direction)


def _is_seen(place: complex, seen: np.ndarray) -> bool:
    row, col = round(place.real), round(place.imag)
    return 0 <= row < seen.shape[0] and 0 <= col < seen.shape[1] and bool(seen[row, col])
