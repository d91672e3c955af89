"""A result's maps as ENVI or GeoTIFF files, with the cube's georeferencing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.raster import Raster
from plumelab.model.cube import RADIANCE_UNIT, PixelSource
from plumelab.model.layers import Layers
from plumelab.reports import summary
from plumelab.reports.catalogue import Entry, input_files, make
from plumelab.results.result import Result

# With more candidates than this, a gas whose map is all zero gets no band.
MOST_EMPTY_BANDS = 32
_NO_DATA = {"uint8": 255, "int32": -1, "float32": float("nan")}


@dataclass(frozen=True, eq=False)
class ResultMap:
    raster: Raster
    dtype: str  # as stored


@dataclass(frozen=True, eq=False)
class _LayerSource:
    """Layers read a few rows at a time, so that they are never all in memory at full size."""

    layers: Layers
    chosen: Sequence[int]
    known: np.ndarray | None  # the other pixels are missing

    @property
    def shape(self) -> tuple[int, int, int]:
        return *self.layers.shape[:2], len(self.chosen)

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        top, bottom, step = rows.indices(self.shape[0])
        chosen = self.chosen[bands]
        planes = np.zeros((len(chosen), bottom - top, self.shape[1]), np.float32)
        for plane, index in zip(planes, chosen, strict=True):
            for (along, across), values in self.layers.patches.get(index, ()):
                first, last = max(along.start, top), min(along.stop, bottom)
                if first < last:
                    part = values[first - along.start : last - along.start]
                    plane[first - top : last - top, across] += part
        if self.known is not None:
            np.copyto(planes, np.nan, where=~self.known[top:bottom])
        return planes.transpose(1, 2, 0)[::step, cols]


def _map(
    result: Result, source: PixelSource, names: Sequence[str], dtype: str, unit: str
) -> ResultMap:
    provenance = result.provenance
    raster = Raster(
        source,
        tuple(names),
        provenance.georeference,
        value_unit=unit,
        synthetic=provenance.synthetic,
    )
    return ResultMap(raster, dtype)


def _per_gas(title: str, field: str, dtype: str = "float32", unit: str = "") -> Entry[ResultMap]:
    def build(result: Result) -> ResultMap | None:
        layers: Layers | None = getattr(result, field)
        if layers is None or (field == "present" and not summary.names_gases(result)):
            return None
        names = summary.score_names(result) if field == "scores" else result.labels
        chosen: Sequence[int] = range(len(names))
        if len(names) > MOST_EMPTY_BANDS:
            chosen = layers.occupied or [0]
        source = _LayerSource(layers, chosen, result.analysed)
        return _map(result, source, [names[index] for index in chosen], dtype, unit)

    return Entry(title, build)


def _single(
    title: str,
    plane_of: Callable[[Result], np.ndarray | None],
    dtype: str = "uint8",
    unit: str = "",
    *,
    everywhere: bool = False,
) -> Entry[ResultMap]:
    """Unless a map holds `everywhere`, pixels that were not analysed are missing in it."""

    def build(result: Result) -> ResultMap | None:
        if (plane := plane_of(result)) is None:
            return None
        layers = Layers.from_dense(plane[..., None])
        source = _LayerSource(layers, [0], None if everywhere else result.analysed)
        return _map(result, source, [title], dtype, unit if result.provenance.thermal else "")

    return Entry(title, build)


MAPS: dict[str, Entry[ResultMap]] = {
    "present": _per_gas("Decision for each gas", "present", "uint8"),
    "alarms": _single("Any gas", Result.alarms),
    "plume-id": _single("Plume number", lambda run: run.plume_id if run.plumes else None, "int32"),
    "column-density": _per_gas("Column density of each gas", "column_density", unit="ppm m"),
    "inclusion": _per_gas("Inclusion probability of each gas", "inclusion"),
    "most-probable": _per_gas("Most probable mixture", "most_probable", "uint8"),
    "coefficients": _per_gas("Coefficients of the linear model", "coefficients"),
    "scores": _per_gas("Detector scores", "scores"),
    "thermal-contrast": _single(
        "Thermal contrast", lambda run: run.thermal_contrast, "float32", "K"
    ),
    "mean-radiance": _single(
        "Mean over bands", lambda run: run.backdrop, "float32", RADIANCE_UNIT, everywhere=True
    ),
    "background": _single("Background pixels", lambda run: run.background_mask, everywhere=True),
    "region": _single("Region given", lambda run: run.region, everywhere=True),
    "background-mask": _single(
        "Background mask given", lambda run: run.allowed_background, everywhere=True
    ),
}


def export_map(
    result: Result,
    name: str,
    path: StrPath,
    *,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> Path:
    """Write one of `MAPS` as ENVI (.hdr) or GeoTIFF (.tif), as the suffix says."""
    made, path = make(MAPS, name, [result]), Path(path)
    write: Callable[..., object]
    if path.suffix.lower() in (".tif", ".tiff"):
        from plumelab.formats.geotiff import write_geotiff as write
    elif path.suffix.lower() == ".hdr":
        from plumelab.formats.envi import write_envi as write
    else:
        raise PlumelabError(f"Cannot write {path}: a map's name must end in .tif or .hdr.")
    write(
        path,
        made.raster,
        overwrite=overwrite,
        inputs=[*inputs, *input_files([result])],
        dtype=made.dtype,
        nodata=_NO_DATA[made.dtype],
        monitor=monitor,
    )
    return path
