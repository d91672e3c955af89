"""The Ising model on an image: checkerboard Gibbs sampling.

    P(s) ∝ exp(Σ h_i s_i + Σ J_ij s_i s_j),  s = ±1, four neighbours.

A pixel whose field h is NaN is absent: it has no state and no effect on its neighbours.

The kernels see the image padded to an odd width and flattened, so that the colours alternate all
along it, and then packed as (colour, sites), so that half a sweep is one contiguous loop. Their
indices are unsigned, which need no test for wrapping round, and they take no views of shared
arrays, for whose reference counts the threads would contend.
"""

from typing import Any, NamedTuple

import numpy as np

from plumelab.core.compiled import kernel, parallel_kernel, prange
from plumelab.core.compiled.scalar import exp32, f32, uniform32
from plumelab.core.threads import thread_count

i8, u64 = np.int8, np.uint64

_LANES = 64  # loops over a multiple of this have no slow remainder
_TURN = 8  # half-sweeps between synchronisations of the threads
_LEAST_ROWS, _LEAST_PIXELS = 24, 4000  # worth a thread of their own
_BATCH = 256  # sweeps between chances to interrupt
_KEY_STEP = u64(0x9E3779B97F4A7C15)


class Couplings(NamedTuple):
    """J of each edge, (rows, cols − 1) across and (rows − 1, cols) down, or one number for all."""

    across: np.ndarray | float
    down: np.ndarray | float

    def scaled(self, factor: float) -> "Couplings":
        return Couplings(self.across * factor, self.down * factor)

    def neighbour_sum(self, values: np.ndarray) -> np.ndarray:
        """Σ_j J_ij v_j at each pixel."""
        total = np.zeros_like(values)
        total[:, :-1] += self.across * values[:, 1:]
        total[:, 1:] += self.across * values[:, :-1]
        total[:-1] += self.down * values[1:]
        total[1:] += self.down * values[:-1]
        return total


class _Frame(NamedTuple):
    """Where an image lies among the sites. Those outside it are absent."""

    width: int
    first: int
    last: int

    @classmethod
    def of(cls, rows: int, cols: int) -> "_Frame":
        width = (cols + 1) | 1
        margin, sites = (size + -size % _LANES for size in (width // 2 + 1, rows * width // 2))
        return cls(width, margin, margin + sites)

    def packed(self, image: np.ndarray, fill: float) -> np.ndarray:
        packed = np.full((2, self.last + self.first), fill, image.dtype)
        _pack(np.ascontiguousarray(image), self, packed)
        return packed


@kernel
def _row_starts(frame: _Frame, row: Any) -> tuple[Any, Any, Any, Any]:
    """The colour and site of a row's first pixel, and of its second."""
    at = 2 * frame.first + np.int64(row) * frame.width
    return u64(at & 1), u64(at >> 1), u64(~at & 1), u64((at + 1) >> 1)


@kernel
def _pack(image: np.ndarray, frame: _Frame, packed: np.ndarray) -> None:
    pairs, one = u64(image.shape[1] // 2), u64(1)
    for row in range(len(image)):
        own, even, other, odd = _row_starts(frame, row)
        for pair in range(pairs):
            packed[own, even + pair] = image[row, pair + pair]
            packed[other, odd + pair] = image[row, pair + pair + one]
        if image.shape[1] & 1:
            packed[own, even + pairs] = image[row, -1]


@kernel
def _unpack(packed: np.ndarray, frame: _Frame, image: np.ndarray) -> None:
    pairs, one = u64(image.shape[1] // 2), u64(1)
    for row in range(len(image)):
        own, even, other, odd = _row_starts(frame, row)
        for pair in range(pairs):
            image[row, pair + pair] = packed[own, even + pair]
            image[row, pair + pair + one] = packed[other, odd + pair]
        if image.shape[1] & 1:
            image[row, -1] = packed[own, even + pairs]


@kernel
def _neighbours(site: Any, colour: Any, frame: _Frame) -> tuple[Any, Any, Any, Any]:
    """The sites of the other colour to the left, to the right, above and below."""
    right, half_row = site + colour, u64(frame.width // 2)
    return right - u64(1), right, right - u64(1) - half_row, right + half_row


@kernel
def _update(
    model: tuple[_Frame, np.ndarray, np.ndarray],
    spins: np.ndarray,
    origin: int | np.int64,
    first: int,
    last: int,
    colour: int,
    key: np.uint64,
    totals: np.ndarray,
    counting: bool,
    uniform: bool,
) -> None:
    """Redraw one colour from site `first` to `last`. `spins` begins at site `origin`.

    The model's weights are J to the right and J downwards of each site, or the one `uniform` J.
    """
    frame, field, weights = model
    own, other, start = u64(colour), u64(1 - colour), u64(origin)
    coupling = weights[0, 0, 0]
    for site in range(u64(first), u64(last)):
        left, right, up, down = _neighbours(site, own, frame)
        west, east = spins[other, left - start], spins[other, right - start]
        north, south = spins[other, up - start], spins[other, down - start]
        if uniform:
            neighbour_sum = coupling * f32(i8(west + east + north + south))
        else:
            neighbour_sum = (
                weights[0, other, left] * f32(west)
                + weights[0, own, site] * f32(east)
                + weights[1, other, up] * f32(north)
                + weights[1, own, site] * f32(south)
            )
        unary = field[own, site]
        inverse_probability = f32(1) + exp32(f32(-2) * (unary + neighbour_sum))
        if counting:
            totals[own, site] += f32(1) / inverse_probability
        spin = i8(1) if uniform32(key, site) * inverse_probability < f32(1) else i8(-1)
        spins[own, site - start] = i8(0) if np.isnan(unary) else spin


@kernel
def _sweep(
    model: tuple[_Frame, np.ndarray, np.ndarray],
    spins: np.ndarray,
    origin: int | np.int64,
    first: int,
    last: int,
    keys: np.ndarray,
    totals: np.ndarray,
    counting: bool | np.bool_,
) -> None:
    """Half a sweep per key, of the sites from `first` to `last` and of those they depend on.

    A draw depends only on its key and site, so a thread that repeats its neighbours' work at the
    border, a row less each time, gets the same answer without waiting for them.
    """
    frame, uniform = model[0], model[2].shape[2] == 1
    for index in range(len(keys)):
        border = _border(frame, len(keys) - 1 - index)
        bounds = max(first - border, frame.first), first, last, min(last + border, frame.last)
        for part in range(3):
            start, stop, colour, key = bounds[part], bounds[part + 1], index & 1, keys[index]
            # Constant flags give each case its own loop. A shared loop would check the arrays it
            # does not use for overlap too, and run unvectorised whenever one seemed to.
            if counting and part == 1 and uniform:
                _update(model, spins, origin, start, stop, colour, key, totals, True, True)
            elif counting and part == 1:
                _update(model, spins, origin, start, stop, colour, key, totals, True, False)
            elif uniform:
                _update(model, spins, origin, start, stop, colour, key, totals, False, True)
            else:
                _update(model, spins, origin, start, stop, colour, key, totals, False, False)


@kernel
def _border(frame: _Frame, half_sweeps: int) -> int:
    """How many sites away a spin has influence after so many half-sweeps."""
    return (half_sweeps * (frame.width // 2 + 1) + _LANES - 1) // _LANES * _LANES


@kernel
def _sweep_block(
    model: tuple[_Frame, np.ndarray, np.ndarray],
    spins: np.ndarray,
    turn: int,
    first: int,
    last: int,
    keys: np.ndarray,
    totals: np.ndarray,
    counting: bool,
) -> None:
    """One turn, in a private copy. The two versions in `spins` are read and written alternately."""
    reach = _border(model[0], _TURN) + model[0].first
    origin, end = max(first - reach, 0), min(last + reach, spins.shape[2])
    private, before, after = np.empty((2, end - origin), i8), turn & 1, ~turn & 1
    for colour in range(2):
        for site in range(u64(origin), u64(end)):
            private[colour, site - u64(origin)] = spins[before, colour, site]
    own_keys = keys[turn * _TURN : (turn + 1) * _TURN]
    _sweep(model, private, origin, first, last, own_keys, totals, counting)
    for colour in range(2):
        for site in range(u64(first), u64(last)):
            spins[after, colour, site] = private[colour, site - u64(origin)]


@parallel_kernel
def _sweep_blocks(
    frame: _Frame,
    field: np.ndarray,
    weights: np.ndarray,
    spins: np.ndarray,
    bounds: np.ndarray,
    keys: np.ndarray,
    totals: np.ndarray,
    counting: bool,
) -> int:
    """Returns which version in `spins` is the newer."""
    turns = (len(keys) + _TURN - 1) // _TURN
    for turn in range(turns):
        for block in prange(len(bounds) - 1):
            first, last = bounds[block], bounds[block + 1]
            _sweep_block((frame, field, weights), spins, turn, first, last, keys, totals, counting)
    return turns & 1


def _packed_couplings(couplings: Couplings, frame: _Frame, rows: int, cols: int) -> np.ndarray:
    across, down = couplings
    if np.ndim(across) == np.ndim(down) == 0 and across == down:
        return np.full((1, 1, 1), across, np.float32)
    sides = np.zeros((2, rows, cols), np.float32)
    sides[0, :, :-1], sides[1, :-1] = across, down
    return np.stack([frame.packed(side, 0) for side in sides])


class GridSampler:
    """One Gibbs chain, from `start` (true where high) or else from the sign of the field."""

    def __init__(
        self, field: np.ndarray, couplings: Couplings, start: np.ndarray | None = None
    ) -> None:
        self._shape = field.shape
        self._frame = frame = _Frame.of(*field.shape)
        self._field = frame.packed(field.astype(np.float32, copy=False), np.nan)
        self._weights = _packed_couplings(couplings, frame, *field.shape)
        high = field > 0 if start is None else start
        self._spins = np.stack([frame.packed((2 * high.astype(i8) - 1) * ~np.isnan(field), 0)] * 2)

    def advance(self, sweeps: int, random: np.random.Generator) -> None:
        self._run(sweeps, random, None)

    def marginals(self, sweeps: int, random: np.random.Generator) -> np.ndarray:
        """Advance, and give the mean conditional P(high), which is steadier than a count.

        NaN where absent.
        """
        totals = np.zeros_like(self._field)
        self._run(sweeps, random, totals)
        means = np.where(np.isnan(self._field), np.nan, np.minimum(totals / sweeps, 1))
        return self._unpacked(means)

    def state(self) -> np.ndarray:
        return self._unpacked(self._spins[0]) > 0

    def _unpacked(self, packed: np.ndarray) -> np.ndarray:
        _unpack(packed, self._frame, image := np.empty(self._shape, packed.dtype))
        return image

    def _run(self, sweeps: int, random: np.random.Generator, totals: np.ndarray | None) -> None:
        (rows, cols), (_, first, last) = self._shape, self._frame
        blocks = min(thread_count(), rows // _LEAST_ROWS, rows * cols // _LEAST_PIXELS)
        model, spins = (self._frame, self._field, self._weights), self._spins
        sums = (np.zeros((0, 0), np.float32), False) if totals is None else (totals, True)
        for done in range(0, sweeps, _BATCH):
            keys = random.integers(2**64, size=2 * min(_BATCH, sweeps - done), dtype=u64)
            if blocks < 2:
                _sweep(model, spins[0], 0, first, last, keys, *sums)
                continue
            bounds = first + np.arange(blocks + 1) * ((last - first) // _LANES) // blocks * _LANES
            if _sweep_blocks(*model, spins, bounds, keys, *sums):
                spins[0] = spins[1]


@kernel
def _redraw(
    frame: _Frame,
    absent: np.ndarray,
    weights: np.ndarray,
    log_odds: np.ndarray,
    high: np.ndarray,
    keys: np.ndarray,
) -> np.int32:
    field, spins = np.zeros(absent.shape, f32), np.zeros(absent.shape, i8)
    _pack(log_odds, frame, field)
    _pack(high, frame, spins)
    sites = range(u64(frame.first), u64(frame.last))
    for colour in range(2):
        for site in sites:
            gap = absent[colour, site]
            field[colour, site] = f32(np.nan) if gap else f32(0.5) * field[colour, site]
            spins[colour, site] = i8(0) if gap else i8(2 * spins[colour, site] - 1)
    model, no_totals = (frame, field, weights), np.empty((0, 0), f32)
    _sweep(model, spins, np.int64(0), frame.first, frame.last, keys, no_totals, np.bool_(False))
    # Every edge has one end of each colour.
    disagreements = np.int32(0)
    for site in sites:
        left, right, up, down = _neighbours(site, u64(0), frame)
        rival = i8(-1) if spins[0, site] > 0 else i8(1)
        count = (spins[1, left] == rival) + (spins[1, right] == rival)
        count += (spins[1, up] == rival) + (spins[1, down] == rival)
        disagreements = np.int32(disagreements + i8(count if spins[0, site] else 0))
    for colour in range(2):
        for site in sites:
            spins[colour, site] = spins[colour, site] > 0
    _unpack(spins, frame, high)
    return disagreements


class GridRedrawer:
    """Sweeps under one uniform J and a field that changes from call to call. It keeps no state,
    and works on the calling thread. Pixels are absent where `present` is false."""

    def __init__(self, present: np.ndarray, coupling: float) -> None:
        self._frame = _Frame.of(*present.shape)
        self._absent = self._frame.packed((~present).view(i8), 1)
        self._weights = np.full((1, 1, 1), coupling, np.float32)

    def redraw(self, log_odds: np.ndarray, high: np.ndarray, sweeps: int, key: np.uint64) -> int:
        """Redraw the boolean image `high` in place, given float32 `log_odds` (2h) and a random key.

        Returns how many pairs of neighbours then disagree.
        """
        keys = key + _KEY_STEP * np.arange(2 * sweeps, dtype=u64)
        return int(_redraw(self._frame, self._absent, self._weights, log_odds, high.view(i8), keys))
