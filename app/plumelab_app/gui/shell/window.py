"""The main window: pages in the middle, panels around them."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QKeySequence,
    QUndoGroup,
)
from PySide6.QtWidgets import QDialog, QMainWindow, QStackedWidget, QWidget

from plumelab import __version__
from plumelab.reports.plots import Line, LinePlot
from plumelab.reports.tables import Table
from plumelab.results.result import Result
from plumelab_app.gui.graphics import theme
from plumelab_app.gui.panels.base import Panel
from plumelab_app.gui.panels.catalogue import CataloguePanel
from plumelab_app.gui.panels.compare import ComparePanel
from plumelab_app.gui.panels.library import LibraryPanel
from plumelab_app.gui.panels.scene import ScenePanel
from plumelab_app.gui.panels.spectrum import SpectrumPanel
from plumelab_app.gui.panels.welcome import WelcomePanel
from plumelab_app.gui.shell.choice_dialog import ChoiceDialog
from plumelab_app.gui.shell.collector import Collector
from plumelab_app.gui.shell.commands import make_actions
from plumelab_app.gui.shell.commands.viewing import PAGES
from plumelab_app.gui.shell.dialogs import Dialogs
from plumelab_app.gui.shell.docks import Docks
from plumelab_app.gui.shell.exporting import Exports
from plumelab_app.gui.shell.menus import ToolBar, build_menus
from plumelab_app.gui.shell.opening import Files
from plumelab_app.gui.shell.status import Notices, StatusBar
from plumelab_app.gui.state.run import Run
from plumelab_app.gui.state.session import Session
from plumelab_app.gui.state.tasks import Status
from plumelab_app.gui.state.viewing import Probe
from plumelab_app.gui.widgets.controls import column
from plumelab_app.gui.widgets.plot_view import PlotView
from plumelab_app.gui.widgets.table_view import TableView

_PANELS_BESIDE = {"scene": None, "sweep": frozenset({"library"})}  # other pages have none
_SMOKE_FILE = "smoke-workspace.json"
_MOUSE = (
    ("Drag a gas onto the image", "Make a plume, or mix the gas into one"),
    ("Drag a plume or its grips", "Move, resize or rotate it"),
    ("Arrow keys", "Nudge the selected plume"),
    ("Wheel; drag the ground", "Zoom; pan"),
    ("Double-click the image", "Pin a spectrum"),
    ("Click the spectrum", "Show that band"),
    ("Right-click a plot, map or table", "Export it"),
)


class MainWindow(QMainWindow):
    export_requested = Signal(object)  # see `widgets.exporting`

    def __init__(self, home: Path, dialogs: Dialogs | None = None) -> None:
        """`home` is the folder for preferences and unsaved work."""
        super().__init__()
        self._collector = Collector(self)
        self.session = session = Session(home, self)
        theme.apply_theme("light" if session.preferences.text("theme") == "light" else "dark")
        self.page = "scene"
        self._leaving = False
        self.dialogs = dialogs or Dialogs(self, session.preferences)
        self.files = Files(session, self.dialogs)
        self.exports = Exports(session, self.dialogs)
        self.commands, self._update_commands = make_actions(self)
        self._undo = self._make_undo()
        self.scene = ScenePanel(session, self.commands)
        self.welcome = WelcomePanel(session, self.commands)
        self.pages: dict[str, Any] = {"welcome": self.welcome, "scene": self.scene}
        self._stack = QStackedWidget()
        self._stack.addWidget(self.scene)
        # Stated, or the widest page would hold the middle open even when it is not on show.
        self._stack.setMinimumSize(480, 240)
        self.setCentralWidget(self._stack)
        self.docks = Docks(self, session, self.commands)
        self.toolbar = ToolBar(self)
        self.addToolBar(self.toolbar)
        build_menus(self)
        self.status = StatusBar(session)
        self.setStatusBar(self.status)
        self.notices = Notices(self._stack, session)
        self.setWindowIcon(theme.application_icon())
        self.setAcceptDrops(True)
        if not self.restoreGeometry(session.preferences.layout("geometry")):
            self.resize(QSize(1600, 960).boundedTo(self.screen().availableSize() - QSize(0, 28)))
        self._connect()
        self.show_page("scene")
        self._show_title()

    def _make_undo(self) -> QUndoGroup:
        group = QUndoGroup(self)
        group.addStack(self.session.history.stack)
        undo, redo = group.createUndoAction(self), group.createRedoAction(self)
        undo.setShortcut(QKeySequence("Ctrl+Z"))
        redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        for name, action in (("undo", undo), ("redo", redo)):
            action.setIcon(theme.icon(name))
            action.setToolTip(f"{name.capitalize()} ({action.shortcut().toString()})")
            self.commands[name] = action
        return group

    def _connect(self) -> None:
        session, selection = self.session, self.session.selection
        for signal in (
            session.storage.changed,
            session.display.tool_changed,
            session.display.axis_changed,
        ):
            signal.connect(self._update_commands)
        selection.shape_changed.connect(self._update_commands)
        selection.chemical_changed.connect(self._update_commands)
        session.storage.changed.connect(self._show_title)
        session.storage.opened.connect(self._on_opened)
        session.wanted.connect(self.reveal)
        session.runs.began.connect(self._on_run_began)
        session.runs.ended.connect(self._on_run_ended)
        session.sweeps.ended.connect(self._on_sweep_ended)
        session.inputs.relink_wanted.connect(self.commands["relink"].trigger)
        session.inputs.choice_needed.connect(
            lambda *asked: ChoiceDialog(self, session.threads, self.dialogs, *asked).open()
        )
        self.export_requested.connect(self.exports.drawing)
        self.welcome.example_chosen.connect(self.open_example)
        self.welcome.file_chosen.connect(lambda path: self.files.open_paths([path]))

    # Pages and panels

    def show_page(self, name: str) -> None:
        session = self.session
        empty = session.project.cube is None and not session.runs.all
        shown = "welcome" if empty and name != "smoke" else name
        if shown not in self.pages:
            self.pages[shown] = self._make_page(shown)
        self.page = "scene" if shown == "welcome" else name
        if self._stack.indexOf(self.pages[shown]) < 0:
            self._stack.addWidget(self.pages[shown])
        for key, page in self.pages.items():
            if isinstance(page, Panel):
                page.set_exposed(key == shown)
        self._stack.setCurrentWidget(self.pages[shown])
        self.docks.show_only(_PANELS_BESIDE.get(shown, frozenset()))
        stack = getattr(self.pages[shown], "undo_stack", session.history.stack)
        self._undo.addStack(stack)
        self._undo.setActiveStack(stack)
        self.notices.raise_()
        self.status.set_page(shown)
        self._update_commands()

    def _make_page(self, name: str) -> QWidget:
        """These are made when first wanted, to keep them off the start-up path."""
        if name == "smoke":
            from plumelab_app.gui.smoke.workspace import SmokeWorkspace

            return SmokeWorkspace(self.session.tasks, self.session.home)
        if name == "sweep":
            from plumelab_app.gui.panels.sweep import SweepPanel

            return SweepPanel(self.session, self.commands)
        if name == "catalogue":
            return CataloguePanel(self.session, self.commands)
        return ComparePanel(self.session, self.commands)

    def rehearse(self) -> None:
        """Do now, unseen, the first-time work that would otherwise delay the first image."""
        spectrum = self.docks.panels["spectrum"]
        assert isinstance(spectrum, SpectrumPanel)
        spectrum.plot.show_plot(LinePlot([Line([0, 1], [0, 1], "⁻¹")], "", ""))
        for plot in self.findChildren(PlotView):
            plot.prepare()
        self.docks.rehearse()
        self.scene.grab()
        spectrum.grab()
        spectrum.plot.show_message("")

    def reveal(self, name: str) -> None:
        """A page or a panel."""
        if name in PAGES:
            self.show_page(name)
            return
        if name in ("evidence", "settings", "cube") and self.page != "scene":
            self.show_page("scene")
        self.docks.reveal(name)

    def focus_search(self) -> None:
        library = self.docks.panels["library"]
        assert isinstance(library, LibraryPanel)
        self.reveal("library")
        library.search.setFocus()
        library.search.selectAll()

    def open_example(self, name: str) -> None:
        self.files.open_example(name, run=name == "demo")

    def use_theme(self, name: str) -> None:
        theme.apply_theme(name)
        self.session.preferences.set("theme", name)
        self._update_commands()

    def _on_opened(self) -> None:
        self.session.display.use_tool("select")
        self.show_page("scene")
        self.scene.view.setFocus()
        self.reveal("spectrum")
        self.reveal("findings")
        if (run := self.session.runs.current) and run.result:
            self._examine_first_plume(run.result)

    def _examine_first_plume(self, result: Result) -> None:
        if result.plumes:
            self.session.selection.examine(Probe("plume", plume_id=result.plumes[0].id))
            self.docks.suggest("evidence")

    def _on_run_began(self, run: Run) -> None:
        """Its curves come to the front if it has any, and so does its score."""
        if not (task := run.task):
            return

        waiting = True

        def on_first_curve() -> None:
            nonlocal waiting
            if waiting and run is self.session.runs.current:
                waiting = False
                self.docks.suggest("traces")
                project = run.record.project
                self.docks.suggest(
                    "confusion" if project.plumes or project.truth_file else "findings"
                )

        task.traced.connect(on_first_curve)
        task.curved.connect(on_first_curve)

    def _on_run_ended(self, run: Run) -> None:
        session, task = self.session, run.task
        if task and task.status == Status.CRASHED:
            resume = "Resume", lambda: session.runs.resume(run) if run.can_resume else None
            session.notify(f"{run.title}: {task.error} Nothing else is lost.", "error", resume)
        elif task and task.status == Status.FAILED:
            session.notify(f"{run.title}: {task.error}", "error")
        elif run is session.runs.current and (result := run.result):
            if not (result.traces or result.curves):
                self.docks.suggest("findings")
            if result.scores and result.truth:
                self.docks.suggest("traces")
            else:
                self._examine_first_plume(result)

    def _on_sweep_ended(self) -> None:
        if self.page != "sweep":
            error, show = self.session.sweeps.error, ("Show", lambda: self.show_page("sweep"))
            text = f"The sweep ended: {error}" if error else "The sweep has ended."
            self.session.notify(text, "error" if error else "info", show)

    def _show_title(self) -> None:
        storage = self.session.storage
        self.setWindowTitle(
            f"{storage.name}{' •' * storage.unsaved} – Plumelab" if storage.name else "Plumelab"
        )

    def show_keys(self) -> None:
        keyed = [each for each in self.commands.values() if not each.shortcut().isEmpty()]
        rows = [
            *_MOUSE,
            *((each.shortcut().toString(), each.text().replace("&", "")) for each in keyed),
        ]
        dialog, table = QDialog(self), TableView()
        dialog.setWindowTitle("Mouse and keyboard")
        table.show_table(Table("Mouse and keyboard", ("Do this", "To"), rows))
        dialog.setLayout(column(table, margin=10))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.resize(500, 600)
        dialog.show()

    def show_about(self) -> None:
        text = f"Plumelab {__version__} finds, names and measures gas plumes in infrared cubes."
        self.dialogs.ask("About Plumelab", text, ["Close"])

    # Drops and closing

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        _accept_copies(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        _accept_copies(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_paths(_accept_copies(event))

    def open_paths(self, paths: list[Path]) -> None:
        if any(each.name == _SMOKE_FILE or (each / _SMOKE_FILE).is_file() for each in paths):
            self.show_page("smoke")
        if self.page == "smoke":
            self.pages["smoke"].open_paths(paths)
        else:
            self.files.open_paths(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._leaving:
            self._shut_down()
            return
        event.ignore()
        if "smoke" in self.pages and not self.pages["smoke"].confirm_close():
            return
        if self.exports.writing:
            question = "An export is still being written. Quit without it?"
            if self.dialogs.ask("Export under way", question, ["Quit", "Wait"]) == "Wait":
                return
        # Later, because a window cannot be closed from inside its own close event.
        self.files.after_saving(lambda: QTimer.singleShot(0, self, self.leave))

    def leave(self, *, keep_unsaved: bool = False) -> None:
        """Close without a question. Unsaved work that is kept is offered at the next start."""
        self.session.autosave.keep_on_close = keep_unsaved
        self._leaving = True
        self.close()

    def _shut_down(self) -> None:
        self.docks.remember()
        self.session.preferences.set("geometry", self.saveGeometry())
        self.hide()
        if "smoke" in self.pages:
            self.pages["smoke"].shutdown()
        self.session.close()
        self._collector.close()


def _accept_copies(event: QDropEvent) -> list[Path]:
    """Never a move, after which the source of the drag may delete its files. On X11 the source
    hears the action that was accepted while hovering, so the drop alone is too late to say."""
    paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
    event.setDropAction(Qt.DropAction.CopyAction)
    event.setAccepted(bool(paths) and event.dropAction() == Qt.DropAction.CopyAction)
    return paths
