"""Opening, dropping and saving, with the questions that protect unsaved work."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from plumelab.core.errors import PlumelabError
from plumelab.project.file import PROJECT_SUFFIX
from plumelab.simulate.examples import DEMONSTRATION
from plumelab_app.gui.shell.dialogs import Dialogs
from plumelab_app.gui.state.session import Session

_CUBES = (
    "*.hdr *.img *.dat *.raw *.sc *.bil *.bip *.bsq "
    "*.h5 *.hdf5 *.he5 *.nc *.hdf *.mat *.npy *.npz *.tif *.tiff"
)
_SIGNATURE_SUFFIXES = (".spc", ".jdx", ".dx", ".jcm", ".xsc", ".txt", ".csv", ".tsv", ".sli")
_HDF5_KINDS = {"plumelab-result": "result", "plumelab-sweep": "sweep"}
_DEMO_SWEEPS = 600  # at most, so that a newcomer is not kept waiting for the list of plumes
_PROJECTS = f"Plumelab project (*{PROJECT_SUFFIX})"
_MASKS = ["Masks (*.png *.tif *.tiff *.hdr *.h5 *.npy *.mat *.jpg)"]


def kind_of(path: Path) -> str:
    """Which of library, project, plumes, result, sweep, truth and cube a file or folder is."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in _SIGNATURE_SUFFIXES:
        return "library"
    if suffix == ".hdr" and (".sli" in path.suffixes or path.with_suffix(".sli").exists()):
        return "library"
    if suffix in (".h5", ".hdf5"):
        from plumelab.formats.hdf5 import open_hdf5

        # One that does not open goes on as a cube, whose reader says why.
        with suppress(PlumelabError), open_hdf5(path) as file:
            if kind := _HDF5_KINDS.get(str(file.attrs.get("format"))):
                return kind
            if "present" in file and "chemicals" in file:
                return "truth"
    return {PROJECT_SUFFIX: "project", ".toml": "plumes"}.get(suffix, "cube")


def _as_frames(paths: Sequence[Path]) -> list[Path]:
    """By name, with frame 2 before frame 10. A header and its data file are one cube."""
    headers = {path.with_suffix("") for path in paths if path.suffix.lower() == ".hdr"}
    cubes = {
        path
        for path in paths
        if path.suffix.lower() == ".hdr" or headers.isdisjoint((path, path.with_suffix("")))
    }
    return sorted(cubes, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


class Files:
    def __init__(self, session: Session, dialogs: Dialogs) -> None:
        self._session, self._dialogs = session, dialogs

    def open(self) -> None:
        kinds = [f"Cubes, projects and results ({_CUBES} *{PROJECT_SUFFIX})"]
        self.open_paths(self._dialogs.open_files("Open", kinds, several=True))

    def explain_spectrum(self) -> None:
        from plumelab_app.gui.shell.measured import show_explanation

        document, parent = self._session.document, self._session.parent()
        if not (library := document.scene.candidates if document.scene else document.loaded):
            raise PlumelabError("There is no library yet. Add a folder or file of signatures.")
        kinds = ["Tables (*.csv *.txt *.tsv *.dat)"]
        for path in self._dialogs.open_files("Explain a measured spectrum", kinds):
            show_explanation(self._session, path, library, parent)

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Whatever was dropped. Several cubes make a sequence; of projects, the first is opened."""
        session = self._session

        def sorted_out(kinds: list[str]) -> None:
            pairs = list(zip(kinds, paths, strict=True))
            storage = session.storage
            openers = {
                "cube": storage.open_cube,
                "project": storage.open_project,
                "result": storage.open_result,
            }
            mains = [pair for pair in pairs if pair[0] in openers]
            cubes = _as_frames([path for kind, path in mains if kind == "cube"])
            others = [pair for pair in mains if pair[0] != "cube"]
            mains = [*(("cube", path) for path in cubes[:1]), *others]

            def rest() -> None:
                self._add_to_project([pair for pair in pairs if pair[0] not in openers])
                if len(cubes) > 1:
                    from plumelab_app.gui.shell.sequences import make_sequence

                    make_sequence(session, cubes)
                elif mains and session.document.project.frames:
                    session.notifier.wanted.emit("sequence")
                if left := ", ".join(path.name for _, path in mains[1:]):
                    session.notifier.notify(f"Not opened: {left}. One at a time.", "warning")

            if mains:
                self.after_saving(lambda: openers[mains[0][0]](mains[0][1], rest))
            else:
                rest()

        if paths:
            session.threads.run(lambda: [kind_of(path) for path in paths], sorted_out)

    def _add_to_project(self, pairs: list[tuple[str, Path]]) -> None:
        session = self._session
        loaders = {
            "plumes": session.editing.load_plumes,
            "truth": session.editing.load_truth,
            "sweep": session.sweeps.load,
        }

        def load_the_rest() -> None:
            for kind, path in pairs:
                if kind in loaders:
                    session.notifier.attempt(loaders[kind], path)

        if libraries := [path for kind, path in pairs if kind == "library"]:
            session.loader.add_library(libraries, load_the_rest)
        else:
            load_the_rest()

    def open_example(self, name: str, *, run: bool = False) -> None:
        """With `run`, a sampler starts at once."""
        session = self._session

        def start_runs() -> None:
            if run:
                session.runs.launch(method="sbims", max_sweeps=_DEMO_SWEEPS)

        session.tasks.warm_up()
        self.after_saving(lambda: session.storage.open_example(name, start_runs))

    def try_example(self, name: str = DEMONSTRATION) -> None:
        """As chosen by the user, for whom the demonstration also runs."""
        self.open_example(name, run=name == DEMONSTRATION)

    def close_project(self) -> None:
        self.after_saving(self._session.storage.close_project)

    def save(self, then: Callable[[], object] = lambda: None) -> None:
        if path := self._session.storage.path:
            self._session.storage.save(path, then)
        else:
            self.save_as(then)

    def save_as(self, then: Callable[[], object] = lambda: None) -> None:
        if path := self._dialogs.save_file("Save project", self._session.storage.stem, [_PROJECTS]):
            self._session.storage.save(path, then)

    def after_saving(self, proceed: Callable[[], object]) -> None:
        """Go on only once unsaved work has been saved or given up."""
        storage = self._session.storage
        if self._session.sweeps.task:
            question = "A sweep is under way. Its trials are lost unless you first stop it."
            if self._dialogs.ask("Sweep under way", question, ["Abandon it", "Cancel"]) == "Cancel":
                return
        answer = "Discard"
        if storage.unsaved:
            running = " The run under way will be stopped." * bool(self._session.runs.under_way)
            question = f"Save the work on {storage.name or 'this project'} first?{running}"
            answer = self._dialogs.ask("Unsaved work", question, ["Save", "Discard", "Cancel"])
        if answer == "Save":
            self.save(proceed)
        elif answer == "Discard":
            proceed()

    def offer_recovery(self) -> None:
        autosave = self._session.autosave
        if abandoned := autosave.find_abandoned():
            when = time.strftime("%d %b at %H:%M", time.localtime(abandoned.modified))
            self._session.notifier.notify(
                f"Plumelab ended on {when} with work unsaved.",
                "warning",
                ("Recover it", lambda: self.after_saving(lambda: autosave.recover(abandoned))),
                ("Discard it", lambda: autosave.discard(abandoned)),
            )

    def relink(self) -> None:
        cube = self._session.document.project.cube
        if cube and (
            chosen := self._dialogs.open_files(f"Locate {cube.name}", [f"Cubes ({_CUBES})"])
        ):
            self._session.loader.change_cube(
                "Relink cube", replace(cube, path=str(chosen[0].absolute()))
            )

    def add_library(self) -> None:
        if folder := self._dialogs.folder("Add a library folder"):
            self._session.loader.add_library([folder])

    def add_signatures(self) -> None:
        patterns = " ".join(f"*{each} *{each.upper()}" for each in _SIGNATURE_SUFFIXES)
        if files := self._dialogs.open_files(
            "Add signatures", [f"Signatures ({patterns})"], several=True
        ):
            self._session.loader.add_library(files)

    def load_plumes(self) -> None:
        self._load("Load plumes", ["Plume files (*.toml)"], self._session.editing.load_plumes)

    def load_truth(self) -> None:
        self._load("Load truth", ["Truth files (*.h5)", *_MASKS], self._session.editing.load_truth)

    def load_truth_mask(self) -> None:
        title = f"Where {self._session.selection.chemical} really is"
        self._load(
            title,
            _MASKS,
            partial(self._session.editing.load_truth, gas=self._session.selection.chemical),
        )

    def load_region(self) -> None:
        self._load("Load a region's mask", _MASKS, self._session.editing.load_region)

    def load_background(self) -> None:
        self._load(
            "Load a mask of background pixels", _MASKS, self._session.editing.load_background
        )

    def load_transmittance(self) -> None:
        self._load(
            "Load transmittance",
            ["Curves (*.txt *.csv *.jdx *.spc)"],
            self._session.editing.load_transmittance,
        )

    def _load(self, title: str, kinds: Sequence[str], use: Callable[[Path], object]) -> None:
        if chosen := self._dialogs.open_files(title, kinds):
            use(chosen[0])
