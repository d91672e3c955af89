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
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from plumelab.reports.plots import Line, LinePlot
from plumelab.results.result import Result
from plumelab_app.gui.graphics import theme
from plumelab_app.gui.panels.base import Panel
from plumelab_app.gui.shell.choice_dialog import ChoiceDialog
from plumelab_app.gui.shell.collector import Collector
from plumelab_app.gui.shell.commands import make_actions
from plumelab_app.gui.shell.commands.viewing import PAGES
from plumelab_app.gui.shell.dialogs import Dialogs
from plumelab_app.gui.shell.docks import Docks
from plumelab_app.gui.shell.exporting import Exports
from plumelab_app.gui.shell.help import Help
from plumelab_app.gui.shell.menus import MenuBar, ToolBar
from plumelab_app.gui.shell.opening import Files
from plumelab_app.gui.shell.panels import Panels
from plumelab_app.gui.shell.status import Notices, StatusBar
from plumelab_app.gui.state.run import ProjectRun
from plumelab_app.gui.state.session import Session
from plumelab_app.gui.state.tasks import Status
from plumelab_app.gui.state.viewing import Probe
from plumelab_app.gui.widgets.plot_view import PlotView

# Other pages have none.
_PANELS_BESIDE = {"scene": None} | dict.fromkeys(("sweep", "sequence"), frozenset({"library"}))
_SMOKE_FILE = "smoke-workspace.json"


class MainWindow(QMainWindow):
    export_requested = Signal(object)  # see `widgets.exporting`

    def __init__(self, home: Path, dialogs: Dialogs | None = None) -> None:
        """`home` is the folder for preferences and unsaved work."""
        super().__init__()
        self._collector = Collector(self)
        self.session = session = Session(home, self)
        theme.apply_theme("light" if session.preferences.text("theme") == "light" else "dark")
        self.page = "scene"
        self.images_only = False
        self._leaving = False
        self.dialogs = dialogs or Dialogs(self, session.preferences)
        self.files = Files(session, self.dialogs)
        self.exports = Exports(session, self.dialogs)
        self.help = Help(self, self.dialogs)
        self.commands, self._update_commands = make_actions(
            session, self, self.files, self.exports, self.help
        )
        self._undo = self._make_undo()
        self.addActions(list(self.commands.values()))
        self._panels = Panels(session, self.commands)
        self.scene, self.welcome = self._panels.scene, self._panels.welcome
        self.pages: dict[str, Any] = {"welcome": self.welcome, "scene": self.scene}
        self._stack = QStackedWidget()
        self._stack.addWidget(self.scene)
        # Without this, the widest page sets the minimum width even while it is hidden.
        self._stack.setMinimumSize(480, 240)
        self.setCentralWidget(self._stack)
        self.docks = Docks(self, self._panels.docked, session.preferences)
        self.toolbar = ToolBar(session.document, session.notifier, self.commands)
        self.addToolBar(self.toolbar)
        menus = MenuBar(session, self.commands, self.files, self.exports, self.docks)
        menus.recent_chosen.connect(self.open_recent)
        self.setMenuBar(menus)
        self.status = StatusBar(
            session.document,
            session.runs,
            session.sweeps,
            session.selection,
            session.display,
            session.loader,
            session.threads,
            session.tasks,
            session.chores,
        )
        self.setStatusBar(self.status)
        self.notices = Notices(self._stack, session.document, session.notifier)
        self.setWindowIcon(theme.application_icon())
        self.setAcceptDrops(True)
        if not self.restoreGeometry(session.preferences.layout("geometry")):
            self.resize(QSize(1600, 960).boundedTo(self.screen().availableSize() - QSize(0, 28)))
        self._connect()
        self.show_page("scene")
        self._show_title()

    def _make_undo(self) -> QUndoGroup:
        group = QUndoGroup(self)
        group.addStack(self.session.document.history.stack)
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
            session.reviewing.changed,
            selection.probe_changed,
            session.display.axis_changed,
        ):
            signal.connect(self._update_commands)
        selection.shape_changed.connect(self._update_commands)
        selection.chemical_changed.connect(self._update_commands)
        session.storage.changed.connect(self._show_title)
        session.storage.opened.connect(self._on_opened)
        session.notifier.wanted.connect(self.reveal)
        session.runs.began.connect(self._on_run_began)
        session.runs.ended.connect(self._on_run_ended)
        session.sweeps.ended.connect(self._on_sweep_ended)
        session.loader.relink_wanted.connect(self.commands["relink"].trigger)
        session.loader.choice_needed.connect(
            lambda *asked: ChoiceDialog(self, session.threads, self.dialogs, *asked).open()
        )
        self.export_requested.connect(self.exports.drawing)
        self.welcome.example_chosen.connect(self.files.try_example)
        self.welcome.file_chosen.connect(lambda path: self.open_paths([path]))

    # Pages and panels

    def show_page(self, name: str) -> None:
        session = self.session
        empty = session.document.project.cube is None and not session.runs.all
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
        self.images_only &= shown == "scene"
        beside = _PANELS_BESIDE.get(shown, frozenset())
        self.docks.show_only(frozenset() if self.images_only else beside)
        self.toolbar.setHidden(self.images_only)  # last, or the saved layout would keep it hidden
        stack = getattr(self.pages[shown], "undo_stack", session.document.history.stack)
        self._undo.addStack(stack)
        self._undo.setActiveStack(stack)
        self.notices.raise_()
        self.status.set_page(shown)
        self._update_commands()

    def _make_page(self, name: str) -> QWidget:
        if name == "smoke":
            from plumelab_app.gui.smoke.workspace import SmokeWorkspace

            return SmokeWorkspace(self.session, self.dialogs)
        if name == "sequence":
            return self._panels.make_sequence_page(self.dialogs)
        return self._panels.make_page(name)

    def warm_up(self) -> None:
        """Do now, unseen, the first-time work that would otherwise delay the first image."""
        spectrum = self._panels.spectrum
        spectrum.plot.show_plot(LinePlot([Line([0, 1], [0, 1], "⁻¹")], "", ""))
        for plot in self.findChildren(PlotView):
            plot.prepare()
        for view in (self.scene.view, self.scene.map):
            view.canvas.prepare()
        self.docks.warm_up()
        self.scene.grab()
        spectrum.grab()
        spectrum.plot.show_message("")

    def reveal(self, name: str) -> None:
        """A page or a panel."""
        if name in PAGES:
            self.show_page(name)
            return
        if name in ("evidence", "settings", "cube", "review") and self.page != "scene":
            self.show_page("scene")
        self.docks.reveal(name)

    def focus_search(self) -> None:
        if self.images_only:
            self.toggle_images_only()
        self.reveal("library")
        self._panels.library.search.setFocus()
        self._panels.library.search.selectAll()

    def toggle_images_only(self) -> None:
        self.images_only = not self.images_only
        self.show_page("scene")

    def reset_layout(self) -> None:
        self.docks.reset()
        self.images_only = False
        self.show_page(self.page)

    def zoom_by(self, factor: float) -> None:
        self.scene.view.zoom_by(factor)

    def fit(self) -> None:
        self.scene.camera.fit()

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

    def _on_run_began(self, run: ProjectRun) -> None:
        """At its first trace or curve, raise Traces, and Confusion or Findings."""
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

    def _on_run_ended(self, run: ProjectRun) -> None:
        session, task = self.session, run.task
        if task and task.status == Status.CRASHED:
            resume = "Resume", lambda: session.runs.resume(run) if run.can_resume else None
            session.notifier.notify(
                f"{run.title}: {task.error} Nothing else is lost.", "error", resume
            )
        elif task and task.status == Status.FAILED:
            session.notifier.notify(f"{run.title}: {task.error}", "error")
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
            self.session.notifier.notify(text, "error" if error else "info", show)

    def _show_title(self) -> None:
        storage = self.session.storage
        self.setWindowTitle(
            f"{storage.name}{' •' * storage.unsaved} – Plumelab" if storage.name else "Plumelab"
        )

    # Drops and closing

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        _accept_copies(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        _accept_copies(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_paths(_accept_copies(event))

    def open_paths(self, paths: list[Path]) -> None:
        if any(map(_is_smoke_workspace, paths)):
            self.show_page("smoke")
        if self.page == "smoke":
            self.pages["smoke"].open_paths(paths)
        else:
            self.files.open_paths(paths)

    def open_recent(self, path: Path) -> None:
        (self.open_paths if _is_smoke_workspace(path) else self.files.open_paths)([path])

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


def _is_smoke_workspace(path: Path) -> bool:
    return path.name == _SMOKE_FILE or (path / _SMOKE_FILE).is_file()


def _accept_copies(event: QDropEvent) -> list[Path]:
    """The dropped files, accepted as a copy: after a move, the drag's source may delete them.
    On X11 the source uses the action accepted while hovering, so every drag event needs this."""
    paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
    event.setDropAction(Qt.DropAction.CopyAction)
    event.setAccepted(bool(paths) and event.dropAction() == Qt.DropAction.CopyAction)
    return paths
