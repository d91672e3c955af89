"""Exports as `plumelab export` and the window's worker both make them. Nothing here may import Qt.

Each writer ends in a path and the keywords `overwrite`, `inputs` and `monitor`.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.files import check_output
from plumelab.core.monitor import Monitor
from plumelab.reports.catalogue import Entry, make
from plumelab.reports.colours import GasColours, using
from plumelab.reports.figures import FIGURES, save_figure
from plumelab.reports.geography import Geography
from plumelab.reports.options import ReportOptions
from plumelab.reports.tables import TABLES, Table, write_csv
from plumelab.results.result import Result

if TYPE_CHECKING:
    from plumelab.campaigns.batch_summary import BatchRow
    from plumelab.campaigns.sweep_result import Sweep
    from plumelab.project.scene import Scene

Kind = Literal["figure", "table", "map"]
KINDS: tuple[Kind, ...] = ("figure", "table", "map")


def catalogue(kind: Kind) -> Mapping[str, Entry[Any]]:
    if kind == "map":
        from plumelab.reports.exports import MAPS

        return MAPS
    return FIGURES if kind == "figure" else TABLES


def in_colours(colours: GasColours, job: Callable[..., Any], *values: Any, **options: Any) -> Any:
    """Do a job with the gases in the colours that the window gives them."""
    with using(colours):
        return job(*values, **options)


def only_result(results: Sequence[Result]) -> Result:
    if len(results) > 1:
        raise PlumelabError(f"That is exported from one result, but {len(results)} were given.")
    return results[0]


def unplaced_note(result: Result, path: Path) -> str:
    """What to say of GeoJSON in which a GIS will draw nothing."""
    if not path.suffix.lower().endswith("json") or Geography.of(result).on_earth:
        return ""
    return (
        "The cube has no latitude and longitude, so the GeoJSON has no geometry. A GeoPackage "
        "(.gpkg) holds the outlines in the cube's own coordinates."
    )


def write_entry(
    kind: Kind, name: str, results: Sequence[Result], path: Path, **options: Any
) -> None:
    if kind == "figure":
        save_figure(make(FIGURES, name, results), path, **options)
    elif kind == "table":
        write_table(make(TABLES, name, results), path, **options)
    else:
        from plumelab.reports.exports import export_map

        export_map(only_result(results), name, path, **options)


def write_table(table: Table, path: Path, *, monitor: Monitor, **options: Any) -> None:
    if path.suffix.lower() != ".csv":
        raise PlumelabError(f"Cannot write {path}: a table's name must end in .csv.")
    write_csv(table, path, **options)


def write_result(result: Result, path: Path, *, monitor: Monitor, **options: Any) -> None:
    result.save(check_output(path, **options), overwrite=True)


def write_sweep(sweep: "Sweep", path: Path, *, monitor: Monitor, **options: Any) -> None:
    from plumelab.campaigns.sweep_file import save_sweep

    save_sweep(sweep, check_output(path, **options), overwrite=True)


def write_cube(scene: "Scene", path: Path, **options: Any) -> None:
    from plumelab.simulate.export import export_embedded

    how = scene.project.embedding_used
    export_embedded(
        path,
        scene.plain,
        scene.plume_library,
        scene.project.plumes,
        atmosphere=how.atmosphere,
        air_temperature=how.air_temperature,
        seed=how.seed,
        **options,
    )


def write_gas_report(
    results: Sequence[Result],
    sweeps: "Sequence[Sweep]",
    choices: ReportOptions,
    path: Path,
    **options: Any,
) -> None:
    from plumelab.reports.gas_report import write_report

    write_report(results, path, options=choices, sweeps=sweeps, **options)


def preview_report(
    results: Sequence[Result],
    sweeps: "Sequence[Sweep]",
    choices: ReportOptions,
    dpi: int,
    *,
    monitor: Monitor,
) -> list[bytes]:
    from plumelab.reports.document import page_images
    from plumelab.reports.gas_report import gas_report

    return page_images(gas_report(results, sweeps, (), choices), dpi, monitor)


def batch_with_report(
    cubes: Sequence[Path], scene: "Scene", choices: ReportOptions, folder: Path, *, monitor: Monitor
) -> "list[BatchRow]":
    """With the scene's gases and settings, and its answers on how to read such a file."""
    from plumelab.campaigns.batch import run_batch
    from plumelab.campaigns.batch_report import REPORT_NAME, write_batch_report

    library, settings = scene.candidates, scene.project.settings
    rows = run_batch(cubes, library, folder, settings, options=scene.plain.options, monitor=monitor)
    if monitor.stop_requested:
        raise Stopped("The batch was stopped. Run it into the same folder to carry on.")
    write_batch_report(rows, folder / REPORT_NAME, options=choices, monitor=monitor)
    return rows
