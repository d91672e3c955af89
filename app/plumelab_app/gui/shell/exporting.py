"""Asking where to write something, and having a worker write it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import counted, listed
from plumelab.project.record import ReportHeading
from plumelab.reports.figures import save_figure
from plumelab.reports.geography import Geography
from plumelab.reports.options import SECTIONS, ReportOptions
from plumelab.reports.plots import Figure, LinePlot, Map
from plumelab.reports.tables import Table
from plumelab.results.result import Result
from plumelab_app.common import exports
from plumelab_app.common.file_names import unused_path
from plumelab_app.gui.graphics.drawings import Snapshot
from plumelab_app.gui.graphics.map_conversion import to_figure
from plumelab_app.gui.shell.dialogs import Dialogs
from plumelab_app.gui.shell.export_dialogs import ReportDialog, StyleDialog, stored_style
from plumelab_app.gui.state.session import Session
from plumelab_app.gui.state.tasks import Task

if TYPE_CHECKING:
    from plumelab.campaigns.batch_summary import BatchRow

_FORMATS = {
    "figure": ["PNG image (*.png)", "SVG drawing (*.svg)", "PDF (*.pdf)"],
    "table": ["CSV table (*.csv)"],
    "map": ["GeoTIFF (*.tif)", "ENVI (*.hdr)"],
}


class Exports:
    def __init__(self, session: Session, dialogs: Dialogs) -> None:
        self._session, self._dialogs = session, dialogs
        self._tasks: list[Task] = []

    @property
    def writing(self) -> bool:
        return any(task.active for task in self._tasks)

    def drawing(self, drawing: Figure | LinePlot | Map | Snapshot | Table) -> None:
        """Any plot, map or table on screen."""
        title = getattr(drawing, "title", "") or "figure"
        if isinstance(drawing, Table):
            self._export("table", title, _FORMATS["table"], exports.write_table, drawing)
        elif not isinstance(drawing, Snapshot):
            formats = _FORMATS["figure"] + _FORMATS["table"] * isinstance(drawing, LinePlot)
            self._export("figure", title, formats, self._styled(save_figure), drawing)
        elif path := self._dialogs.save_file("Export figure", title, _FORMATS["figure"]):
            self._session.threads.run(
                lambda: to_figure(drawing),
                lambda figure: self._write(path, self._styled(save_figure), figure),
            )

    def entry(self, kind: exports.Kind, name: str) -> None:
        """One of the current run's figures, tables or maps, by its name in the catalogue."""
        job = self._styled(exports.write_entry) if kind == "figure" else exports.write_entry
        self._export(kind, name, _FORMATS[kind], job, kind, name, [self._result])

    def figure_style(self) -> None:
        preferences = self._session.preferences
        if self._dialogs.fill_in(form := StyleDialog(stored_style(preferences))):
            preferences.set("figure-style", msgspec.json.encode(form.chosen()).decode())

    def _styled(self, job: Callable[..., object]) -> Callable[..., object]:
        return partial(job, style=stored_style(self._session.preferences))

    def plumes(self) -> None:
        from plumelab.reports.exports import export_plumes

        result, formats = self._result, ["GeoPackage (*.gpkg)", "GeoJSON (*.geojson)"]
        formats += ["KML (*.kml)"] * Geography.of(result).on_earth
        if path := self._dialogs.save_file(
            "Export outlines and sources", f"{self._stem}-plumes", formats
        ):
            self._write(path, export_plumes, result)
            if note := exports.unplaced_note(result, path):
                self._session.notifier.notify(note, "warning")

    def result(self) -> None:
        stem = f"{self._stem}-{self._result.settings.method}"
        self._export("result", stem, ["Result (*.h5)"], exports.write_result, self._result)

    def sweep(self) -> None:
        stem, sweep = f"{self._stem}-sweep", self._session.sweeps.current
        self._export("sweep", stem, ["Sweep (*.h5)"], exports.write_sweep, sweep)

    def everything(self) -> None:
        """Into a new folder, since there are dozens of files and none may replace another."""
        from plumelab.reports.exports import export_all

        result = self._result
        if parent := self._dialogs.folder("Make a folder of every figure, table and map in"):
            folder = unused_path(parent / f"{self._stem}-{result.settings.method}")
            self._write(folder, self._styled(export_all), [result])

    def view(self) -> None:
        if (view := self._session.display.every_layer) is None:
            raise PlumelabError("The image has no values to export.")
        stem = f"{self._stem}-{self._session.display.look.mode}"
        self._export("values", stem, _FORMATS["map"], type(view).save, view)

    def embedded_cube(self) -> None:
        formats = ["ENVI (*.hdr)", "HDF5 (*.h5)", "GeoTIFF (*.tif)"]
        stem, scene = f"{self._stem}-synthetic", self._session.document.require_scene()
        self._export("cube, truth and recipe", stem, formats, exports.write_cube, scene)

    def report(self) -> None:
        """Of the finished runs that still describe the scene, the current one first."""
        runs = self._session.runs
        chosen = [run for run in runs.finished if not runs.stale_because(run)]
        latest = next(reversed(chosen or runs.finished), None)
        current = runs.current if runs.current in runs.finished else latest
        if current and current not in chosen:
            chosen = [
                run
                for run in runs.finished
                if not run.record.project.changes_since(current.record.project)
            ]
        results = [run.result for run in sorted(chosen, key=lambda run: run is not current)]
        sweeps, colours = self._session.sweeps.all, self._session.document.colours
        changes = runs.stale_because(current) if current else []
        stale = f"Stale: the {listed(changes)} changed after this run."

        def preview(options: ReportOptions, dpi: int) -> Callable[..., Any]:
            return partial(
                exports.in_colours, colours, exports.preview_report, results, sweeps, options, dpi
            )

        given = replace(self._report_options(), cautions=(stale,) * bool(changes))
        if options := self._ask(ReportDialog(given, self._session.chores, preview)):
            stem, formats = f"{self._stem}-report", ["PDF (*.pdf)", "Web page (*.html)"]
            self._export(
                "report", stem, formats, exports.write_gas_report, results, sweeps, options
            )

    def batch(self) -> None:
        session, scene = self._session, self._session.document.require_scene()
        gases = counted(len(scene.candidates), "ticked gas", "ticked gases")
        if not (cubes := self._dialogs.open_files("Choose the batch's cubes", [], several=True)):
            return
        about = (
            f"{counted(len(cubes), 'cube')} will be searched for the {gases}, with this project's "
            "method and settings. Its regions, masks, bad bands and simulated plumes are not used."
        )
        options = self._ask(ReportDialog(self._report_options(), session.chores, None, about))
        if not (options and (folder := self._dialogs.folder("Put the results and the report in"))):
            return

        def announce(rows: "list[BatchRow]") -> None:
            from plumelab.campaigns.batch_report import REPORT_NAME

            failed = [f"{row.cube.name} failed. {row.error}" for row in rows if row.error]
            done = f"Analysed {len(rows) - len(failed):,} of {counted(len(rows), 'cube')}."
            session.notifier.notify(
                " ".join([done, *failed]).replace(
                    "--overwrite replaces it", "Choose another folder"
                ),
                "warning" if failed else "good",
                ("Open the report", partial(_show, folder / REPORT_NAME)),
            )

        task = session.tasks.submit(
            "Batch", exports.batch_with_report, cubes, scene, options, folder
        )
        task.finished.connect(announce)
        self._watch(task)

    def _report_options(self) -> ReportOptions:
        preferences = self._session.preferences
        sections = [name for name in SECTIONS if name not in preferences.texts("report-without")]
        kept = self._session.document.project.report
        author = preferences.text("author") if kept == ReportHeading() else kept.author
        return ReportOptions(kept.site, kept.date, author, kept.comments, sections)

    def _ask(self, form: ReportDialog) -> ReportOptions | None:
        """What was typed is kept even on Cancel, which is how one goes back to mend a plume."""
        offered, preferences = _heading(form.options), self._session.preferences
        accepted, options = self._dialogs.fill_in(form), form.options
        if accepted or _heading(options) != offered:
            self._session.document.edit("Edit the report's details", report=_heading(options))
        if options.author != offered.author:
            preferences.set("author", options.author)
        preferences.set(
            "report-without", [name for name in SECTIONS if name not in options.sections]
        )
        return options if accepted else None

    def copy_replay(self) -> None:
        def command() -> str:
            from plumelab.reports.replay import replay_command

            return replay_command(result)

        def copy(text: str) -> None:
            QApplication.clipboard().setText(text)
            self._session.notifier.notify("Copied the command that repeats this run.")

        result = self._result
        self._session.threads.run(command, copy)

    @property
    def _stem(self) -> str:
        return self._session.storage.stem

    @property
    def _result(self) -> Result:
        run = self._session.runs.current
        assert run and run.result  # these commands are disabled otherwise
        return run.result

    def _export(
        self, what: str, stem: str, formats: Sequence[str], job: Callable[..., object], *values: Any
    ) -> None:
        if path := self._dialogs.save_file(f"Export {what}", stem, formats):
            self._write(path, job, *values)

    def _write(self, path: Path, job: Callable[..., object], *values: Any) -> None:
        session = self._session
        inputs = [*session.storage.input_files(), *filter(None, [session.storage.path])]
        task = session.chores.submit(
            f"Writing {path.name}",
            exports.in_colours,
            session.document.colours,
            job,
            *values,
            path,
            # The dialog asked about this file alone, so companions of a new file are not replaced.
            overwrite=path.is_file(),
            inputs=inputs,
        )
        show = "Open", partial(_show, path)
        task.finished.connect(
            lambda _value: session.notifier.notify(f"Wrote {path.name}.", "good", show)
        )
        self._watch(task)

    def _watch(self, task: Task) -> None:
        notify = self._session.notifier.notify
        task.failed.connect(lambda error: notify(_without_options(error), "error"))
        self._tasks = [*(each for each in self._tasks if each.active), task]


def _heading(options: ReportOptions) -> ReportHeading:
    return ReportHeading(options.site, options.date, options.author, options.comments)


def _show(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))


def _without_options(error: PlumelabError) -> str:
    return str(error).replace("Use --overwrite to replace it.", "Choose another name.")
