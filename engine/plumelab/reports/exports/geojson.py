"""Plumes as GeoJSON (RFC 7946): longitude and latitude on WGS 84, outer rings anticlockwise."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, atomic_output, check_output
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.wording import printable
from plumelab.formats.map_info import coordinate_system
from plumelab.model.cube import Georeference
from plumelab.model.findings import PlumeFinding
from plumelab.reports import summary
from plumelab.reports.catalogue import input_files
from plumelab.results.confusion import mixture_classes
from plumelab.results.result import Result

Polygon = list[np.ndarray]  # rings of (x, y), the outer one first
Properties = dict[str, Any]

_DECIMALS = 8  # a millimetre, in degrees
_PIXELS = "pixels: x is the column and y the row, from the image's top-left corner"
_MAP_UNITS = "the cube's own map coordinates, whose reference system is unknown"


def export_plumes(
    result: Result,
    path: StrPath,
    *,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> Path:
    if Path(path).suffix.lower() not in (".geojson", ".json"):
        raise PlumelabError(f"Cannot write {path}: plumes go in a .geojson file.")
    path = check_output(path, overwrite=overwrite, inputs=[*inputs, *input_files([result])])
    monitor.step("Tracing outlines")
    # msgspec writes NaN and infinity, which JSON lacks, as null.
    text = msgspec.json.encode(feature_collection(result), enc_hook=lambda value: value.tolist())
    with atomic_output(path) as partial:
        partial.write_bytes(text)
    return path


def feature_collection(result: Result) -> dict[str, Any]:
    """A feature per plume or, from a method that works pixel by pixel, per mixture."""
    from rasterio.features import shapes

    labels, described = _plumes(result) if result.plumes else _mixtures(result)
    polygons: dict[int, list[Polygon]] = defaultdict(list)
    # Pixels that touch only at a corner stay apart, since a ring may not touch itself.
    for shape, label in shapes(labels.astype(np.int32), labels > 0, connectivity=4):
        polygons[int(label)].append([np.array(ring) for ring in shape["coordinates"]])

    place = result.provenance.georeference
    on_earth = _is_on_earth(place)
    run = {
        "method": summary.method_title(result),
        "synthetic": result.provenance.synthetic,
        "converged": result.converged,
    }
    features = [
        {
            "type": "Feature",
            "id": label,
            "geometry": _geometry(polygons[label], place, on_earth),
            "properties": properties | run,
        }
        for label, properties in described.items()
    ]
    about = {
        "version": result.provenance.version,
        "cube": printable(result.provenance.cube_name),
        "summary": summary.headline(result),
        "cautions": summary.cautions(result),
        "other_gases": [each._asdict() for each in summary.coverage(result).said()],
    }
    collection: dict[str, Any] = {"type": "FeatureCollection", "plumelab": about}
    if not on_earth:
        # Told nothing, a GIS would read these numbers as degrees. GDAL honours this older member.
        about["coordinates"] = _MAP_UNITS if place else _PIXELS
        local = f'LOCAL_CS["{"Unknown map" if place else "Image pixels"}",UNIT["unknown",1]]'
        collection["crs"] = {"type": "name", "properties": {"name": local}}
    return collection | {"features": features}


def _plumes(result: Result) -> tuple[np.ndarray, dict[int, Properties]]:
    assert result.plume_id is not None
    return result.plume_id, {plume.id: _properties(plume, result) for plume in result.plumes}


def _properties(plume: PlumeFinding, result: Result) -> Properties:
    gases, modelled = summary.plume_gases(plume), summary.modelled_names(result)
    properties = {
        "plume": plume.id,
        "summary": summary.plume_summary(plume, result),
        "identified": plume.identified,
        "verdict": summary.verdict_of(plume),
        "reason": summary.reason_text(plume),
        "gases": summary.mixture_label(gases, modelled) if gases else None,
        "probability": plume.mixtures[0].probability if gases else None,
        "area_pixels": plume.area,
        "signal_to_noise": plume.signal_to_noise,
        "temperature_k": plume.temperature,
        "source_temperature_k": plume.source_temperature,
        "temperature_basis": plume.temperature_basis,
        "contrast_k": plume.contrast,
    }
    # Flat, so that each figure is a column of the attribute table.
    for name in gases:
        if amount := plume.amounts.get(name):
            figures = msgspec.structs.asdict(amount)
            properties |= {f"{name} {figure}_ppm_m": value for figure, value in figures.items()}
    return properties


def _mixtures(result: Result) -> tuple[np.ndarray, dict[int, Properties]]:
    if summary.names_gases(result):
        modelled = summary.modelled_names(result)
        mixtures, labels = mixture_classes(result.present, result.chemicals, result.alarms())
        labels += 1
        names: list[str | None] = [summary.mixture_label(each, modelled) for each in mixtures]
    else:
        labels, names = result.alarms().astype(np.uint8), [None]
    areas = np.bincount(labels.ravel(), minlength=len(names) + 1)
    return labels, {
        label: {"gases": name, "area_pixels": int(areas[label])}
        for label, name in enumerate(names, 1)
        if areas[label]
    }


def _is_on_earth(place: Georeference | None) -> bool:
    if not (place and place.crs):
        return False
    system = coordinate_system(place)
    return system.is_geographic or system.is_projected


def _geometry(
    polygons: list[Polygon], place: Georeference | None, on_earth: bool
) -> dict[str, Any] | None:
    if not polygons:
        return None
    if place:
        matrix = np.reshape(place.transform, (2, 3))
        polygons = [[ring @ matrix[:, :2].T + matrix[:, 2] for ring in each] for each in polygons]
    if place and on_earth:
        polygons = _in_degrees(polygons, place)
    return {"type": "MultiPolygon", "coordinates": [list(_wound(each)) for each in polygons]}


def _in_degrees(polygons: list[Polygon], place: Georeference) -> list[Polygon]:
    """GDAL also cuts a polygon that crosses the antimeridian, as the RFC asks."""
    from rasterio._err import CPLE_BaseError
    from rasterio.warp import transform_geom

    rings = [[ring.tolist() for ring in polygon] for polygon in polygons]
    crs = coordinate_system(place)
    try:
        moved = transform_geom(crs, "EPSG:4326", {"type": "MultiPolygon", "coordinates": rings})
    except CPLE_BaseError as error:
        message = f"The cube's map coordinates cannot be turned into degrees: {error}"
        raise PlumelabError(message) from error
    parts = moved["coordinates"] if moved["type"] == "MultiPolygon" else [moved["coordinates"]]
    return [[np.round(ring, _DECIMALS) for ring in polygon] for polygon in parts]


def _wound(polygon: Polygon) -> Iterator[np.ndarray]:
    """The outer ring anticlockwise and holes clockwise."""
    for place, ring in enumerate(polygon):
        x, y = (ring - ring[0]).T
        anticlockwise = x[:-1] @ y[1:] > x[1:] @ y[:-1]
        yield ring if anticlockwise == (place == 0) else ring[::-1]
