"""Results as HDF5. Arrays are datasets that any tool can read; the rest is JSON in `/record`."""

import json
from dataclasses import replace
from typing import Any

import h5py
import msgspec
import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, check_output
from plumelab.formats.hdf5 import open_hdf5
from plumelab.formats.hdf5_output import create_hdf5
from plumelab.formats.layers import read_layers, write_layers
from plumelab.formats.reading import check_version, reading
from plumelab.formats.truth import store_truth, truth_in
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.bands import Bands
from plumelab.model.findings import MAP_UNITS, Convergence, PlumeFinding
from plumelab.model.review import Edit
from plumelab.model.settings import Settings
from plumelab.results.result import Provenance, Result

FORMAT, VERSION = "plumelab-result", 3

_ARRAYS = {
    "plume_id": "plume_id",
    "thermal_contrast": "thermal_contrast",
    "signatures": "signatures",
    "background_mean": "background/mean",
    "background_covariance": "background/covariance",
    "background_mask": "background/mask",
    "allowed_background": "background/allowed",
    "analysed": "analysed",
    "region": "region",
    "backdrop": "backdrop",
}
_NAMED_ARRAYS = ("traces", "sampler_state", "gas_spectra")


class _Record(msgspec.Struct):
    settings: Settings
    provenance: Provenance
    thresholds: tuple[float, ...]
    plumes: tuple[PlumeFinding, ...]
    rejected: tuple[PlumeFinding, ...]
    detection_limits: dict[str, float]
    withheld_limits: dict[str, str]
    not_searched: dict[str, str]
    from_version_1: bool
    curves: dict[str, Curve]
    convergence: Convergence | None
    chosen: dict[str, float]
    notes: tuple[str, ...]
    edits: tuple[Edit, ...] = ()


def save_result(result: Result, path: StrPath, *, overwrite: bool = False) -> None:
    check_output(path, overwrite=overwrite, inputs=result.provenance.input_paths())
    with create_hdf5(path) as file:
        write_result(file, result)


def load_result(path: StrPath) -> Result:
    with open_hdf5(path) as file:
        return read_result(file)


def is_result(path: StrPath) -> bool:
    if not h5py.is_hdf5(path):
        return False
    with open_hdf5(path) as file:
        return str(file.attrs.get("format")) == FORMAT


def write_result(group: h5py.Group, result: Result) -> None:
    group.attrs["format"], group.attrs["version"] = FORMAT, VERSION
    record = {name: getattr(result, name) for name in _Record.__struct_fields__}
    # The standard library's JSON, because it keeps infinities.
    group["record"] = json.dumps(msgspec.to_builtins(record, enc_hook=lambda value: value.tolist()))
    group["chemicals"] = np.array(result.chemicals, h5py.string_dtype())
    group["wavelength"], group["fwhm"] = result.bands.wavelength, result.bands.fwhm
    if result.bands.line_shape:
        group.attrs["line_shape"] = result.bands.line_shape
    earned = {} if result.from_version_1 else result.negatives().limits
    group["detection_limit"] = np.array([earned.get(name, np.nan) for name in result.chemicals])
    if result.convergence:
        group["converged"] = bool(result.convergence.converged)
    for name in MAP_UNITS:
        if (layers := getattr(result, name)) is not None:
            write_layers(group, name, layers)
    for name, location in _ARRAYS.items():
        if (values := getattr(result, name)) is not None:
            group.create_dataset(location, data=values, compression=_compression(values))
    for name in _NAMED_ARRAYS:
        # Numbered, because a chemical's name may hold a slash.
        for number, (key, values) in enumerate(getattr(result, name).items()):
            dataset = group.create_dataset(
                f"{name}/{number}", data=values, compression=_compression(values, "lzf")
            )
            dataset.attrs["name"] = key
    if air := result.atmosphere:
        group["atmosphere/transmittance"] = air.transmittance
        group["atmosphere/path_radiance"] = air.path_radiance
        group["atmosphere"].attrs.update(air_temperature=air.air_temperature, source=air.source)
    if result.truth:
        store_truth(group.create_group("truth"), result.truth)
    _write_plumes(group.create_group("plumes"), result)
    if result.original:
        unshared = replace(result.original, truth=None, traces={}, sampler_state={})
        write_result(group.create_group("original"), unshared)


def _write_plumes(group: h5py.Group, result: Result) -> None:
    """Row n is the plume with id n + 1, and is NaN if a review has removed that plume."""
    count = max((plume.id for plume in result.plumes), default=0)
    source, heading = np.full((count, 2), np.nan), np.full(count, np.nan)
    flow, rate = np.full((2, count, len(result.chemicals)), np.nan)
    for plume in result.plumes:
        row, gases = plume.id - 1, plume.emission.gases if plume.emission else {}
        source[row] = plume.source or np.nan
        heading[row] = np.nan if plume.heading is None else plume.heading
        if plume.verdict == "named" and any(each.flow for each in gases.values()):
            absent = [name not in plume.gases for name in result.chemicals]
            flow[row, absent] = rate[row, absent] = 0
        for name, each in gases.items():
            at = row, result.chemicals.index(name)
            flow[at], rate[at] = (x.value if x else np.nan for x in (each.flow, each.rate))
    group.update(source=source, heading=heading, flow=flow, emission_rate=rate)


def read_result(group: h5py.Group) -> Result:
    file = group.file.filename
    if str(group.attrs.get("format")) != FORMAT:
        raise PlumelabError(f"{file} is not a Plumelab result.")
    with reading(file, "a Plumelab result"):
        check_version(version := int(group.attrs["version"]), VERSION)
        stored = json.loads(group["record"][()])
        if stored["settings"].get("method", "auto").endswith(("bims", "lasso")):
            stored["settings"].setdefault("preset", "classic")  # all that there was before presets
        record = msgspec.convert(_from_version_1(stored) if version < 2 else stored, _Record)
        values = msgspec.structs.asdict(record)
        values |= {name: read_layers(group[name]) for name in MAP_UNITS if name in group}
        values |= {name: group[at][()] for name, at in _ARRAYS.items() if at in group}
        for name in _NAMED_ARRAYS:
            datasets = [group[f"{name}/{number}"] for number in range(len(group.get(name, ())))]
            values[name] = {dataset.attrs["name"]: dataset[()] for dataset in datasets}
        result = Result(
            **values,
            chemicals=tuple(group["chemicals"].asstr()),
            bands=Bands(group["wavelength"][()], group["fwhm"][()], group.attrs.get("line_shape")),
            atmosphere=_read_atmosphere(group["atmosphere"]) if "atmosphere" in group else None,
            truth=truth_in(group["truth"]) if "truth" in group else None,
        )
        if "original" in group:
            shared = {name: getattr(result, name) for name in ("truth", "traces", "sampler_state")}
            result.original = replace(read_result(group["original"]), **shared)
        return result


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    for plume in record["plumes"]:
        plume["verdict"] = "named" if plume["identified"] else "unidentified"
    return dict(record, rejected=(), withheld_limits={}, not_searched={}, from_version_1=True)


def _read_atmosphere(group: h5py.Group) -> Atmosphere:
    return Atmosphere(
        group["transmittance"][()],
        group["path_radiance"][()],
        float(group.attrs["air_temperature"]),
        group.attrs["source"],
    )


def _compression(values: np.ndarray, kind: str = "gzip") -> str | None:
    return kind if values.dtype.kind != "f" and values.size > 1000 else None
