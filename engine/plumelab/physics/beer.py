"""Beer's law (equation 1.5) at the library's resolution, averaged over each band afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from plumelab.model.atmosphere import Atmosphere
from plumelab.model.bands import Bands
from plumelab.model.cube import row_blocks
from plumelab.model.signature import Signature
from plumelab.physics.atmosphere import ambient_amounts
from plumelab.physics.response import Response

_FINEST_STEP, _COARSEST_STEP = 0.05, 0.25  # cm⁻¹; lines in air at 1 atm are wider than the first
_TABLE_STEP = 0.02  # in ln(1 + depth): interpolation is then right to 1e-4 at any thickness
_BAND_GROUP = 12
_MOST_TABLE_VALUES = 2**21
_OPAQUE = 50.0  # optical depth; any more would only bring in subnormal numbers, which are slow

Amounts = tuple[tuple[Signature, float], ...]  # signatures, each with its ppm·m


@dataclass(frozen=True, eq=False)
class FineGrid:
    """The wavenumbers under some bands. It pickles without its weights, which are large."""

    bands: Bands
    step: float
    ambient: Amounts = ()  # gases in the air, whose lines leave less light for a plume to absorb

    @property
    def response(self) -> Response:
        response = Response.of(self.bands, self.step)
        return _through_air(response, self.ambient) if self.ambient else response

    def transmittance(self, shares: np.ndarray, depth: np.ndarray, bands: np.ndarray) -> np.ndarray:
        """(n, bands) band means of exp(−shares @ depth), for (n, gases) and (gases, fine)."""
        response = self.response
        reach = _reach(response)
        passed = np.empty((len(shares), len(bands)))
        # A few bands at a time, over only the wavenumbers that they see.
        for start in range(0, len(bands), _BAND_GROUP):
            group = slice(start, start + _BAND_GROUP)
            seen = slice(reach[0, bands[group]].min(), reach[1, bands[group]].max())
            weights, exponent = response.weights[seen, bands[group]], -depth[:, seen]
            for block in row_blocks(len(shares), len(weights), 2**16):
                fine = np.maximum(shares[block] @ exponent, -_OPAQUE)
                passed[block, group] = np.exp(fine, out=fine) @ weights
        return passed


@lru_cache(maxsize=4)
def _through_air(response: Response, ambient: Amounts) -> Response:
    passed = np.exp(-np.minimum(_depth(response, ambient), _OPAQUE))
    weights = response.weights * passed[:, None]
    return Response(response.wavenumber, weights / weights.sum(0))


@lru_cache(maxsize=4)
def _reach(response: Response) -> np.ndarray:
    """(2, bands): each band's first and one-past-last fine point."""
    seen = response.weights != 0
    return np.array([seen.argmax(0), len(seen) - seen[::-1].argmax(0)])


class BandAverage:
    """`curves @ response.weights` in single precision, without the weights that are zero.

    Other `weights` may be given, if they are zero in the same places.
    """

    def __init__(self, response: Response, weights: np.ndarray | None = None) -> None:
        weights = response.weights if weights is None else weights
        fine, self._bands = response.weights.shape
        groups = np.arange(-(-self._bands // _BAND_GROUP) * _BAND_GROUP).reshape(-1, _BAND_GROUP)
        groups = np.minimum(groups, self._bands - 1)
        starts, stops = _reach(response)[:, groups]
        length = (stops.max(1) - starts.min(1)).max()
        self._seen = np.minimum(starts.min(1), fine - length)[:, None] + np.arange(length)
        self._weights = weights[self._seen[..., None], groups[:, None]].astype(np.float32)

    def __call__(self, curves: np.ndarray) -> np.ndarray:
        """From (n, fine) to (n, bands)."""
        grouped = curves.take(self._seen, axis=1).swapaxes(0, 1) @ self._weights
        return grouped.swapaxes(0, 1).reshape(len(curves), -1)[:, : self._bands]


@lru_cache(maxsize=16)
def _shared_grid(bands: Bands, step: float, ambient: Amounts) -> FineGrid:
    copied = Bands.from_centres(bands.wavelength, bands.fwhm, bands.line_shape)
    return FineGrid(copied, step, ambient)


def fine_grid(
    bands: Bands, signatures: Sequence[Signature], air: Atmosphere | None = None
) -> FineGrid:
    """A grid as fine as the finest of the signatures, for those gases seen through `air`."""
    finest = min(map(_spacing, signatures), default=_COARSEST_STEP)
    distinct = list(dict.fromkeys(signatures))
    amounts = zip(distinct, ambient_amounts(distinct, bands, air).tolist(), strict=True)
    ambient = tuple((signature, amount) for signature, amount in amounts if amount > 0)
    return _shared_grid(bands, min(max(round(finest, 3), _FINEST_STEP), _COARSEST_STEP), ambient)


@lru_cache(maxsize=64)
def _spacing(signature: Signature) -> float:
    return float(np.median(np.diff(signature.wavenumber)))


def _depth(response: Response, amounts: Amounts) -> np.ndarray:
    depth = np.zeros(len(response.wavenumber))
    for signature, amount in amounts:
        # A measured baseline dips below zero, which would amplify light in a thick plume.
        depth += amount * np.maximum(response.absorption([signature])[0], 0)
    return depth


@dataclass(frozen=True, eq=False)
class GasColumn:
    """A mixture at its densest; any pixel of its plume holds some share of that."""

    grid: FineGrid
    depth: np.ndarray  # (fine,) optical depth

    @cached_property
    def nodes(self) -> np.ndarray:
        """Shares from 0 to 1, closer together where the strongest line is still growing."""
        span = np.log1p(max(self.depth.max(), 1e-9))
        nodes = np.expm1(np.linspace(0, span, int(span / _TABLE_STEP) + 8))
        return nodes / nodes[-1]

    @cached_property
    def table(self) -> np.ndarray:
        """(nodes, bands) transmittance."""
        every_band = np.arange(len(self.grid.bands))
        return self.grid.transmittance(self.nodes[:, None], self.depth[None], every_band)

    def locate(self, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The node below each of (n,) shares, and (n, 1) how far it lies towards the next."""
        nodes = self.nodes
        below = np.minimum(np.searchsorted(nodes, share, "right"), len(nodes) - 1) - 1
        return below, ((share - nodes[below]) / (nodes[below + 1] - nodes[below]))[:, None]


def transmittance(
    columns: Sequence[GasColumn], shares: np.ndarray, bands: np.ndarray
) -> np.ndarray:
    """(n, bands) through all the columns at once, given (n, columns) shares between 0 and 1.

    One or two columns are looked up in tables that outlast a drag. More are worked out in full.
    """
    if len(columns) == 1:
        return _between(columns[0].table[:, bands], *columns[0].locate(shares[:, 0]))
    if len(columns) == 2 and (pair := _pair_table(*columns)) is not None:
        (row, down), (col, across) = (each.locate(shares[:, at]) for at, each in enumerate(columns))
        table, width = pair[:, bands], len(columns[1].nodes)
        near, far = (_between(table, start * width + col, across) for start in (row, row + 1))
        return near * (1 - down) + far * down
    # Where uniform plumes cross, every pixel is alike.
    keys = np.ascontiguousarray(shares).view(f"V{shares[0].nbytes}")[:, 0]
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    depths = np.array([column.depth for column in columns])
    return columns[0].grid.transmittance(shares[first].astype(float), depths, bands)[which]


def _between(table: np.ndarray, below: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    return table[below] * (1 - beyond) + table[below + 1] * beyond


@lru_cache(maxsize=12)
def _pair_table(first: GasColumn, second: GasColumn) -> np.ndarray | None:
    """(first's nodes × second's nodes, bands); None if the columns are so thick that it is huge."""
    if len(first.nodes) * len(second.nodes) * len(first.grid.bands) > _MOST_TABLE_VALUES:
        return None
    response = first.grid.response
    one, other = (
        np.exp(-np.minimum(np.outer(each.nodes, each.depth), _OPAQUE)) for each in (first, second)
    )
    per_band = [
        (one[:, start:stop] * weights[start:stop]) @ other[:, start:stop].T
        for weights, start, stop in zip(response.weights.T, *_reach(response), strict=True)
    ]
    return np.stack(per_band, axis=-1).reshape(-1, len(per_band))


@lru_cache(maxsize=64)
def gas_column(grid: FineGrid, amounts: Amounts) -> GasColumn:
    """Cached, since moving a plume changes neither argument."""
    return GasColumn(grid, _depth(grid.response, amounts))
