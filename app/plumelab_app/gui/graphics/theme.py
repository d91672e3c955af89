"""Colours, type and icons, in a light and a dark version."""

import functools
from dataclasses import asdict, dataclass
from pathlib import Path
from string import Template

import qtawesome
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from plumelab.reports.colours import GAS_COLOURS
from plumelab_resources import resource

NO_GAS_COLOUR = "#9aa0aa"
REJECTED_COLOUR = "#c9b8ff"


@dataclass(frozen=True)
class Colours:
    name: str
    window: str
    panel: str
    canvas: str  # behind images
    field: str
    border: str
    hover: str
    selected: str
    text: str
    muted: str
    faint: str
    accent: str
    accent_hover: str
    good: str
    good_ground: str
    warning: str
    warning_ground: str
    error: str
    error_ground: str


THEMES = {
    "dark": Colours(
        "dark", "#15171c", "#20232b", "#1a1c22", "#171a20", "#363b47", "#2c303a", "#27406b",
        "#e4e7ee", "#9ba3b2", "#626a79", "#3473e0", "#4a86ee",
        "#7fdcae", "#1b382d", "#f5c86b", "#3e331a", "#ffa39c", "#452325",
    ),
    "light": Colours(
        "light", "#e9ebf0", "#ffffff", "#f6f7f9", "#f8f9fb", "#d0d5de", "#e3e7ee", "#d3e2fb",
        "#1c212b", "#5a6372", "#9ba3b1", "#2563d6", "#1c53b8",
        "#14633f", "#dcf3e6", "#7a4e00", "#fdf0cf", "#a3231b", "#fde2df",
    ),
}  # fmt: skip

_current = THEMES["dark"]
# Icons read these objects each time they paint, so a change of theme recolours them all.
_ICON, _DISABLED_ICON = QColor(_current.text), QColor(_current.faint)


def colours() -> Colours:
    """The theme in force. A widget that copies from it looks again on `QEvent.PaletteChange`."""
    return _current


def series_colour(index: int) -> str:
    return GAS_COLOURS[index % len(GAS_COLOURS)]


def apply_theme(name: str) -> None:
    global _current
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if application.property("theme") == name:
        return
    if not application.property("theme"):
        application.setStyle("Fusion")
        application.setFont(_font())
    application.setProperty("theme", name)
    _current = THEMES[name]
    _ICON.setRgb(QColor(_current.text).rgb())
    _DISABLED_ICON.setRgb(QColor(_current.faint).rgb())
    application.setPalette(_palette(_current))
    sheet = Template(resource("interface", "style.qss").read_text("utf-8"))
    folder = resource("interface").as_posix()
    application.setStyleSheet(sheet.substitute(asdict(_current), folder=folder))


def icon(name: str, colour: str | None = None) -> QIcon:
    """A Material Design icon, such as "play" or "folder-open-outline"."""
    return _icon_font().icon(f"mdi6.{name}", color=colour or _ICON, color_disabled=_DISABLED_ICON)


def application_icon() -> QIcon:
    return QIcon(str(resource("interface", "plumelab.svg")))


@functools.cache
def _icon_font() -> qtawesome.IconicFont:
    # qtawesome.icon would load all twelve of its fonts, which takes a third of a second.
    fonts = Path(qtawesome.__file__).with_name("fonts")
    glyphs, names = (next(fonts.glob(f"materialdesignicons6-*.{end}")) for end in ("ttf", "json"))
    return qtawesome.IconicFont(("mdi6", glyphs.name, names.name, str(fonts)))


def _font() -> QFont:
    for path in resource("interface").glob("*.otf"):
        QFontDatabase.addApplicationFont(str(path))
    font = QFont("Inter")
    font.setPixelSize(12)
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    return font


def _palette(theme: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.panel), QColor(theme.window))
    inks = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText)
    for ink in inks:
        palette.setColor(ink, QColor(theme.text))
        palette.setColor(QPalette.ColorGroup.Disabled, ink, QColor(theme.faint))
    for part, colour in {
        role.Base: theme.panel,
        role.AlternateBase: theme.field,
        role.ToolTipBase: theme.panel,
        role.Highlight: theme.selected,
        role.PlaceholderText: theme.faint,
        role.Link: theme.accent,
    }.items():
        palette.setColor(part, QColor(colour))
    return palette
