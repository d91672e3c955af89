"""Asking where to write something, and having a worker write it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication

from plumelab.reports.plots import Figure, LinePlot, Map
from plumelab.reports.tables import Table
from plumelab.runs.result import Result
from plumelab_app.shell.dialogs import Dialogs
from plumelab_app.state import export_jobs
from plumelab_app.state.session import Session
from plumelab_app.widgets.drawings import Snapshot
from plumelab_app.widgets.map_conversion import to_figure

_FIGURES = ["PNG image (*.png)", "SVG drawing (*.svg)", "PDF (*.pdf)"]
_CSV = "CSV table (*.csv)"
_RASTERS = ["GeoTIFF (*.tif)", "ENVI (*.hdr)"]


class Exports:
    def __init__(self, session: Session, dialogs: Dialogs) -> None:
        self._session, self._dialogs = session, dialogs

    def drawing(self, drawing: Figure | LinePlot | Map | Snapshot | Table) -> None:
        """Any plot, map or table on screen."""
        title = getattr(drawing, "title", "") or "figure"
        if isinstance(drawing, Table):
            self._export("table", title, [_CSV], export_jobs.write_table, drawing)
        elif not isinstance(drawing, Snapshot):
            self._export(
                "figure",
                title,
                _FIGURES + [_CSV] * isinstance(drawing, LinePlot),
                export_jobs.write_figure,
                drawing,
            )
        elif path := self._dialogs.save_file("Export figure", title, _FIGURES):
            self._session.threads.run(
                lambda: to_figure(drawing),
                lambda figure: self._write(path, export_jobs.write_figure, figure),
            )

    def named_figure(self, name: str) -> None:
        self._export("figure", name, _FIGURES, export_jobs.write_named_figure, self._result, name)

    def named_table(self, name: str) -> None:
        self._export("table", name, [_CSV], export_jobs.write_named_table, self._result, name)

    def raster(self, name: str) -> None:
        self._export("map", name, _RASTERS, export_jobs.write_map, self._result, name)

    def plumes(self) -> None:
        self._export(
            "plume outlines",
            "plumes",
            ["GeoJSON (*.geojson)"],
            export_jobs.write_geojson,
            self._result,
        )

    def result(self) -> None:
        self._export(
            "result",
            self._result.settings.method,
            ["Result (*.h5)"],
            export_jobs.write_result,
            self._result,
        )

    def everything(self) -> None:
        if folder := self._dialogs.folder("Export every figure, table and map to"):
            self._write(folder, export_jobs.write_everything, [self._result])

    def embedded_cube(self) -> None:
        kinds = ["ENVI (*.hdr)", "HDF5 (*.h5)", "GeoTIFF (*.tif)"]
        stem = f"{Path(self._session.storage.name).stem}-synthetic"
        self._export(
            "cube, truth and recipe",
            stem,
            kinds,
            export_jobs.write_cube,
            self._session.require_scene(),
        )

    def report(self) -> None:
        """Of the finished runs that still describe the scene, the current one first."""
        runs = self._session.runs
        current = runs.current if runs.current in runs.finished else None
        chosen = [run for run in runs.finished if not runs.stale_because(run)]
        if current and current not in chosen:
            chosen = [
                run
                for run in runs.finished
                if not run.record.project.changes_since(current.record.project)
            ]
        results = [run.result for run in sorted(chosen, key=lambda run: run is not current)]
        stem = f"{Path(self._session.storage.name).stem}-report"
        kinds = ["PDF (*.pdf)", "Web page (*.html)"]
        self._export(
            "report", stem, kinds, export_jobs.write_gas_report, results, self._session.sweeps
        )

    def copy_replay(self) -> None:
        def command() -> str:
            from plumelab.reports.replay import replay_command

            return replay_command(result)

        def copy(text: str) -> None:
            QApplication.clipboard().setText(text)
            self._session.notify("Copied the command that repeats this run.")

        result = self._result
        self._session.threads.run(command, copy)

    @property
    def _result(self) -> Result:
        run = self._session.runs.current
        assert run and run.result  # these commands are disabled otherwise
        return run.result

    def _export(
        self, what: str, stem: str, kinds: Sequence[str], job: Callable[..., None], *values: Any
    ) -> None:
        if path := self._dialogs.save_file(f"Export {what}", stem, kinds):
            self._write(path, job, *values)

    def _write(self, path: Path, job: Callable[..., None], *values: Any) -> None:
        session = self._session
        inputs = [*session.input_files(), *filter(None, [session.storage.path])]
        task = session.chores.submit(
            f"Writing {path.name}",
            job,
            path,
            *values,
            # The dialog asked about this file alone, so companions of a new file are not replaced.
            overwrite=path.is_file(),
            inputs=inputs,
        )
        show = "Open", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
        task.finished.connect(lambda _value: session.notify(f"Wrote {path.name}.", "good", show))
        task.failed.connect(session.complain)
