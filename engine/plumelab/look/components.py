"""Principal components, the minimum noise fraction, and classes, by Spectral Python."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
import spectral

from plumelab.background.survey import survey
from plumelab.core.errors import PlumelabError
from plumelab.core.threads import thread_map, use_threads
from plumelab.look.view import View, is_fill, pixelwise
from plumelab.model.cube import Cube, row_blocks

MOST_CLASSES = 20
_MOST_VALUES = 2**24  # a larger cube's statistics come from strips of half as many
_STRIP_ROWS = 4
_CLASS_COMPONENTS = 8


@use_threads(None)
def principal_components(cube: Cube, count: int = 20) -> View:
    """The leading components of the usable bands, by falling variance."""
    found = spectral.principal_components(_statistics(cube, with_noise=False)[0])
    variances, axes = np.real(found.eigenvalues), np.real(found.eigenvectors)
    shares = variances / (variances.sum() or 1)
    names = [f"PC {n}: {100 * share:.3g}% of the variance" for n, share in enumerate(shares, 1)]
    return _view(cube, found.mean, axes, names, count, "Component")


@use_threads(None)
def mnf(cube: Cube, count: int = 20) -> View:
    """The leading components by falling signal-to-noise ratio, in units of the noise.

    As in `spectral.noise_from_diffs`, noise is read from each pixel's lower right neighbour.
    """
    mean, axes, variances = _mnf(cube)
    names = [f"MNF {n}: eigenvalue {each:,.1f}" for n, each in enumerate(variances, 1)]
    return _view(cube, mean, axes, names, count, "Component (noise σ)")


@use_threads(None)
def class_map(cube: Cube, count: int = 6) -> View:
    """k-means on the leading MNF components. Classes run from 1, the darkest, to the brightest."""
    if not 2 <= count <= MOST_CLASSES:
        raise PlumelabError(f"A class map has from 2 to {MOST_CLASSES} classes, not {count}.")
    (mean, axes, variances), seen = _mnf(cube), survey(cube)
    # Halfway to equal weights: temperature would decide alone, or else noise would.
    axes = (axes / np.maximum(variances, 1) ** 0.25)[:, :_CLASS_COMPONENTS]
    level = seen.pixels.mean(1)
    sample = (seen.pixels - mean) @ axes
    start = sample[np.argsort(level)[((np.arange(count) + 0.5) / count * len(level)).astype(int)]]
    log = logging.getLogger("spectral")
    was, log.disabled = log.disabled, True  # it reports every iteration
    try:
        labels, centres = spectral.kmeans(sample[:, None], count, 20, start_clusters=start)
    finally:
        log.disabled = was
    order = sorted(np.unique(labels), key=lambda label: level[labels[:, 0] == label].mean())
    nearest = partial(_nearest, mean.astype("f4"), axes.astype("f4"), centres[order].astype("f4"))
    classes = tuple(str(n) for n in range(1, len(order) + 1))
    values = pixelwise(seen.good.tolist(), nearest)
    return View(cube, (f"{len(order)} classes by k-means",), "Class", values, classes)


def _mnf(cube: Cube) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, the (bands, components) transform, and each component's variance."""
    signal, noise = _statistics(cube, with_noise=True)
    spread = np.linalg.eigvalsh(noise.cov)
    if spread[0] <= 1e-14 * spread[-1]:
        raise PlumelabError(
            f"{cube.name} has too few pixels, or too little noise, for its noise to be measured."
        )
    found = spectral.mnf(signal, noise).napc
    return signal.mean, np.real(noise.sqrt_inv_cov @ found.eigenvectors), found.eigenvalues.real


def _statistics(cube: Cube, with_noise: bool) -> list[spectral.GaussianStats]:
    """Of the pixels and of the noise. Spectral Python's own would need the cube in memory."""
    seen = survey(cube)
    origin, size = seen.pixels.mean(0, dtype=float), len(seen.good)
    counts, sums, products = np.zeros(2), np.zeros((2, size)), np.zeros((2, size, size))

    def moments(rows: slice) -> list[tuple[int, np.ndarray, np.ndarray]]:
        # One more row, for the last one's neighbours.
        values = cube.read(slice(rows.start, rows.stop + 1)).take(seen.good, axis=2)
        valid, own = ~is_fill(values), rows.stop - rows.start
        values[~valid] = 0
        values = values - origin
        samples = [values[:own][valid[:own]]]
        if with_noise:
            pairs = valid[:-1, :-1] & valid[1:, 1:]
            samples.append((values[:-1, :-1] - values[1:, 1:])[pairs])
        return [(len(sample), sample.sum(0), sample.T @ sample) for sample in samples]

    for strip in thread_map(moments, _strips(cube)):
        for kind, (count, total, product) in enumerate(strip):
            counts[kind] += count
            sums[kind] += total
            products[kind] += product
    if counts[0] < 2:
        raise PlumelabError(f"{cube.name} has too few complete pixels to have components.")
    counts = np.maximum(counts, 2)
    means = sums / counts[:, None]
    signal, steps = (
        (product - count * np.outer(mean, mean)) / (count - 1)
        for count, mean, product in zip(counts, means, products, strict=True)
    )
    return [
        spectral.GaussianStats(origin + means[0], signal, int(counts[0])),
        spectral.GaussianStats(means[1], steps / 2, int(counts[1])),
    ]


def _strips(cube: Cube) -> Iterator[slice]:
    rows, cols, bands = cube.shape
    if rows * cols * bands <= _MOST_VALUES:
        return row_blocks(rows, cols * bands, 2**19)
    count = max(_MOST_VALUES // 2 // (_STRIP_ROWS * cols * bands), 2)
    starts = np.unique(np.linspace(0, max(rows - _STRIP_ROWS - 1, 0), count).astype(int))
    return (slice(start, min(start + _STRIP_ROWS, rows)) for start in starts.tolist())


def _view(
    cube: Cube, mean: np.ndarray, axes: np.ndarray, names: list[str], count: int, quantity: str
) -> View:
    if count < 1:
        raise PlumelabError("Choose at least one component.")
    axes = axes[:, :count]
    # An eigenvector's sign is arbitrary, and would flip the image as a plume is dragged.
    axes = axes * np.sign(np.take_along_axis(axes, np.abs(axes).argmax(0)[None], 0))
    project = partial(_projected, mean.astype("f4"), axes.astype("f4"))
    values = pixelwise(survey(cube).good.tolist(), project, axes.shape[1])
    return View(cube, tuple(names[:count]), quantity, values)


def _projected(mean: np.ndarray, axes: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    values = (spectra - mean) @ axes
    values[is_fill(spectra)] = np.nan
    return values


def _nearest(
    mean: np.ndarray, axes: np.ndarray, centres: np.ndarray, spectra: np.ndarray
) -> np.ndarray:
    points = _projected(mean, axes, spectra)
    distances = np.square(centres).sum(1) - 2 * points @ centres.T
    return np.where(np.isnan(points[:, 0]), np.nan, distances.argmin(1) + 1)
