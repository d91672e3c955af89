"""Commands that change what is on show."""

from functools import partial
from typing import TYPE_CHECKING

from plumelab_app.gui.graphics.theme import colours
from plumelab_app.gui.shell.commands.command import Command

if TYPE_CHECKING:
    from plumelab_app.gui.shell.window import MainWindow

PAGES = {
    "scene": "Scene",
    "compare": "Compare",
    "catalogue": "Figures",
    "sweep": "Detection limits",
    "smoke": "Smoke",
}


def view_commands(window: "MainWindow") -> dict[str, Command]:
    session, display = window.session, window.session.display

    def step_band(by: int) -> None:
        count = len(session.require_scene().plain.bands)
        display.change(band=min(max(display.look.band + by, 0), count - 1))

    def scene() -> object:
        return session.scene

    def has_page(name: str) -> bool:
        return name in ("scene", "smoke") or bool(session.project.cube or session.runs.all)

    def flip() -> None:
        display.change(plumes="after" if display.look.plumes == "before" else "before")

    pages = {
        f"page-{name}": Command(
            text,
            partial(window.show_page, name),
            partial(has_page, name),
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
