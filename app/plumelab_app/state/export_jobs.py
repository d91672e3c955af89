"""Exports as a worker runs them, so that the window never imports what draws and typesets.

Each takes a path and what to write, and the keywords `overwrite`, `inputs` and `monitor`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from plumelab.files import check_output
from plumelab.project.scene import Scene
from plumelab.reports.catalogue import make
from plumelab.reports.figures import FIGURES, Figure, save_figure
from plumelab.reports.tables import TABLES, Table, write_csv
from plumelab.runs.monitor import Monitor
from plumelab.runs.result import Result


def write_figure(path: Path, figure: Figure, **options: Any) -> None:
    save_figure(figure, path, **options)


def write_named_figure(path: Path, result: Result, name: str, **options: Any) -> None:
    save_figure(make(FIGURES, name, [result]), path, **options)


def write_table(path: Path, table: Table, *, monitor: Monitor, **options: Any) -> None:
    write_csv(table, path, **options)


def write_named_table(path: Path, result: Result, name: str, **options: Any) -> None:
    write_table(path, make(TABLES, name, [result]), **options)


def write_map(path: Path, result: Result, name: str, **options: Any) -> None:
    from plumelab.reports.exports import export_map

    export_map(result, name, path, **options)


def write_geojson(path: Path, result: Result, **options: Any) -> None:
    from plumelab.reports.exports import export_plumes

    export_plumes(result, path, **options)


def write_everything(folder: Path, results: Sequence[Result], **options: Any) -> None:
    from plumelab.reports.exports import export_all

    export_all(results, folder, **options)


def write_result(path: Path, result: Result, *, monitor: Monitor, **options: Any) -> None:
    result.save(check_output(path, **options), overwrite=True)


def write_cube(path: Path, scene: Scene, **options: Any) -> None:
    from plumelab.physics.export import export_embedded

    settings = scene.project.settings
    export_embedded(
        path,
        scene.plain,
        scene.library or scene.candidates,
        scene.project.plumes,
        atmosphere=settings.atmosphere,
        air_temperature=settings.air_temperature,
        **options,
    )


def write_gas_report(
    path: Path, results: Sequence[Result], sweeps: Sequence[Any], **options: Any
) -> None:
    from plumelab.reports.gas_report import write_report

    write_report(results, path, sweeps=sweeps, **options)
