"""Everything that results have to show, as a folder of files."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from plumelab.core.files import StrPath, check_outputs, make_folder
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.envi import envi_paths
from plumelab.reports.catalogue import available, input_files
from plumelab.reports.exports.maps import MAPS, export_map
from plumelab.reports.exports.plumes import export_plumes
from plumelab.reports.exports.recipe import export_recipe
from plumelab.reports.figures import FIGURES, FigureStyle, save_figure
from plumelab.reports.geography import Geography
from plumelab.reports.tables import TABLES, write_csv
from plumelab.results.result import Result


def export_all(
    results: Result | Sequence[Result],
    folder: StrPath,
    *,
    figure_format: str = "png",
    map_format: str = "tif",
    style: FigureStyle | None = None,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> list[Path]:
    """Every figure, table and map of one result; of several, those that compare them."""
    results = [results] if isinstance(results, Result) else results
    monitor.step("Gathering figures and tables")
    writers: dict[str, Callable[..., object]] = {}
    for name, figure in available(FIGURES, results).items():
        writers[f"figure-{name}.{figure_format}"] = partial(save_figure, figure, style=style)
    for name, table in available(TABLES, results).items():
        writers[f"table-{name}.csv"] = partial(write_csv, table)
    for name in available(MAPS, results):
        writers[f"map-{name}.{map_format}"] = partial(export_map, results[0], name)
    if len(results) == 1:
        for kind in ("geojson", "gpkg", *["kml"] * Geography.of(results[0]).on_earth):
            writers[f"plumes.{kind}"] = partial(export_plumes, results[0])
        if results[0].provenance.plumes:
            writers["embedded-plumes.toml"] = partial(export_recipe, results[0])

    folder = make_folder(folder)
    paths = [folder / name for name in writers]
    # A clash is found before anything is written, so that old and new files never mix.
    files = [
        file for path in paths for file in (envi_paths(path) if path.suffix == ".hdr" else [path])
    ]
    check_outputs(files, overwrite=overwrite, inputs=[*inputs, *input_files(results)])
    for done, path in enumerate(paths):
        monitor.step("Exporting", done / len(paths))
        writers[path.name](path, overwrite=overwrite)
    return paths
