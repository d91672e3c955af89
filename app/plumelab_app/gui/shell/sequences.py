"""Making a sequence of cubes that were opened together."""

from collections.abc import Sequence
from pathlib import Path

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import counted, listed
from plumelab.formats.cubes import open_cube
from plumelab.sequences.frames import mismatch
from plumelab_app.gui.state.session import Session


def make_sequence(session: Session, paths: Sequence[Path]) -> None:
    """Of the open cube, which is the first of `paths`, and those of the rest that are like it."""
    document, notifier = session.document, session.notifier
    first, reference = document.cube, document.project.cube
    if first is None or reference is None:
        return

    def cause(path: Path) -> str:
        try:
            return mismatch(first, open_cube(path, reference.options))
        except PlumelabError as error:
            return str(error).rstrip(".")

    def checked(causes: dict[Path, str]) -> None:
        if document.cube is not first:
            return
        frames = tuple(str(path.absolute()) for path in paths if not causes.get(path))
        if len(frames) > 1:
            document.edit("Make a sequence", frames=frames)
            notifier.wanted.emit("sequence")
        if left := [f"{path.name} ({why})" for path, why in causes.items() if why]:
            opened = counted(len(frames), "frame") if len(frames) > 1 else f"{paths[0].name} alone"
            notifier.notify(f"Opened {opened}. Left out: {listed(left)}.", "warning")

    session.threads.run(lambda: {path: cause(path) for path in paths[1:]}, checked)
