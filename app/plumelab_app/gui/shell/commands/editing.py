"""The tools, and commands that edit the project."""

from functools import partial

from plumelab_app.gui.shell.commands.command import Command
from plumelab_app.gui.state.session import Session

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
    "named": (
        "Add a named region",
        "O",
        "shape-polygon-plus",
        "Drag a box, or click corners and double-click, for its statistics and mean spectrum.",
    ),
    "named-ellipse": ("Add a named ellipse", "", "shape-oval-plus", "Drag across it."),
    "named-freehand": ("Add a named region freehand", "", "lasso", "Drag around it."),
    "profile": (
        "Profile along a line",
        "L",
        "chart-timeline-variant",
        "Drag a line, for the image's values along it.",
    ),
    "ruler": ("Ruler", "M", "ruler", "Drag on either image, for a distance and a bearing."),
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


def edit_commands(session: Session) -> dict[str, Command]:
    editing, selection, display = session.editing, session.selection, session.display

    def escape() -> None:
        if display.tool == "select":
            selection.clear()
        display.use_tool("select")

    def use(tool: str) -> None:
        display.use_tool(tool)
        session.notifier.wanted.emit("scene")

    tools = {
        f"tool-{name}": Command(
            text,
            partial(use, name),
            lambda: session.document.scene,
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
            lambda: (
                selection.plume or selection.region_selected or selection.named_index is not None
            ),
            "Del Backspace",
            "trash-can-outline",
            "The selected plume or region",
        ),
        "escape": Command("Select nothing", escape, key="Esc"),
        "clear-plumes": Command(
            "Remove every plume",
            lambda: session.document.edit("Remove plumes", plumes=()),
            lambda: session.document.project.plumes,
        ),
        "clear-pins": Command(
            "Clear pinned spectra",
            lambda: session.document.edit("Clear pins", pins=()),
            lambda: session.document.project.pins,
        ),
        "clear-region": Command(
            "Clear the region",
            editing.clear_region,
            lambda: session.document.project.region or session.document.project.region_file,
        ),
        "clear-profile": Command(
            "Clear the profile",
            lambda: session.document.edit("Clear profile", profile=None),
            lambda: session.document.project.profile,
        ),
        "clear-truth": Command(
            "Forget the truth file",
            lambda: session.document.edit("Forget truth", truth_file="", truth_gas=""),
            lambda: session.document.project.truth_file,
        ),
        "reset-background": Command(
            "Reset the background mask",
            editing.reset_background,
            lambda: (
                session.document.project.background_file
                or session.document.project.background_edits
            ),
        ),
        "bad-band": Command(
            "Mark this band bad or good",
            lambda: editing.toggle_bad_band(display.look.band),
            lambda: session.document.scene,
            "B",
        ),
    }
