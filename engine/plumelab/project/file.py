"""The project file: HDF5 holding the project as JSON, and a group for each result."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, check_output
from plumelab.formats.reading import check_version
from plumelab.model.embedding_choices import EmbeddingChoices
from plumelab.project.record import CubeReference, Project, RunRecord, fingerprint
from plumelab.reports.replay import embedding_of
from plumelab.results.result import Result

if TYPE_CHECKING:
    from plumelab.campaigns.sweep_result import Sweep

PROJECT_SUFFIX = ".plumelab"
FORMAT, VERSION = "plumelab-project", 2


@dataclass(frozen=True, eq=False)
class Work:
    """All that a project file holds. A run that never finished has a record but no result."""

    project: Project
    runs: tuple[RunRecord, ...] = ()
    results: dict[str, Result] = field(default_factory=dict)  # by the run's id
    sweeps: "tuple[Sweep, ...]" = ()

    def with_paths(self, change: Callable[[str], str]) -> "Work":
        runs = tuple(
            msgspec.structs.replace(run, project=run.project.with_paths(change))
            for run in self.runs
        )
        return replace(self, project=self.project.with_paths(change), runs=runs)


class _Contents(msgspec.Struct):
    folder: str  # where the file was saved, so that inputs that move with it are found
    project: Project
    runs: tuple[RunRecord, ...]


def save_project(
    work: Work, path: StrPath, *, overwrite: bool = False, inputs: Iterable[StrPath] = ()
) -> None:
    """The earlier file stays whole until the new one is, so a crash loses nothing saved."""
    from plumelab.campaigns.sweep_file import write_sweep
    from plumelab.formats.hdf5_output import create_hdf5
    from plumelab.results.result_file import write_result

    path = check_output(
        path, overwrite=overwrite, inputs=[*inputs, *named_files(work.project)]
    ).absolute()
    contents = _Contents(str(path.parent), work.project, work.runs)
    with create_hdf5(path) as file:
        file.attrs.update(format=FORMAT, version=VERSION)
        file["contents"] = to_json(contents)
        for place, run in enumerate(work.runs):
            if run.id in work.results:
                write_result(file.create_group(f"results/{place}"), work.results[run.id])
        for place, sweep in enumerate(work.sweeps):
            write_sweep(file.create_group(f"sweeps/{place}"), sweep)


def load_project(path: StrPath) -> Work:
    """Reads this file alone; the cube and library that it names are opened by `Scene`."""
    from plumelab.campaigns.sweep_file import read_sweep
    from plumelab.formats.hdf5 import open_hdf5
    from plumelab.results.result_file import read_result

    path = Path(path).absolute()
    with open_hdf5(path, "a Plumelab project") as file:
        if str(file.attrs.get("format")) != FORMAT:
            raise PlumelabError(f"{path} is not a Plumelab project.")
        check_version(file.attrs["version"], VERSION)
        contents = msgspec.convert(json.loads(file["contents"][()]), _Contents)
        results = {
            run.id: read_result(file[f"results/{place}"])
            for place, run in enumerate(contents.runs)
            if f"results/{place}" in file
        }
        sweeps = tuple(read_sweep(file[f"sweeps/{n}"]) for n in range(len(file.get("sweeps", ()))))

    def followed(named: str) -> str:
        """Prefer a file that has moved, or been copied, along with the project."""
        with suppress(ValueError):  # on another drive
            beside = os.path.normpath(path.parent / os.path.relpath(named, contents.folder))
            inside = Path(named).is_relative_to(contents.folder)
            if Path(beside).exists() and (inside or not Path(named).exists()):
                return beside
        return named

    return Work(contents.project, contents.runs, results, sweeps).with_paths(followed)


def work_from_result(result: Result, run_id: str, path: StrPath) -> Work:
    """A project that can repeat the run. Masks and truth are read from its file, at `path`."""
    made, stored, settings = result.provenance, str(Path(path).absolute()), result.settings
    if made.atmosphere_file:
        settings = settings.updated(atmosphere=made.atmosphere_file.path)
    sources = {name: each.source for name, each in made.chemicals.items()}
    embedding = embedding_of(result) if made.plumes else None
    libraries = dict.fromkeys([*made.library_paths, *(embedding.libraries if embedding else ())])
    cube = None
    if made.cube_files:
        files = [Path(file.path) for file in made.cube_files]
        cube = CubeReference(path=str(files[0]), options=made.open_options)
        with suppress(OSError):
            if all(Path(file.path).stat().st_size == file.size for file in made.cube_files):
                cube = msgspec.structs.replace(cube, fingerprint=fingerprint(files))
    project = Project(
        cube=cube,
        bad_bands=made.bad_bands,
        library_paths=tuple(libraries),
        sources=(embedding.signatures if embedding else {}) | sources,
        ticked=result.chemicals,
        plumes=made.plumes,
        embedding=embedding and _own_choices(embedding, sources),
        settings=settings,
        region_file="" if result.region is None else stored,
        background_file="" if result.allowed_background is None else stored,
        truth_file=stored if result.truth and not made.plumes else "",
    )
    record = RunRecord(id=run_id, number=1, project=project, on_region=result.region is not None)
    return Work(project, (record,), {run_id: result})


def _own_choices(embedding: EmbeddingChoices, sources: dict[str, str]) -> EmbeddingChoices:
    """Without the libraries and sources that the project already names."""
    differing = {
        gas: each for gas, each in embedding.signatures.items() if sources.get(gas, each) != each
    }
    return msgspec.structs.replace(embedding, libraries=(), signatures=differing)


def to_json(record: msgspec.Struct) -> str:
    """By the standard library, which can spell a file name that is not valid Unicode."""
    return json.dumps(msgspec.to_builtins(record))


def named_files(project: Project) -> list[str]:
    """Every file and folder that the project reads."""
    names: list[str] = []

    def note(name: str) -> str:
        names.append(name)
        return name

    project.with_paths(note)
    return names
