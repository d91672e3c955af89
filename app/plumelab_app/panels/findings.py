"""The current run in words: its plumes or gases, then what was not detected and down to what."""

from plumelab.reports import summary
from plumelab.reports.wording import counted, number
from plumelab.runs.findings import PlumeFinding
from plumelab_app.panel import Actions, Panel
from plumelab_app.state.outcome import Outcome
from plumelab_app.state.session import Session
from plumelab_app.state.viewing import Probe
from plumelab_app.widgets.cards import Card, CardList
from plumelab_app.widgets.controls import Label, button, column, holder, row, tooltip
from plumelab_app.widgets.theme import NO_GAS_COLOUR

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
        self._cards: tuple[object, list[Card]] = None, []
        self._cautions = holder(row(self.caution, self.again, grow=self.caution))
        self.headline.setContentsMargins(4, 2, 4, 0)
        parts = self.headline, self._cautions, self.list
        self.setLayout(column(*parts, grow=self.list, margin=6, spacing=5))
        self.follow(session.runs.updated, session.scene_changed, session.selection.probe_changed)

    def refresh(self) -> None:
        runs, probe = self.session.runs, self.session.selection.probe
        run = runs.current
        outcome = run.outcome if run else None
        self.again.setVisible(bool(run and outcome and runs.stale_because(run)))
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
        if self._cards[0] is not outcome:
            self._cards = outcome, self._describe(outcome)
        self.list.show_cards(self._cards[1], probe.plume_id if probe else None)

    def _describe(self, outcome: Outcome) -> list[Card]:
        plumes, result, colour = outcome.findings.plumes, outcome.result, self.session.colour
        cards = [self._plume_card(plume, outcome) for plume in plumes[:_MOST_PLUMES]]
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
                for index, area in list(outcome.areas.items())[:_MOST_LINES]
            ]
        if result and (negatives := summary.negatives(result)):
            cards.append(
                Card(
                    None, "Not detected", text="\n".join(summary.shortened(negatives, _MOST_LINES))
                )
            )
        if result and result.notes:
            cards.append(
                Card(None, "Notes", text="\n".join(summary.shortened(result.notes, _MOST_LINES)))
            )
        return cards

    def _plume_card(self, plume: PlumeFinding, outcome: Outcome) -> Card:
        title, _, text = summary.plume_summary(plume, outcome.result).partition(": ")
        remark = f"{counted(plume.area, 'pixel')} · S/N {number(plume.signal_to_noise, 2)}"
        colours = tuple(map(self.session.colour, summary.plume_gases(plume))) or (NO_GAS_COLOUR,)
        return Card(plume.id, title, remark, text, colours)

    def _examine(self, plume_id: int) -> None:
        self.session.selection.examine(Probe("plume", plume_id=plume_id))
        self.session.wanted.emit("evidence")

    def _run_again(self) -> None:
        if run := self.session.runs.current:
            self.session.attempt(self.session.runs.repeat, run)
