"""Plumes' outlines and sources as a file for a GIS."""

from collections.abc import Iterable
from pathlib import Path

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, atomic_output, check_output
from plumelab.core.monitor import SILENT, Monitor
from plumelab.reports.catalogue import input_files
from plumelab.reports.exports.geojson import write_geojson
from plumelab.reports.exports.geopackage import write_geopackage
from plumelab.reports.exports.kml import write_kml
from plumelab.results.result import Result

_WRITERS = {
    ".geojson": write_geojson,
    ".json": write_geojson,
    ".gpkg": write_geopackage,
    ".kml": write_kml,
}


def export_plumes(
    result: Result,
    path: StrPath,
    *,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> Path:
    """Write GeoJSON, GeoPackage or KML, as the suffix says."""
    if not (write := _WRITERS.get(Path(path).suffix.lower())):
        raise PlumelabError(f"Cannot write {path}: plumes go in a .geojson, .gpkg or .kml file.")
    path = check_output(path, overwrite=overwrite, inputs=[*inputs, *input_files([result])])
    monitor.step("Tracing outlines")
    with atomic_output(path) as partial:
        write(result, partial)
    return path
