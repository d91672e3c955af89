"""Per-chemical maps as (rows, cols, layers) HDF5 datasets, in which empty chunks take no room."""

import h5py
import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.model.layers import Layers

_CHUNK = 256
_MOST_VALUES = 2**29  # in the chunks that hold anything


def write_layers(group: h5py.Group, name: str, layers: Layers) -> None:
    rows, cols, count = layers.shape
    dataset = group.create_dataset(
        name,
        layers.shape,
        layers.dtype,
        chunks=(min(rows, _CHUNK), min(cols, _CHUNK), 1) if count else None,
        # Probabilities hardly compress, and trying would take longer than most runs.
        compression="gzip" if count and np.dtype(layers.dtype).kind != "f" else None,
    )
    for index, patches in layers.patches.items():
        plane = layers.plane(index)
        for window, _ in patches:
            dataset[(*window, slice(index, index + 1))] = plane[window][..., None]


def read_layers(dataset: h5py.Dataset) -> Layers:
    """Read any 3-D dataset, however it is chunked."""
    layers = Layers(dataset.shape, dataset.dtype)
    if dataset.chunks and not dataset.fillvalue:
        origins: list[tuple[int, ...]] = []
        dataset.id.chunk_iter(lambda chunk: origins.append(chunk.chunk_offset))
        block = dataset.chunks
    else:
        block = (_CHUNK, *dataset.shape[1:])
        origins = [(row, 0, 0) for row in range(0, min(len(dataset), _MOST_VALUES), _CHUNK)]
    if len(origins) * np.prod(np.minimum(block, dataset.shape), dtype=float) > _MOST_VALUES:
        raise PlumelabError(f"{dataset.file.filename}: {dataset.name} is too large to load.")
    for row, col, first in origins:
        values = dataset[row : row + block[0], col : col + block[1], first : first + block[2]]
        for offset in np.flatnonzero(values.any((0, 1))):
            layers.add(first + int(offset), values[..., offset].copy(), (row, col))
    return layers
