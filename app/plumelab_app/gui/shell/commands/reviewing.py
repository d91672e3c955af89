"""Commands that step through a run's plumes and edit them."""

from functools import partial

from plumelab.model.review import Status
from plumelab_app.gui.shell.commands.command import Command
from plumelab_app.gui.state.reviewing import Drawing
from plumelab_app.gui.state.session import Session


def review_commands(session: Session) -> dict[str, Command]:
    review, wanted = session.reviewing, session.notifier.wanted

    def has_status(status: Status) -> bool:
        return bool(review.plume and review.plume.status == status)

    def marking(text: str, status: Status, key: str, symbol: str, tip: str) -> Command:
        return Command(
            text,
            lambda: review.edit("mark", status="unreviewed" if has_status(status) else status),
            lambda: review.plume,
            key,
            symbol,
            tip,
            None if status == "rejected" else partial(has_status, status),
        )

    def drawing(text: str, action: Drawing, symbol: str, tip: str) -> Command:
        def begin() -> None:
            again = review.drawing == action
            session.display.use_tool("select")
            review.draw(None if again else action)
            wanted.emit("scene")

        return Command(
            text,
            begin,
            lambda: session.document.scene and (review.result if action == "add" else review.plume),
            icon=symbol,
            tip=tip,
            checked=lambda: review.drawing == action,
        )

    def stepping(text: str, by: int, key: str, symbol: str) -> Command:
        return Command(text, partial(review.step, by), lambda: review.result, key, symbol)

    return {
        "review": Command(
            "Review and rates…",
            lambda: wanted.emit("review"),
            lambda: review.result,
            "F2",
            tip="Confirm, reject, name or edit plumes, and give the wind for emission rates",
        ),
        "next-plume": stepping("&Next plume", 1, "J", "chevron-right"),
        "previous-plume": stepping("&Previous plume", -1, "K", "chevron-left"),
        "confirm-plume": marking("&Confirm", "confirmed", "C", "check", "Again to unmark it"),
        "doubt-plume": marking("&Doubt", "doubtful", "D", "help", "It is reported as doubtful"),
        "reject-plume": marking(
            "&Reject", "rejected", "Shift+R", "close", "Its gases are still not ruled out"
        ),
        "promote": Command(
            "Make it a plume",
            lambda: review.edit("promote"),
            lambda: review.chosen and not review.plume,
            "Shift+P",
            tip="Promote a candidate that was judged not gas, or restore a rejected plume",
        ),
        "redraw-plume": drawing("Redraw", "redraw", "draw", "Drag round the plume's new outline"),
        "split-plume": drawing("Split", "split", "content-cut", "Drag round the part to split off"),
        "add-plume": drawing("Draw a missed plume", "add", "plus", "Drag round it"),
        "drop-review": Command(
            "Back to the method's answer",
            review.reset,
            lambda: review.result and review.result.edits,
        ),
    }
