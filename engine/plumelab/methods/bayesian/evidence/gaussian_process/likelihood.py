"""Equation 4.10 with c, κ and ψ integrated out, for many pixels at once.

After whitening, a pixel's covariance is σ²(I + κK(ψ) + cP), where K is the whitened correlation
of 4.7 and P projects on the mixture's signatures. All pixels share the nodes of ψ. At each node,
K is diagonalised outside the signatures' span; inside it, what remains after conditioning on the
outside is a small matrix, diagonalised for each κ. Every term is then positive, so single
precision holds even for a pixel that is nearly all signal.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from plumelab.methods.bayesian.evidence.gaussian_process import kernels
from plumelab.methods.bayesian.evidence.gaussian_process.kappa import KappaNodes

SMOOTHNESS = 1.9  # β of 4.7
# Pixels taken together: few enough for the cache, and not a power of two, where rows collide.
_RUN = 1008


class PixelRuns:
    """Whitened pixels, (n, bands), arranged for `GaussianProcess`.

    They are scaled to unit length, which changes no Bayes factor, and sorted by length, because
    pixels of like strength need like ranges of c and κ.
    """

    def __init__(self, pixels: np.ndarray) -> None:
        lengths = np.sqrt(np.einsum("pb,pb->p", pixels, pixels))
        self.order = np.argsort(lengths, kind="stable")
        self.blank = lengths == 0
        lengths[self.blank] = 1
        self.runs = [
            np.ascontiguousarray((pixels[run] / lengths[run, None]).T, np.float32)
            for run in np.split(self.order, range(_RUN, len(pixels), _RUN))
        ]


class _Node(NamedTuple):
    rotation: np.ndarray  # (bands, bands): the span's axes first, then K's eigenvectors outside it
    precision: np.ndarray  # (κ, bands − gases): of each of those eigenvectors
    to_span: np.ndarray  # (κ, gases, bands): from rotated pixels to independent values in the span
    variance: np.ndarray  # (κ, gases): of those values, before c is added
    log_weight: np.ndarray  # (κ,): with the determinant outside the span


class GaussianProcess:
    """`signatures` is S, (bands, chemicals), and `whitening` the symmetric Σ^(−1/2).

    K is scaled to a mean diagonal of one. So κ has no unit, and for every mixture it is the
    nonlinear variance as a share of the background's. "No gas" has no process.
    """

    def __init__(self, signatures: np.ndarray, whitening: np.ndarray) -> None:
        self.whitened = whitening @ signatures
        self._whitening = whitening
        spans = np.ptp(signatures, axis=0)
        scaled = (signatures / np.where(spans > 0, spans, 1)).T
        self._distance = np.abs(2 * (scaled[:, :, None] - scaled[:, None, :])) ** SMOOTHNESS

    def log_bayes_factors(
        self,
        gases: Sequence[int],
        pixels: PixelRuns,
        kappa: KappaNodes,
        nodes: int,
        by_kappa: bool = False,
    ) -> np.ndarray:
        """For the mixture of `gases` against "no gas", from `nodes` nodes of ψ.

        Returns (1, pixels), or with `by_kappa` the (κ, pixels) terms of that sum.
        """
        size, bands, count = len(gases), len(self._whitening), len(kappa.values)
        shapes = [(count if by_kappa else 1, run.shape[1]) for run in pixels.runs]
        tops = [np.full(shape, -1e30, np.float32) for shape in shapes]
        totals = [np.zeros(shape, np.float32) for shape in shapes]
        work = np.empty((count + 1, _RUN), np.float32)
        for node in self._nodes(list(gases), kappa, nodes):
            for run, top, total in zip(pixels.runs, tops, totals, strict=True):
                rotated = node.rotation @ run
                residual = node.precision @ np.square(rotated[size:])
                kept = slice(None)
                if not by_kappa:
                    freedom = float(bands - size)
                    kept = slice(
                        *kernels.plausible_kappas(residual, node.log_weight, freedom, work)
                    )
                to_span = node.to_span[kept]
                along = to_span.reshape(-1, bands) @ rotated
                kernels.accumulate(
                    residual[kept],
                    along.reshape(len(to_span), size, run.shape[1]),
                    node.variance[kept],
                    node.log_weight[kept],
                    bands,
                    top,
                    total,
                    work,
                )
        values = np.empty((shapes[0][0], len(pixels.order)), np.float32)
        values[:, pixels.order] = np.hstack(tops) + np.log(np.hstack(totals))
        # A pixel exactly at the mean has no direction, and so favours no gas.
        values[:, pixels.blank] = -np.log(bands) * size
        return values

    def _nodes(self, gases: list[int], kappa: KappaNodes, count: int) -> Iterator[_Node]:
        size, kappas = len(gases), kappa.values[:, None, None]
        axes = np.linalg.qr(self.whitened[:, gases], "complete").Q.T
        to_axes, distance = axes @ self._whitening, self._distance[gases]
        for psi in _lattice(size, count):
            # The floor keeps subnormal numbers, which are slow, out of the products.
            exponent = np.maximum(np.tensordot(np.log(psi), distance, 1), -40)
            covariance = to_axes @ np.exp(exponent) @ to_axes.T
            covariance *= len(axes) / np.trace(covariance)
            spread, modes = np.linalg.eigh(covariance[size:, size:])
            precision = 1 / (1 + kappas * np.maximum(spread, 0))
            cross = covariance[:size, size:] @ modes
            regression = kappas * precision * cross
            remaining = kappas * (covariance[:size, :size] - regression @ cross.T)
            variance, turn = np.linalg.eigh(remaining)
            turn = turn.transpose(0, 2, 1)
            yield _Node(
                np.vstack([axes[:size], modes.T @ axes[size:]], dtype=np.float32),
                precision[:, 0].astype(np.float32),
                np.concatenate([turn, -turn @ regression], axis=2, dtype=np.float32),
                1 + np.maximum(variance, 0),
                kappa.log_weights - np.log(count) + np.log(precision[:, 0]).sum(1) / 2,
            )


@cache
def _lattice(gases: int, count: int) -> np.ndarray:
    """(count, gases) nodes for ψ uniform on the unit cube: a rank-one lattice, in which each axis
    in turn takes the stride that leaves the points most evenly spread."""
    strides = np.array([stride for stride in range(1, count + 1) if np.gcd(stride, count) == 1])
    columns = np.outer(strides, np.arange(count)) % count
    roughness = 1 + 3 * ((columns / count) ** 2 - columns / count + 1 / 6)
    chosen, product = [], np.ones(count)
    for axis in range(gases):
        best = int(np.argmin((roughness @ product).round(9)))
        chosen.append((columns[best] + axis * count // gases) % count)
        product *= roughness[best]
    return (np.transpose(chosen) + 0.5) / count
