"""Simulated satellite scenes with smoke, cloud and true labels, for trying and testing."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, make_folder
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.rasters import Raster
from plumelab.model.cube import Georeference
from plumelab.smoke.stored import write_map

# Reflectances at 0.47, 0.55, 0.65, 0.86 and 2.2 µm.
_WAVELENGTHS = (0.47, 0.55, 0.65, 0.86, 2.2)
_FOREST = (0.10, 0.22, 0.12, 0.45, 0.10)
_SOIL = (0.26, 0.36, 0.44, 0.42, 0.40)
_WATER = (0.20, 0.14, 0.08, 0.04, 0.02)
_CLOUD = (0.85, 0.85, 0.85, 0.85, 0.55)
_SMOKE = (0.62, 0.56, 0.52, 0.45, 0.25)
_LABELLED_DEPTH = 0.2  # the optical depth from which a pixel counts as smoke


def fractal_noise(shape: tuple[int, int], slope: float, random: np.random.Generator) -> np.ndarray:
    """Unit-variance noise whose amplitude falls as frequency to the power `slope`."""
    rows, cols = shape
    frequency = np.hypot(np.fft.fftfreq(rows)[:, None], np.fft.rfftfreq(cols)) * max(shape)
    spectrum = np.fft.rfft2(random.standard_normal(shape, np.float32)) / (3 + frequency) ** slope
    field = np.fft.irfft2(spectrum, shape).astype(np.float32)
    return (field - field.mean()) / (field.std() or 1)


def _smoke_depth(shape: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """Optical depth of a few plumes that widen and thin downwind."""
    y, x = np.indices(shape, np.float32) / max(shape) + 0.02 * np.array(
        [fractal_noise(shape, 2.4, random), fractal_noise(shape, 2.4, random)]
    )
    wind, depth = random.uniform(0, 2 * np.pi), np.zeros(shape, np.float32)
    cos, sin = float(np.cos(wind)), float(np.sin(wind))
    for _ in range(random.integers(1, 4)):
        row, col = random.uniform(0.25, 0.75, 2) * shape / max(shape) - 0.2 * np.array([sin, cos])
        along, across = (x - col) * cos + (y - row) * sin, (y - row) * cos - (x - col) * sin
        width = 0.012 + 0.2 * np.maximum(along, 0)
        fading = np.exp(-np.maximum(along / 0.45, -along / 0.01))
        depth += random.uniform(0.7, 1.3) * fading * np.exp(-0.5 * (across / width) ** 2)
    return depth * np.exp(0.2 * fractal_noise(shape, 1.6, random))


def simulate_image(
    rows: int = 200, cols: int = 200, bands: int = 3, *, noise: float = 0.06, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """float32 reflectance (rows, cols, bands) and uint8 labels.

    Three bands are red, green and blue; any other number spans 0.47 to 2.2 µm.
    """
    if min(rows, cols, bands) < 1 or rows * cols * bands > 2**28:
        raise PlumelabError(f"Cannot simulate {rows} × {cols} pixels of {bands} bands.")
    random, shape = np.random.default_rng(seed), (rows, cols)
    soil, water, cloud = (
        (1 + np.tanh(sharpness * (fractal_noise(shape, slope, random) - level))) / 2
        for slope, level, sharpness in ((1.2, 0.2, 0.8), (2.2, 1.6, 8), (1.7, 1.7, 2))
    )
    depth = _smoke_depth(shape, random)
    cover = np.ones((*shape, 1), np.float32)
    for layer in (soil, water, 1 - np.exp(-depth), cloud):
        cover = np.dstack([cover * (1 - layer[..., None]), layer])
    wavelengths = _WAVELENGTHS[2::-1] if bands == 3 else np.geomspace(0.47, 2.2, bands)
    spectra = [
        np.interp(wavelengths, _WAVELENGTHS, s) for s in (_FOREST, _SOIL, _WATER, _SMOKE, _CLOUD)
    ]
    image = cover @ (np.array(spectra) * random.uniform(0.85, 1.15)).astype(np.float32)
    for line in image:
        line += noise * random.standard_normal(line.shape, np.float32)
    return image, ((depth > _LABELLED_DEPTH) & (cloud < 0.5)).astype(np.uint8)


def write_example(
    folder: StrPath,
    count: int = 8,
    size: int = 256,
    *,
    seed: int = 0,
    overwrite: bool = False,
    monitor: Monitor = SILENT,
) -> tuple[Path, Path]:
    """Write RGB GeoTIFFs to `folder`/images and their masks to `folder`/masks."""
    if not (1 <= count <= 10_000 and 8 <= size <= 4096 and seed >= 0):
        raise PlumelabError(
            "An example has 1 to 10,000 images, 8 to 4,096 pixels a side, and a seed of 0 or more."
        )
    images, masks = (make_folder(Path(folder, name)) for name in ("images", "masks"))
    for index, own_seed in enumerate(np.random.default_rng(seed).integers(2**31, size=count)):
        monitor.step("Simulating images", index / count)
        image, labels = simulate_image(size, size, seed=int(own_seed))
        place = Georeference(
            (250, 0, 300_000 + 250 * size * index, 0, -250, 5_560_000), "EPSG:32611"
        )
        name = f"simulated-{index + 1:02}.tif"
        like = replace(Raster.from_array(labels, (), place), synthetic=True)
        counts = np.clip(image * 254, 0, 254).round().astype(np.uint8)
        write_map(images / name, counts, ("red", "green", "blue"), like, overwrite=overwrite)
        write_map(masks / name, labels, ("smoke",), like, overwrite=overwrite)
    return images, masks
