"""The first screen: open something, or try an example."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QPushButton

from plumelab.simulate.examples import DEMONSTRATION, EXAMPLES
from plumelab_app.gui.graphics.theme import application_icon, icon
from plumelab_app.gui.panels.base import Actions, Panel, command_button
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.preferences import Preferences
from plumelab_app.gui.widgets.cards import Card, CardList
from plumelab_app.gui.widgets.controls import Label, column, grid, holder, row

_ICONS = {
    DEMONSTRATION: "play-circle-outline",
    "nonlinear": "chart-bell-curve",
    "challenge": "trophy-outline",
}


class WelcomePanel(Panel):
    example_chosen = Signal(str)
    file_chosen = Signal(object)

    def __init__(self, document: OpenProject, preferences: Preferences, actions: Actions) -> None:
        super().__init__(document)
        self._preferences = preferences
        self.setProperty("role", "")
        logo = QLabel()
        logo.setPixmap(application_icon().pixmap(60, 60))
        words = column(
            Label("Plumelab", "title"),
            Label("Find, name and measure gas plumes in long-wave infrared cubes.", "muted"),
            spacing=0,
        )
        opening = row(
            command_button(actions["open"], "Open a cube or project…", primary=True),
            Label("or drop one, or a library folder, anywhere on this window", "muted"),
            None,
            spacing=10,
        )
        self.cards = {
            name: _card(
                _ICONS.get(name, "image-filter-hdr"),
                recipe.title,
                recipe.summary,
                partial(self.example_chosen.emit, name),
            )
            for name, recipe in EXAMPLES.items()
        }
        self.cards["smoke"] = _card(
            "fire",
            "Smoke",
            "Segment smoke in folders of satellite images",
            actions["page-smoke"].trigger,
        )
        cards = grid(10)
        for place, card in enumerate(self.cards.values()):
            cards.addWidget(card, *divmod(place, 3))
        self.recent = CardList()
        self.recent.setStyleSheet("background: transparent")
        self.recent.setFixedHeight(140)
        self.recent.picked.connect(self.file_chosen)
        self._recent = holder(column(Label("Recent", "heading"), self.recent))
        examples = column(
            row(
                Label("Examples", "heading"),
                Label("simulated scenes, modelled signatures", "muted"),
                None,
            ),
            cards,
        )
        page = holder(
            column(
                None,
                row(logo, words, None, spacing=14),
                opening,
                examples,
                self._recent,
                None,
                spacing=22,
            )
        )
        page.setFixedWidth(800)
        self.setLayout(row(None, page, None))
        self.follow(document.started)

    def refresh(self) -> None:
        recent = [path for path in self._preferences.recent if path.exists()][:5]
        self._recent.setVisible(bool(recent))
        self.recent.show_cards([Card(path, path.name, str(path.parent)) for path in recent])


def _card(symbol: str, title: str, summary: str, on_click: Callable[[], object]) -> QPushButton:
    card, picture, text = QPushButton(), QLabel(), Label(summary, "muted", wrap=True)
    picture.setPixmap(icon(symbol, "#e8893c").pixmap(26, 26))
    text.setAlignment(Qt.AlignmentFlag.AlignTop)
    text.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    words = column(Label(title, "heading"), text, grow=text, spacing=3)
    card.setLayout(row(column(picture, None), words, grow=words, margin=12, spacing=10))
    card.setProperty("role", "card")
    card.setAccessibleName(title)
    card.setFixedHeight(92)
    card.setCursor(Qt.CursorShape.PointingHandCursor)
    card.clicked.connect(lambda: on_click())
    return card
