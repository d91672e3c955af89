"""The current run in words: its plumes or gases, then what it can say of the other gases."""

from PySide6.QtWidgets import QCheckBox, QLineEdit

from plumelab.core.wording import counted, number
from plumelab.model.findings import PlumeFinding
from plumelab.model.names import name_key
from plumelab.reports import summary
from plumelab.results.result import Result
from plumelab_app.gui.graphics.theme import NO_GAS_COLOUR, REJECTED_COLOUR
from plumelab_app.gui.panels.base import Actions, Panel, command_button
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.output import RunOutput
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.viewing import Display, Probe, Selection
from plumelab_app.gui.widgets.cards import Card, CardList
from plumelab_app.gui.widgets.controls import Label, button, column, holder, quietly, row, tooltip

_MOST_PLUMES, _MOST_LINES = 150, 40


class FindingsPanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        runs: Runs,
        selection: Selection,
        display: Display,
        notifier: Notifier,
        actions: Actions,
    ) -> None:
        super().__init__(document)
        self._runs, self._selection, self._display = runs, selection, display
        self._notifier = notifier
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
        self.search = QLineEdit(placeholderText="Find a gas", clearButtonEnabled=True)
        self.search.textChanged.connect(self.invalidate)
        review = command_button(actions["review"], "Review and rates")
        self._tools = holder(row(self.search, review, grow=self.search))
        parts = self.headline, self._cautions, self.rejected, self.list, self._tools
        self.setLayout(column(*parts, grow=self.list, margin=6, spacing=5))
        self.follow(runs.updated, document.changed, selection.probe_changed)
        self.follow(display.rejected_changed)

    def refresh(self) -> None:
        runs, probe = self._runs, self._selection.probe
        run = runs.current
        output = run.output if run else None
        self.again.setVisible(bool(run and output and runs.stale_because(run)))
        self.rejected.setVisible(bool(output and output.findings.rejected))
        self._tools.setVisible(bool(output and output.result))
        if not (run and output):
            self.headline.say("")
            self._cautions.hide()
            self.list.show_cards([])
            return
        self.headline.say(output.headline or "So far:")
        marks = runs.warning(run), "Modelled signatures" if output.modelled else ""
        self.caution.say(" · ".join(filter(None, marks)))
        self._cautions.setVisible(any(marks))
        cautions = summary.cautions(output.result) if output.result else ()
        self.caution.setToolTip(tooltip("\n".join(cautions)))
        count = counted(len(output.findings.rejected), "candidate")
        self.rejected.setText(f"Show {count} judged not gas")
        self.rejected.setToolTip(tooltip(summary.rejected_text(output.findings)))
        shown = self._display.shows_rejected
        with quietly(self.rejected):
            self.rejected.setChecked(shown)
        if self._cards[0] != (wanted := (output, shown, self.search.text())):
            self._cards = wanted, self._describe(output)
        self.list.show_cards(self._cards[1], probe)

    def _describe(self, output: RunOutput) -> list[Card]:
        plumes, result, colour = output.findings.plumes, output.result, self._document.colour
        if (search := self.search.text().strip()) and result:
            return self._matching(search, result, output)
        cards = [
            self._card(Probe("plume", plume_id=each.id), summary.plume_name(each), each, output)
            for each in plumes[:_MOST_PLUMES]
        ]
        if len(plumes) > _MOST_PLUMES:
            cards.append(Card(None, "", text=f"The Figures page lists all {len(plumes):,} plumes."))
        if not plumes:
            cards += [
                Card(
                    None,
                    output.label(index),
                    counted(area, "pixel"),
                    colours=(colour(output.chemicals[index]),),
                )
                for index, area in output.areas.items()
            ]
        if self._display.shows_rejected:
            cards += [
                self._card(Probe("rejected", place=at), summary.candidate_name(at), each, output)
                for at, each in enumerate(output.findings.rejected)
            ]
        cards += map(_statement, summary.coverage(result).said() if result else ())
        if result and result.notes:
            cards.append(
                Card(None, "Notes", text="\n".join(summary.shortened(result.notes, _MOST_LINES)))
            )
        return cards

    def _matching(self, search: str, result: Result, output: RunOutput) -> list[Card]:
        """What the run says of the gases whose names hold `search`."""
        cards = [
            self._card(Probe("plume", plume_id=each.id), summary.plume_name(each), each, output)
            for each in result.plumes
            if any(name_key(search) in name_key(gas) for gas in each.gases)
        ]
        listed = {gas for each in result.plumes for gas in each.gases}
        cards += [
            Card(None, output.label(index), counted(area, "pixel"))
            for index, area in output.areas.items()
            if (gas := output.chemicals[index]) not in listed and name_key(search) in name_key(gas)
        ]
        cards += [_statement(each) for each in summary.coverage(result, search) if each.lines]
        return cards or [Card(None, "", text=f"No gas of this run has “{search}” in its name.")]

    def _card(self, probe: Probe, name: str, plume: PlumeFinding, output: RunOutput) -> Card:
        remark = f"{counted(plume.area, 'pixel')} · S/N {number(plume.signal_to_noise, 2)}"
        colours = tuple(map(self._document.colour, summary.plume_gases(plume)))
        colours = colours or (NO_GAS_COLOUR if plume.id else REJECTED_COLOUR,)
        if plume.former_id:
            name = f"{name}, was plume {plume.former_id}"
        marks = ["confirmed"] * (plume.status == "confirmed") + ["edited"] * bool(plume.changes)
        text = "\n".join(filter(None, (summary.plume_text(plume, output.result), plume.comment)))
        return Card(probe, summary.marked(name, plume), ", ".join(marks) or remark, text, colours)

    def _show_rejected(self, wanted: bool) -> None:
        selection = self._selection
        self._display.show_rejected(wanted)
        if not wanted and selection.probe and selection.probe.kind == "rejected":
            selection.examine(None)

    def _examine(self, probe: Probe) -> None:
        self._selection.examine(probe)
        self._notifier.wanted.emit("evidence")

    def _run_again(self) -> None:
        if run := self._runs.current:
            self._notifier.attempt(self._runs.repeat, run)


def _statement(said: summary.Statement) -> Card:
    return Card(None, said.title, text="\n".join(filter(None, (*said.lines, said.note))))
