"""Which frames are clear of gas at each place, judged from the frames themselves."""

import numpy as np
from scipy import ndimage, special

from plumelab.background.moments import whitening_of
from plumelab.core.errors import PlumelabError

_SMOOTHING = (0.7, 2.0)  # cells: a plume's core, and its faint breadth
_FALSE_CHANGE = 1e-3  # the chance that noise makes a cell seem to change
_GASSY = 4.5  # standard deviations above the clearest frame; noise alone spans about 3
_FRINGE = 5  # cells across: gas too thin to see lies beside gas that is seen
_USUAL_SIGN = 2.0  # log odds that a plume's signal has the sign that the air's would
_AGREEMENT = 2.0  # log odds that a frame which equals another is clear
_SURE_CONTRAST = 0.05  # of the radiance, or about 3 K: with less, that sign is in doubt
_ALIKE = 2.0  # cells, over which two frames are compared
_NEIGHBOURS = (3.0, 8.0)  # cells
_SHAKE = 0.1  # of the clutter: what alignment may leave at a sharp edge
_ROUNDING = 1e-5  # of the radiance
_UNKNOWN_GASES = 3
_TYPICAL = 0.8  # the share of the cells that a covariance is taken from


def clear_frames(cells: np.ndarray, signatures: np.ndarray, air: np.ndarray) -> np.ndarray:
    """A (frames, rows, cols) mask, with at least one frame for every cell.

    `cells` is (frames, rows, cols, bands), aligned, and NaN where missing. `signatures` is
    (bands, gases), and `air` the radiance of an opaque plume at the air's temperature.
    """
    seen = np.isfinite(cells[..., 0])
    count, valid = len(cells), seen.any(0)
    changes = np.nan_to_num(cells)
    mean = changes.sum(0) / np.maximum(seen.sum(0), 1, dtype=np.float32)[..., None]
    for change, own in zip(changes, seen, strict=True):
        change -= mean
        change -= np.median(change[own], axis=0) if own.any() else 0
        change[~own] = 0
    sample = changes[seen][:: int(seen.sum()) // 20_000 + 1]
    if np.abs(changes).max() <= _ROUNDING * np.abs(mean).max():
        raise PlumelabError("The frames are copies of one another. For one cube, use identify.")
    whitening = _typical_whitening(sample, signatures, _SHAKE**2 * np.cov(mean[valid].T))
    signatures = np.c_[signatures, _other_changes(sample, whitening)]
    scores = changes @ _filters(whitening, signatures)

    limit = special.chdtri(count - 1, _FALSE_CHANGE / signatures.shape[1]) * count / (count - 1)
    scales = []
    for width in _SMOOTHING:
        smooth = ndimage.gaussian_filter(scores, (0, width, width, 0), mode="constant")
        # The floor is for frames that have no noise between them.
        smooth /= 1.4826 * np.median(np.abs(smooth[seen][::7]), axis=0) + 1e-6
        energy = np.square(smooth).sum(0)
        gas = energy.argmax(-1)
        scales.append((_of_gas(smooth, gas), gas, energy.max(-1) > limit))

    # Gas may brighten or darken a place, so no one sign tells which frames are the clear ones.
    quiet = valid & ~scales[0][2]
    ground = mean[quiet if quiet.sum() > 4 * mean.shape[2] else valid]
    filters = _filters(_typical_whitening(ground, signatures), signatures)
    levels = ((mean - np.median(ground, axis=0)) * valid[..., None] + changes) @ filters
    in_bands = np.square(signatures)
    contrast = (air - mean) @ in_bands / (np.abs(np.median(ground, axis=0)) @ in_bands + 1e-30)
    burden, shown = np.zeros(seen.shape), []
    for width, (score, gas, changing) in zip(_SMOOTHING, scales, strict=True):
        level = _of_gas(ndimage.gaussian_filter(levels, (0, width, width, 0)), gas)
        as_air = np.tanh(_of_gas(contrast, gas) / _SURE_CONTRAST)
        burden += changing * _burden(score, level, as_air, seen)
        shown.append(score * changing)
    return _like_the_clearest(np.array(shown), burden, seen)


def _burden(
    scores: np.ndarray, levels: np.ndarray, as_air: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """(frames, rows, cols) evidence that each frame holds gas, on three counts.

    `scores` are its changes, in units of the noise, and `levels` its departures from ordinary
    ground, in units of the clutter. `as_air` is the sign, and the certainty, of the signal of a
    plume at the air's temperature.
    """
    strange = np.log1p(np.square(levels) / 2)
    # How far the other frames would have to hold less gas than none.
    less, nearest = np.zeros_like(scores), np.full_like(scores, np.inf)
    for frame, (score, own) in enumerate(zip(scores, seen, strict=True)):
        gaps = (scores - score) * own
        less += np.tanh(np.maximum(gaps * np.sign(as_air), 0) / _GASSY) / len(scores)
        apart = ndimage.gaussian_filter(np.square(gaps) / 2, (0, _ALIKE, _ALIKE))
        apart[frame] = np.inf
        np.minimum(nearest, apart, out=nearest, where=own)
    # Clear frames agree with each other, as turbulent gas does not.
    alone = 1 - 1 / np.maximum(nearest, 1)
    return strange + _USUAL_SIGN * np.abs(as_air) * less + _AGREEMENT * alone


def _like_the_clearest(scores: np.ndarray, burden: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """From (scales, frames, rows, cols) scores. The clearest frame is chosen over a plume's
    length, parts of which may be hot, or lie on ground that cannot show which way gas tends."""
    burden = np.sum([ndimage.gaussian_filter(burden, (0, each, each)) for each in _NEIGHBOURS], 0)
    clearest = np.where(seen, burden, np.inf).argmin(0)
    apart = np.abs(scores - np.take_along_axis(scores, clearest[None, None], 1)).max(0)
    apart = np.where(seen, ndimage.maximum_filter(apart, (1, _FRINGE, _FRINGE)), np.inf)
    return apart <= apart.min(0) + _GASSY


def _of_gas(maps: np.ndarray, gas: np.ndarray) -> np.ndarray:
    """From (..., rows, cols, gases), each place's own gas."""
    return maps[(..., *np.indices(gas.shape), gas)]


def _filters(whitening: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """(bands, gases) matched filters, of unit variance."""
    whitened = whitening.T @ signatures
    return (whitening @ (whitened / (np.linalg.norm(whitened, axis=0) + 1e-30))).astype(np.float32)


def _typical_whitening(
    spectra: np.ndarray, signatures: np.ndarray, allowance: np.ndarray | float = 0.0
) -> np.ndarray:
    """Without the spectra most like a gas, which would otherwise hide themselves."""
    kept = spectra
    for _ in range(3):
        covariance = np.cov(kept.T) + allowance
        ridge = (1e-9 + (len(kept) < 2 * len(covariance)) * 1e-4) * covariance.trace()
        whitening = whitening_of(covariance + (ridge + 1e-20) * np.eye(len(covariance)))
        centred = spectra - kept.mean(0)
        oddness = np.square(centred @ _filters(whitening, signatures)).max(1)
        oddness += np.square(centred @ whitening).mean(1)
        kept = spectra[oddness <= np.quantile(oddness, _TYPICAL)]
    return whitening


def _other_changes(changes: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """(bands, k): the main changes, as signatures for gases that the library lacks."""
    axes = np.linalg.eigh(np.cov((changes @ whitening).T))[1][:, -_UNKNOWN_GASES:]
    spectra = np.linalg.solve(whitening.T, axes)
    # Absorption stands above its baseline.
    return spectra * np.sign(((spectra - np.median(spectra, axis=0)) ** 3).sum(0))
