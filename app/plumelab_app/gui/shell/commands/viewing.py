"""Commands that change what is on show."""

from functools import partial
from typing import Protocol

from plumelab_app.gui.graphics.theme import colours
from plumelab_app.gui.shell.commands.command import Command
from plumelab_app.gui.state.session import Session

PAGES = {
    "scene": "Scene",
    "compare": "Compare",
    "catalogue": "Figures",
    "sweep": "Detection limits",
    "smoke": "Smoke",
    "sequence": "Sequence",
}


class Frame(Protocol):
    """What these commands need of the window."""

    page: str
    images_only: bool

    def show_page(self, name: str) -> None: ...
    def toggle_images_only(self) -> None: ...
    def zoom_by(self, factor: float) -> None: ...
    def fit(self) -> None: ...
    def focus_search(self) -> None: ...
    def use_theme(self, name: str) -> None: ...
    def reset_layout(self) -> None: ...
    def close(self) -> bool: ...


def view_commands(session: Session, window: Frame) -> dict[str, Command]:
    display = session.display

    def step_band(by: int) -> None:
        if display.look.one_component and display.every_layer:
            last = len(display.every_layer.names) - 1
            display.change(component=min(max(display.look.component + by, 0), last))
            return
        count = len(session.document.require_scene().plain.bands)
        display.change(band=min(max(display.look.band + by, 0), count - 1))

    def scene() -> object:
        return session.document.scene

    def has_page(name: str) -> bool:
        if name == "sequence":
            return bool(session.document.project.frames)
        return name in ("scene", "smoke") or bool(session.document.project.cube or session.runs.all)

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
        "zoom-in": Command("Zoom in", lambda: window.zoom_by(1.5), scene, "Ctrl++ Ctrl+="),
        "zoom-out": Command("Zoom out", lambda: window.zoom_by(1 / 1.5), scene, "Ctrl+-"),
        "fit": Command("Fit to view", window.fit, scene, "Ctrl+0"),
        "images-only": Command(
            "Images only",
            window.toggle_images_only,
            lambda: window.images_only or session.document.scene or session.runs.all,
            "F11 I",
            "fullscreen",
            "Give the images the whole window, or bring the panels back",
            lambda: window.images_only,
        ),
        "next-band": Command("Next band", partial(step_band, 1), scene, "PgUp ]"),
        "previous-band": Command("Previous band", partial(step_band, -1), scene, "PgDown ["),
        "before-after": Command(
            "Before and after embedding", flip, lambda: session.document.project.plumes, "\\"
        ),
        "wavenumbers": Command(
            "Spectra in cm⁻¹",
            lambda: display.use_wavenumbers(not display.in_wavenumbers),
            key="U",
            checked=lambda: display.in_wavenumbers,
        ),
        "search": Command(
            "Search the library", window.focus_search, lambda: session.document.loaded, "Ctrl+F"
        ),
        "dark": Command(
            "Dark theme",
            lambda: window.use_theme("light" if colours().name == "dark" else "dark"),
            key="Ctrl+T",
            checked=lambda: colours().name == "dark",
            everywhere=True,
        ),
        "reset-layout": Command("Reset the layout", window.reset_layout),
        "quit": Command("&Quit", window.close, key="Ctrl+Q", everywhere=True),
    }
