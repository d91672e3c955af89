"""Unsaved work, kept up to date in a folder so that it outlives a crash.

The project is a small file, rewritten after each edit. Each result is written once.
"""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from plumelab.core.files import atomic_output
from plumelab.formats.reading import check_version, reading
from plumelab.project.file import VERSION, Work, load_project, save_project, to_json
from plumelab.project.record import Project, RunRecord

_SWEEPS = "sweeps.h5"


class _State(msgspec.Struct):
    version: int
    project: Project
    runs: tuple[RunRecord, ...]
    saved_as: str


@dataclass(eq=False)
class Recovery:
    folder: Path
    _written: dict[str, object] = field(default_factory=dict)  # by file name

    @property
    def holds_work(self) -> bool:
        return self._state_file.is_file()

    @property
    def modified(self) -> float:
        return self._state_file.stat().st_mtime

    def checkpoint(self, run_id: str) -> Path:
        """Where a run saves itself while it is under way."""
        return self.folder / f"{_stem(run_id)}.checkpoint.h5"

    def write(self, work: Work, saved_as: Path | None) -> None:
        state = _State(VERSION, work.project, work.runs, str(saved_as or ""))
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_output(self._state_file) as partial:
            partial.write_bytes(to_json(state).encode())
        for run_id, result in work.results.items():
            name = f"{_stem(run_id)}.h5"
            if self._written.get(name) is not result:
                result.save(self.folder / name, overwrite=True)
                self._written[name] = result
        if self._written.get(_SWEEPS, ()) != work.sweeps:
            save_project(Work(Project(), sweeps=work.sweeps), self.folder / _SWEEPS, overwrite=True)
            self._written[_SWEEPS] = work.sweeps

    def read(self) -> tuple[Work, Path | None]:
        """The work, and the project file that it belongs to, if any."""
        from plumelab.results.result_file import load_result

        with reading(self._state_file, "unsaved work"):
            stored = json.loads(self._state_file.read_bytes())
            check_version(stored["version"], VERSION)
            state = msgspec.convert(stored, _State)
        files = {run.id: self.folder / f"{_stem(run.id)}.h5" for run in state.runs}
        results = {run_id: load_result(file) for run_id, file in files.items() if file.is_file()}
        sweeps = load_project(file).sweeps if (file := self.folder / _SWEEPS).is_file() else ()
        saved_as = Path(state.saved_as) if state.saved_as else None
        return Work(state.project, state.runs, results, sweeps), saved_as

    def take_over(self, other: "Recovery") -> None:
        """Move another folder's work and checkpoints here, the project last, and remove it."""
        for file in (*other.folder.glob("*.h5"), other._state_file):
            file.replace(self.folder / file.name)
        other.remove()

    def forget(self) -> None:
        """There is nothing unsaved any more. Checkpoints stay, for runs under way."""
        self._state_file.unlink(missing_ok=True)
        for file in self.folder.glob("*.h5"):
            if ".checkpoint" not in file.name:
                file.unlink(missing_ok=True)
        self._written.clear()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def _state_file(self) -> Path:
        return self.folder / "project.json"


def _stem(run_id: str) -> str:
    """An id comes from a file that anyone may have written, so it cannot be a path as it is."""
    return f"run-{run_id.encode().hex()[:64]}"
