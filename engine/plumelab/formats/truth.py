"""Truth files: /chemicals, /present, /column_density and /plume_id in HDF5."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import h5py
import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, check_output
from plumelab.formats.alignment import aligned
from plumelab.formats.hdf5 import open_hdf5, read_whole, text_of
from plumelab.formats.hdf5_output import create_hdf5
from plumelab.formats.layers import read_layers, write_layers
from plumelab.formats.masks import marked, open_mask, read_mask
from plumelab.formats.rasters import raster_files
from plumelab.formats.reading import check_shape, check_version
from plumelab.model.cube import Georeference
from plumelab.model.layers import Layers
from plumelab.model.synonyms import known_gas
from plumelab.model.truth import Truth

VERSION = 1


def read_truth(
    path: StrPath, shape: tuple[int, ...] | None = None, georeference: Georeference | None = None
) -> Truth:
    """Read a truth file, or masks.

    A mask's chemical is given as `NAME=FILE`, by its bands' names, or by the name of its file.
    A folder holds one mask for each chemical. Given the cube's `shape` and `georeference`, masks
    are put on its grid or refused.
    """
    name, _, mask = str(path).partition("=")
    if mask and not os.path.lexists(path):
        return read_truth_mask(mask, name, shape, georeference)
    if Path(path).is_dir():
        if not (files := raster_files(path)):
            raise PlumelabError(f"{path} holds no masks.")
        if shape is None:
            first = open_mask(files[0])
            shape, georeference = first.shape, first.georeference
        masks = [read_mask(each, shape, georeference) for each in files]
        return _from_masks([each.stem for each in files], np.dstack(masks))
    if Path(path).suffix.lower() not in (".h5", ".hdf5"):
        return read_truth_mask(path, None, shape, georeference)
    with open_hdf5(path, "a truth file") as file:
        check_version(int(file.attrs.get("truth_version", 0)), VERSION)
        return truth_in(file)


def read_truth_mask(
    path: StrPath,
    chemical: str | None = None,
    shape: tuple[int, ...] | None = None,
    georeference: Georeference | None = None,
) -> Truth:
    raster = aligned(open_mask(path), shape, georeference)
    names = raster.band_names
    if not chemical and names and (len(names) > 1 or known_gas(names[0])):
        return _from_masks(names, marked(raster))
    if not chemical and not known_gas(Path(path).stem):
        raise PlumelabError(
            f"The mask {path} does not say which chemical it marks. Give it as NAME={path}."
        )
    return _from_masks([chemical or Path(path).stem], marked(raster).max(2, keepdims=True))


def _from_masks(chemicals: Sequence[str], present: np.ndarray) -> Truth:
    return Truth(tuple(chemicals), Layers.from_dense(present), number_plumes(present.max(2)))


def truth_in(group: h5py.Group) -> Truth:
    """Call it inside `open_hdf5`. Either of /present and /column_density is enough."""
    maps = {name: group[name] for name in ("present", "column_density") if name in group}
    if "chemicals" not in group or not maps:
        raise ValueError(f"it has no /{'present' if 'chemicals' in group else 'chemicals'}")
    chemicals = tuple(map(text_of, read_whole(group["chemicals"]).ravel()))
    shape = next(iter(maps.values())).shape
    for name, dataset in maps.items():
        if dataset.shape != (*shape[:2], len(chemicals)) or dataset.dtype.kind not in "biuf":
            raise ValueError(
                f"/{name} has shape {dataset.shape}; it should hold numbers, "
                f"(rows, columns, {len(chemicals)} chemicals)"
            )
    check_shape((shape[0], shape[1], 1))
    layers = {name: read_layers(dataset) for name, dataset in maps.items()}
    present = _positive(next(iter(layers.values())))
    if "plume_id" in group:
        plume_id = read_whole(group["plume_id"])
        if plume_id.shape != shape[:2] or plume_id.dtype.kind not in "biuf":
            raise ValueError(
                f"/plume_id has shape {plume_id.shape}; it should be {shape[:2]} numbers"
            )
    else:
        plume_id = number_plumes(present.largest())
    return Truth(chemicals, present, plume_id, layers.get("column_density"))


def _positive(layers: Layers) -> Layers:
    present = Layers(layers.shape, bool)
    for index, patches in layers.patches.items():
        for (rows, cols), values in patches:
            present.add(index, values > 0, (rows.start, cols.start))
    return present


def number_plumes(mask: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    return ndimage.label(mask, np.ones((3, 3)))[0]


def write_truth(
    path: StrPath, truth: Truth, *, overwrite: bool = False, inputs: Iterable[StrPath] = ()
) -> None:
    path = check_output(path, overwrite=overwrite, inputs=inputs)
    with create_hdf5(path) as file:
        file.attrs["truth_version"] = VERSION
        store_truth(file, truth)


def store_truth(group: h5py.Group, truth: Truth) -> None:
    group["chemicals"] = np.array(truth.chemicals, h5py.string_dtype())
    write_layers(group, "present", truth.present)
    if truth.column_density is not None:
        write_layers(group, "column_density", truth.column_density)
    group.create_dataset("plume_id", data=truth.plume_id, compression="gzip")
