"""Explaining whitened spectra by a few of many directions, of either sign."""

import numpy as np

_MOST_CHOSEN, _MOST_BANDS = 4, 12
_FAINTEST_BAND = 9.0  # the squared length that even the last band must explain, to pay its way


def unit_directions(signatures: np.ndarray, whitening: np.ndarray | None = None) -> np.ndarray:
    """(k, bands) spectra, whitened and scaled to unit length, as float32 (bands, k)."""
    directions = (signatures if whitening is None else signatures @ whitening).T
    return (directions / (np.linalg.norm(directions, axis=0) + 1e-30)).astype(np.float32)


def forward_selection(
    pixels: np.ndarray, directions: np.ndarray, one_gas: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's best few directions, in turn, and the squared length that each explains.

    The bands of `one_gas` may be many, but each must add to the spectrum.
    """
    most = _MOST_BANDS if one_gas else _MOST_CHOSEN
    products, (bands, count) = pixels @ directions, directions.shape
    lengths, each = np.ones_like(products), np.arange(len(pixels))
    # Few pixels need only a few rows of this, and a large library makes it costly.
    gram = directions.T @ directions if most * len(pixels) > count else None
    steps = max(1, min(most, count, bands // 4))
    chosen, gains = (
        np.empty((steps, len(pixels)), int),
        np.empty((steps, len(pixels)), products.dtype),
    )
    basis = np.empty((steps - 1, *products.shape), products.dtype)
    for step in range(steps):
        gain = np.square(np.maximum(products, 0) if one_gas else products)
        gain /= lengths
        best = chosen[step] = gain.argmax(1)
        gains[step] = gain[each, best]
        if step == steps - 1 or (one_gas and gains[step].max() < _FAINTEST_BAND):
            break
        norm = np.sqrt(lengths[each, best])[:, None]
        overlap = directions.T[best] @ directions if gram is None else gram[best]
        if step:
            overlap -= np.einsum("knc,kn->nc", basis[:step], basis[:step, each, best])
        overlap = np.divide(overlap, norm, out=basis[step])
        products -= overlap * (products[each, best][:, None] / norm)
        lengths -= np.square(overlap)
        lengths[lengths < 1e-4] = np.inf  # nothing is left of these
    return chosen[: step + 1].T, gains[: step + 1].T


def net_evidence(gains: np.ndarray, choices: int, one_gas: bool = False) -> np.ndarray:
    """The log odds of each pixel's first one, two, … directions against none.

    Each pays for having been picked among `choices`, with its sign, and for its fitted size. The
    bands of `one_gas` share a sign and come in any order, and one band makes the next likely.
    """
    ways = choices / np.arange(1, gains.shape[1] + 1) / np.e if one_gas else 2 * choices
    return np.cumsum(gains - np.log(np.maximum(gains, 25) * ways**2), 1) / 2
