"""Every command of the window, as a table. Menus, the toolbar and panels' buttons refer to it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence

from plumelab.project.record import STARTER
from plumelab_app.state.runs import Run
from plumelab_app.state.session import Session
from plumelab_app.state.tasks import Status
from plumelab_app.widgets.controls import tooltip
from plumelab_app.widgets.theme import colours, icon

if TYPE_CHECKING:
    from plumelab_app.shell.window import MainWindow

Test = Callable[[], object]


@dataclass(frozen=True)
class Command:
    text: str
    run: Callable[[], object]
    enabled: Test = lambda: True
    key: str = ""
    icon: str = ""
    tip: str = ""
    checked: Test | None = None
    everywhere: bool = False  # also while the smoke workspace is on show


TOOLS = {
    "select": (
        "Select",
        "V",
        "cursor-default-outline",
        "Click a plume to edit it, or a pixel for its evidence. Double-click pins a spectrum.",
    ),
    "region": (
        "Draw a region",
        "G",
        "selection-drag",
        "Drag a box, or click corners and double-click, for its evidence or a second stage.",
    ),
    "pin": (
        "Pin a spectrum",
        "N",
        "pin-outline",
        "Click a pixel to keep its spectrum on show, and again to remove it.",
    ),
    "rectangle": (
        "Rectangular plume",
        "R",
        "rectangle-outline",
        "Drag to embed the gas highlighted in the library.",
    ),
    "ellipse": (
        "Elliptical plume",
        "E",
        "ellipse-outline",
        "Drag to embed the gas highlighted in the library.",
    ),
    "polygon": (
        "Polygonal plume",
        "P",
        "vector-polygon",
        "Click corners and double-click, or drag freehand, to embed the highlighted gas.",
    ),
    "wind": (
        "Wind-blown plume",
        "W",
        "weather-windy",
        "Drag from the source downwind, to embed the highlighted gas.",
    ),
    "exclude": (
        "Leave out of the background",
        "X",
        "vector-square-remove",
        "Drag a box, or click corners, around pixels that must not count as background.",
    ),
    "allow": (
        "Allow in the background",
        "A",
        "vector-square-plus",
        "Drag a box, or click corners, around pixels that may count as background.",
    ),
}
PAGES = {
    "scene": "Scene",
    "compare": "Compare",
    "catalogue": "Figures",
    "sweep": "Detection limits",
    "smoke": "Smoke",
}


def make_actions(window: "MainWindow") -> tuple[dict[str, QAction], Callable[[], None]]:
    """The actions by name, and a function that brings their states up to date."""
    session = window.session
    commands = _files(window) | _exports(window) | _edits(session) | _runs(session) | _views(window)
    actions: dict[str, QAction] = {}

    def perform(command: Command, _checked: bool = False) -> None:
        session.attempt(command.run)
        update()  # Qt has already flipped a checkable action, whatever came of the command

    for name, command in commands.items():
        actions[name] = action = QAction(command.text, window)
        if command.icon:
            action.setIcon(icon(command.icon))
        action.setShortcuts([QKeySequence(key) for key in command.key.split()])
        action.setCheckable(command.checked is not None)
        action.setStatusTip(command.tip)
        keys = f" ({command.key.split()[0]})" if command.key else ""
        action.setToolTip(tooltip(f"{command.text.replace('&', '')}{keys}\n{command.tip}".strip()))
        action.triggered.connect(partial(perform, command))
        window.addAction(action)

    def update() -> None:
        for name, command in commands.items():
            here = command.everywhere or window.page != "smoke"
            actions[name].setEnabled(here and bool(command.enabled()))
            if command.checked:
                actions[name].setChecked(bool(command.checked()))

    return actions, update


def _files(window: "MainWindow") -> dict[str, Command]:
    session, files = window.session, window.files

    def project() -> bool:
        return session.project.cube is not None or bool(session.runs.all)

    def scene() -> object:
        return session.scene

    return {
        "open": Command(
            "&Open…",
            files.open,
            key="Ctrl+O",
            icon="folder-open-outline",
            tip="A cube, a project or a result",
        ),
        "save": Command("&Save project", files.save, project, "Ctrl+S", "content-save-outline"),
        "save-as": Command("Save project &as…", files.save_as, project, "Ctrl+Shift+S"),
        "close": Command("&Close project", files.close_project, project, "Ctrl+W"),
        "relink": Command(
            "Relink the cube…",
            files.relink,
            lambda: session.project.cube and session.project.cube.path,
            tip="Find a cube that has moved",
        ),
        "quit": Command("&Quit", window.close, key="Ctrl+Q", everywhere=True),
        "add-library": Command(
            "Add a &library folder…",
            files.add_library,
            key="Ctrl+L",
            tip="PNNL, NIST, HITRAN and other signatures",
        ),
        "add-signatures": Command("Add signature files…", files.add_signatures),
        "add-starter": Command(
            "Add the modelled starter set",
            lambda: session.inputs.add_library([STARTER]),
            lambda: STARTER not in session.project.library_paths,
            tip="Approximate signatures, for simulation and teaching",
        ),
        "load-plumes": Command(
            "Plumes…", files.load_plumes, scene, tip="Embed the plumes of a TOML file"
        ),
        "load-truth": Command(
            "Truth…", files.load_truth, scene, tip="Load a truth file to score runs against"
        ),
        "load-truth-mask": Command(
            "Truth mask for the highlighted gas…",
            files.load_truth_mask,
            lambda: scene() and session.selection.chemical,
            tip="An image of where one gas really is",
        ),
        "load-region": Command(
            "Region mask…", files.load_region, scene, tip="Load a mask to serve as the region"
        ),
        "load-background": Command(
            "Background mask…",
            files.load_background,
            scene,
            tip="Load a mask of the pixels that may count as background",
        ),
        "load-transmittance": Command(
            "Transmittance…", files.load_transmittance, scene, tip="Use your own atmosphere"
        ),
    }


def _exports(window: "MainWindow") -> dict[str, Command]:
    session, exports = window.session, window.exports

    def result() -> object:
        return session.runs.current and session.runs.current.result

    return {
        "report": Command(
            "&Report…",
            exports.report,
            lambda: session.runs.finished or session.sweeps,
            "Ctrl+P",
            "file-document-outline",
            "A PDF or web page of the finished runs on this scene",
        ),
        "export-result": Command(
            "Result file…",
            exports.result,
            result,
            tip="The current run as HDF5, for scripts and the command line",
        ),
        "export-plumes": Command("Plume outlines as GeoJSON…", exports.plumes, result),
        "export-all": Command("Every figure, table and map…", exports.everything, result),
        "export-cube": Command(
            "Embedded cube, truth and recipe…",
            exports.embedded_cube,
            lambda: session.scene and session.project.plumes,
            tip="A copy of the cube with the plumes in it, marked synthetic",
        ),
        "copy-replay": Command("Copy the replay command", exports.copy_replay, result),
    }


def _edits(session: Session) -> dict[str, Command]:
    editing, selection, display = session.editing, session.selection, session.display

    def escape() -> None:
        if display.tool == "select":
            selection.clear()
        display.use_tool("select")

    def use(tool: str) -> None:
        display.use_tool(tool)
        session.wanted.emit("scene")

    tools = {
        f"tool-{name}": Command(
            text,
            partial(use, name),
            lambda: session.scene,
            key,
            symbol,
            tip,
            partial(lambda name: display.tool == name, name),
        )
        for name, (text, key, symbol, tip) in TOOLS.items()
    }
    return tools | {
        "duplicate": Command(
            "&Duplicate plume",
            editing.duplicate_plume,
            lambda: selection.plume,
            "Ctrl+D",
            "content-duplicate",
        ),
        "delete": Command(
            "Delete",
            editing.delete_selected,
            lambda: selection.plume or selection.region_selected,
            "Del Backspace",
            "trash-can-outline",
            "The selected plume or region",
        ),
        "escape": Command("Select nothing", escape, key="Esc"),
        "clear-plumes": Command(
            "Remove every plume",
            lambda: session.edit("Remove plumes", plumes=()),
            lambda: session.project.plumes,
        ),
        "clear-pins": Command(
            "Clear pinned spectra",
            lambda: session.edit("Clear pins", pins=()),
            lambda: session.project.pins,
        ),
        "clear-region": Command(
            "Clear the region",
            editing.clear_region,
            lambda: session.project.region or session.project.region_file,
        ),
        "clear-truth": Command(
            "Forget the truth file",
            lambda: session.edit("Forget truth", truth_file="", truth_gas=""),
            lambda: session.project.truth_file,
        ),
        "reset-background": Command(
            "Reset the background mask",
            editing.reset_background,
            lambda: session.project.background_file or session.project.background_edits,
        ),
        "bad-band": Command(
            "Mark this band bad or good",
            lambda: editing.toggle_bad_band(display.look.band),
            lambda: session.scene,
            "B",
        ),
    }


def _runs(session: Session) -> dict[str, Command]:
    runs = session.runs

    def on_current(
        text: str,
        do: Callable[[Run], object],
        applies: Callable[[Run], object],
        key: str = "",
        symbol: str = "",
        tip: str = "",
    ) -> Command:
        return Command(
            text,
            lambda: runs.current and do(runs.current),
            lambda: runs.current and applies(runs.current),
            key,
            symbol,
            tip,
        )

    def status(run: Run) -> Status | None:
        return run.task.status if run.task else None

    def find() -> None:
        if not session.require_scene().library:
            session.wanted.emit("library")
        runs.launch()

    def resume(run: Run) -> None:
        run.task.resume() if run.task and run.active else runs.resume(run)

    return {
        "run": Command(
            "&Find plumes",
            find,
            lambda: session.scene,
            "Ctrl+Return F5",
            "play",
            "Run the chosen method on the whole cube, with the ticked gases",
        ),
        "run-region": Command(
            "Run on the &region",
            lambda: runs.launch(on_region=True),
            lambda: session.scene and session.scene.has_region,
            "Ctrl+Shift+Return",
            "play-box-outline",
            "Run the chosen method on the drawn region alone, keeping it out of the background",
        ),
        "run-found": on_current(
            "Second stage on what was found",
            lambda run: runs.launch(first_pass=run),
            lambda run: (
                session.scene
                and not run.active
                and run.final
                and (
                    run.final.areas
                    or (
                        run.final.findings.plume_id is not None
                        and run.final.findings.plume_id.any()
                    )
                )
            ),
            tip="Run the chosen method on this run's plumes alone, against a new background",
        ),
        "pause": on_current(
            "&Pause",
            lambda run: run.task.pause() if run.task else None,
            lambda run: status(run) == Status.RUNNING,
            "F6",
            "pause",
        ),
        "resume": on_current(
            "Res&ume",
            resume,
            lambda run: status(run) == Status.PAUSED or (session.scene and run.can_resume),
            "F7",
            "play-outline",
            "Carry on from where it paused, stopped or crashed",
        ),
        "stop": on_current(
            "&Stop and keep",
            runs.stop,
            lambda run: run.active,
            "F8",
            "stop",
            "A sampler keeps what it has. Press again to stop at once.",
        ),
        "extend": on_current(
            "&Extend",
            runs.extend,
            lambda run: session.scene and run.can_extend,
            tip="Sample for as long again",
        ),
        "repeat": on_current("Run again on this scene", runs.repeat, lambda run: session.scene),
        "remove-run": on_current("Remove this run", runs.remove, lambda run: True),
    }


def _views(window: "MainWindow") -> dict[str, Command]:
    session, display = window.session, window.session.display

    def step_band(by: int) -> None:
        count = len(session.require_scene().plain.bands)
        display.change(band=min(max(display.look.band + by, 0), count - 1))

    def scene() -> object:
        return session.scene

    def flip() -> None:
        display.change(plumes="after" if display.look.plumes == "before" else "before")

    pages = {
        f"page-{name}": Command(
            text,
            partial(window.show_page, name),
            key=f"Ctrl+{place}",
            checked=partial(lambda name: window.page == name, name),
            everywhere=True,
        )
        for place, (name, text) in enumerate(PAGES.items(), 1)
    }
    return pages | {
        "zoom-in": Command(
            "Zoom in", lambda: window.scene.view.zoom_by(1.5), scene, "Ctrl++ Ctrl+="
        ),
        "zoom-out": Command(
            "Zoom out", lambda: window.scene.view.zoom_by(1 / 1.5), scene, "Ctrl+-"
        ),
        "fit": Command("Fit to view", lambda: window.scene.camera.fit(), scene, "Ctrl+0"),
        "next-band": Command("Next band", partial(step_band, 1), scene, "PgUp ]"),
        "previous-band": Command("Previous band", partial(step_band, -1), scene, "PgDown ["),
        "before-after": Command(
            "Before and after embedding", flip, lambda: session.project.plumes, "\\"
        ),
        "wavenumbers": Command(
            "Spectra in cm⁻¹",
            lambda: display.use_wavenumbers(not display.in_wavenumbers),
            key="U",
            checked=lambda: display.in_wavenumbers,
        ),
        "search": Command(
            "Search the library", window.focus_search, lambda: session.inputs.loaded, "Ctrl+F"
        ),
        "dark": Command(
            "Dark theme",
            lambda: window.use_theme("light" if colours().name == "dark" else "dark"),
            key="Ctrl+T",
            checked=lambda: colours().name == "dark",
            everywhere=True,
        ),
        "reset-layout": Command("Reset the layout", lambda: window.docks.reset()),
        "keys": Command("Mouse and keyboard…", window.show_keys, key="F1", everywhere=True),
        "about": Command("About Plumelab", window.show_about, everywhere=True),
    }
