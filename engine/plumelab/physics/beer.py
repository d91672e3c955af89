"""Beer's law (equation 1.5) at the library's resolution, averaged over each band afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from plumelab.physics.response import Response
from plumelab.scene.bands import Bands
from plumelab.scene.cube import row_blocks
from plumelab.scene.signature import Signature

_FINEST_STEP, _COARSEST_STEP = 0.05, 0.25  # cm⁻¹; lines in air at 1 atm are wider than the first
_TABLE_STEP = 0.02  # in ln(1 + depth): interpolation is then right to 1e-4 at any thickness
_BAND_GROUP = 12


@dataclass(frozen=True, eq=False)
class FineGrid:
    """The wavenumbers under some bands. It pickles without its weights, which are large."""

    bands: Bands
    step: float

    @property
    def response(self) -> Response:
        return _response(self.bands.wavelength.tobytes(), self.bands.fwhm.tobytes(), self.step)[0]

    def transmittance(self, shares: np.ndarray, depth: np.ndarray, bands: np.ndarray) -> np.ndarray:
        """(n, bands) band means of exp(−shares @ depth), for (n, gases) and (gases, fine)."""
        response, reach = _response(
            self.bands.wavelength.tobytes(), self.bands.fwhm.tobytes(), self.step
        )
        passed = np.empty((len(shares), len(bands)))
        # A few bands at a time, over only the wavenumbers that they see.
        for start in range(0, len(bands), _BAND_GROUP):
            group = slice(start, start + _BAND_GROUP)
            seen = slice(reach[0, bands[group]].min(), reach[1, bands[group]].max())
            weights, exponent = response.weights[seen, bands[group]], -depth[:, seen]
            for block in row_blocks(len(shares), len(weights), 2**16):
                fine = np.maximum(shares[block] @ exponent, -50)
                passed[block, group] = np.exp(fine, out=fine) @ weights
        return passed


@lru_cache(maxsize=4)
def _response(wavelength: bytes, fwhm: bytes, step: float) -> tuple[Response, np.ndarray]:
    """The response, and the first and one-past-last fine point of each band."""
    response = Response.of(Bands(np.frombuffer(wavelength), np.frombuffer(fwhm)), step)
    seen = response.weights > 0
    return response, np.array([seen.argmax(0), len(seen) - seen[::-1].argmax(0)])


@lru_cache(maxsize=16)
def _shared_grid(bands: Bands, step: float) -> FineGrid:
    return FineGrid(Bands(bands.wavelength.astype(float), bands.fwhm.astype(float)), step)


def fine_grid(bands: Bands, signatures: Sequence[Signature]) -> FineGrid:
    """A grid as fine as the finest of the signatures."""
    finest = min(map(_spacing, signatures), default=_COARSEST_STEP)
    return _shared_grid(bands, min(max(round(finest, 3), _FINEST_STEP), _COARSEST_STEP))


@lru_cache(maxsize=64)
def _spacing(signature: Signature) -> float:
    return float(np.median(np.diff(signature.wavenumber)))


@lru_cache(maxsize=64)
def _absorption(grid: FineGrid, signature: Signature) -> np.ndarray:
    # A measured baseline dips below zero, which would amplify light in a thick plume.
    return np.maximum(grid.response.absorption([signature])[0], 0)


@dataclass(frozen=True, eq=False)
class GasColumn:
    """A mixture at its densest; any pixel of its plume holds some share of that."""

    grid: FineGrid
    depth: np.ndarray  # (fine,) optical depth

    def transmittance(self, share: np.ndarray, bands: np.ndarray) -> np.ndarray:
        """(n, bands), for (n,) shares between 0 and 1."""
        nodes, table = self._table
        below = np.minimum(np.searchsorted(nodes, share, "right"), len(nodes) - 1) - 1
        beyond = ((share - nodes[below]) / (nodes[below + 1] - nodes[below]))[:, None]
        wanted = table[:, bands]
        return wanted[below] * (1 - beyond) + wanted[below + 1] * beyond

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        span = np.log1p(max(self.depth.max(), 1e-9))
        nodes = np.expm1(np.linspace(0, span, int(span / _TABLE_STEP) + 8))
        nodes /= nodes[-1]
        every_band = np.arange(len(self.grid.bands))
        return nodes, self.grid.transmittance(nodes[:, None], self.depth[None], every_band)


@lru_cache(maxsize=64)
def gas_column(grid: FineGrid, amounts: tuple[tuple[Signature, float], ...]) -> GasColumn:
    """`amounts` pairs signatures with ppm·m. Cached, since moving a plume changes neither."""
    depth = np.zeros(len(grid.response.wavenumber))
    for signature, amount in amounts:
        depth += amount * _absorption(grid, signature)
    return GasColumn(grid, depth)
