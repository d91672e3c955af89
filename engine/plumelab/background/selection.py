"""Explaining whitened spectra by a few of many directions, of either sign."""

import numpy as np

_MOST_CHOSEN = 4


def unit_directions(signatures: np.ndarray, whitening: np.ndarray | None = None) -> np.ndarray:
    """(k, bands) spectra, whitened and scaled to unit length, as float32 (bands, k)."""
    directions = (signatures if whitening is None else signatures @ whitening).T
    return (directions / (np.linalg.norm(directions, axis=0) + 1e-30)).astype(np.float32)


def forward_selection(pixels: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's best few directions, in turn, and the squared length that each explains."""
    products, (bands, count) = pixels @ directions, directions.shape
    lengths, each = np.ones_like(products), np.arange(len(pixels))
    # Few pixels need only a few rows of this, and a large library makes it costly.
    gram = directions.T @ directions if _MOST_CHOSEN * len(pixels) > count else None
    chosen, gains = [], []
    basis: list[np.ndarray] = []
    for _ in range(max(1, min(_MOST_CHOSEN, count, bands // 4))):
        gain = np.where(lengths > 1e-4, products**2 / np.maximum(lengths, 1e-4), 0)
        best = gain.argmax(1)
        norm = np.sqrt(np.maximum(lengths[each, best], 1e-4))[:, None]
        overlap = directions.T[best] @ directions if gram is None else gram[best]
        overlap = (overlap - sum(old * old[each, best][:, None] for old in basis)) / norm
        products = products - overlap * (products[each, best][:, None] / norm)
        lengths = lengths - overlap**2
        chosen.append(best)
        gains.append(gain[each, best])
        basis.append(overlap)
    return np.transpose(chosen), np.transpose(gains)


def net_evidence(gains: np.ndarray, choices: int) -> np.ndarray:
    """The log odds of each pixel's first one, two, … directions against none.

    Each pays for having been picked among `choices`, with its sign, and for its fitted size.
    """
    return np.cumsum(gains - np.log(np.maximum(gains, 25) * (2 * choices) ** 2), 1) / 2
