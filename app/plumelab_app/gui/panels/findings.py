"""The current run in words: its plumes or gases, then what it can say of the other gases."""

from PySide6.QtWidgets import QCheckBox

from plumelab.core.wording import counted, number
from plumelab.model.findings import PlumeFinding
from plumelab.reports import summary
from plumelab_app.gui.graphics.theme import NO_GAS_COLOUR, REJECTED_COLOUR
from plumelab_app.gui.panels.base import Actions, Panel
from plumelab_app.gui.state.outcome import Outcome
from plumelab_app.gui.state.session import Session
from plumelab_app.gui.state.viewing import Probe
from plumelab_app.gui.widgets.cards import Card, CardList
from plumelab_app.gui.widgets.controls import Label, button, column, holder, quietly, row, tooltip

_MOST_PLUMES, _MOST_LINES = 150, 40


class FindingsPanel(Panel):
    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__(session, actions)
        self.headline = Label("", "heading", wrap=True)
        self.caution = Label("", "warning", wrap=True)
        self.again = button(
            "Run again", self._run_again, "The same settings on the scene as it is now"
        )
        self.list = CardList("What a run finds is listed here.")
        self.list.picked.connect(self._examine)
        self.rejected = QCheckBox()
        self.rejected.toggled.connect(self._show_rejected)
        self._cards: tuple[object, list[Card]] = None, []
        self._cautions = holder(row(self.caution, self.again, grow=self.caution))
        self.headline.setContentsMargins(4, 2, 4, 0)
        parts = self.headline, self._cautions, self.rejected, self.list
        self.setLayout(column(*parts, grow=self.list, margin=6, spacing=5))
        self.follow(session.runs.updated, session.scene_changed, session.selection.probe_changed)
        self.follow(session.display.rejected_changed)

    def refresh(self) -> None:
        runs, probe = self.session.runs, self.session.selection.probe
        run = runs.current
        outcome = run.outcome if run else None
        self.again.setVisible(bool(run and outcome and runs.stale_because(run)))
        self.rejected.setVisible(bool(outcome and outcome.findings.rejected))
        if not (run and outcome):
            self.headline.say("")
            self._cautions.hide()
            self.list.show_cards([])
            return
        self.headline.say(outcome.headline or "So far:")
        marks = runs.warning(run), "Modelled signatures" if outcome.modelled else ""
        self.caution.say(" · ".join(filter(None, marks)))
        self._cautions.setVisible(any(marks))
        cautions = summary.cautions(outcome.result) if outcome.result else ()
        self.caution.setToolTip(tooltip("\n".join(cautions)))
        count = counted(len(outcome.findings.rejected), "candidate")
        self.rejected.setText(f"Show {count} judged not gas")
        self.rejected.setToolTip(tooltip(summary.rejected_text(outcome.findings)))
        shown = self.session.display.shows_rejected
        with quietly(self.rejected):
            self.rejected.setChecked(shown)
        if self._cards[0] != (outcome, shown):
            self._cards = (outcome, shown), self._describe(outcome)
        self.list.show_cards(self._cards[1], probe)

    def _describe(self, outcome: Outcome) -> list[Card]:
        plumes, result, colour = outcome.findings.plumes, outcome.result, self.session.colour
        cards = [
            self._card(Probe("plume", plume_id=each.id), summary.plume_name(each), each, outcome)
            for each in plumes[:_MOST_PLUMES]
        ]
        if len(plumes) > _MOST_PLUMES:
            cards.append(Card(None, "", text=f"The Figures page lists all {len(plumes):,} plumes."))
        if not plumes:
            cards += [
                Card(
                    None,
                    outcome.label(index),
                    counted(area, "pixel"),
                    colours=(colour(outcome.chemicals[index]),),
                )
                for index, area in outcome.areas.items()
            ]
        if self.session.display.shows_rejected:
            cards += [
                self._card(Probe("rejected", place=at), summary.candidate_name(at), each, outcome)
                for at, each in enumerate(outcome.findings.rejected)
            ]
        for title, lines, note in summary.coverage(result).said() if result else ():
            cards.append(Card(None, title, text="\n".join(filter(None, (*lines, note)))))
        if result and result.notes:
            cards.append(
                Card(None, "Notes", text="\n".join(summary.shortened(result.notes, _MOST_LINES)))
            )
        return cards

    def _card(self, probe: Probe, name: str, plume: PlumeFinding, outcome: Outcome) -> Card:
        remark = f"{counted(plume.area, 'pixel')} · S/N {number(plume.signal_to_noise, 2)}"
        colours = tuple(map(self.session.colour, summary.plume_gases(plume)))
        colours = colours or (NO_GAS_COLOUR if plume.id else REJECTED_COLOUR,)
        text = summary.plume_text(plume, outcome.result)
        return Card(probe, summary.marked(name, plume), remark, text, colours)

    def _show_rejected(self, wanted: bool) -> None:
        selection = self.session.selection
        self.session.display.show_rejected(wanted)
        if not wanted and selection.probe and selection.probe.kind == "rejected":
            selection.examine(None)

    def _examine(self, probe: Probe) -> None:
        self.session.selection.examine(probe)
        self.session.wanted.emit("evidence")

    def _run_again(self) -> None:
        if run := self.session.runs.current:
            self.session.attempt(self.session.runs.repeat, run)
