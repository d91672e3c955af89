"""The commands that repeat a run."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from plumelab import __version__
from plumelab.core.files import StrPath
from plumelab.core.wording import listed, printable
from plumelab.methods.table import DETECTORS
from plumelab.model.embedding_choices import EmbeddingChoices
from plumelab.reports.command_words import (
    Words,
    command_text,
    cube_options,
    library_options,
    option,
    setting_options,
)
from plumelab.reports.folders import file_name, without_folders
from plumelab.reports.tables.provenance import settings_used
from plumelab.results.result import InputFile, Result

_UNSAVED = "RESULT.h5"


@dataclass(frozen=True)
class Replay:
    commands: list[list[Words]]
    needs: list[str]  # what must be done or known besides, in sentences

    def text(self, *, wrapped: bool = False) -> str:
        return "\n".join(command_text(parts, wrapped=wrapped) for parts in self.commands)

    def portable(self, inputs: list[str]) -> "Replay":
        """For a reader on another machine. `inputs` are the run's files."""
        commands = [[tuple(map(file_name, words)) for words in parts] for parts in self.commands]
        needs = [without_folders(need, inputs) for need in self.needs]
        return Replay(commands, ["Files go by their names alone: add their folders.", *needs])


def replay_command(result: Result, result_file: StrPath | None = None) -> str:
    """Text for a POSIX shell. Whatever else is needed comes first, as comments."""
    steps = replay(result, result_file)
    return "\n".join([*(f"# {printable(need)}" for need in steps.needs), steps.text()])


def saved_name(result_file: StrPath | None) -> str:
    return str(Path(result_file).absolute()) if result_file else _UNSAVED


def replay(result: Result, result_file: StrPath | None = None) -> Replay:
    """Masks, truth and simulated plumes are taken from `result_file`, where the result is saved."""
    provenance, settings = result.provenance, result.settings
    saved = saved_name(result_file)
    cube = provenance.cube_files[0].path if provenance.cube_files else "CUBE"
    reading = cube_options(provenance.cube_files, provenance.open_options, provenance.bad_bands)
    sources = {name: provenance.chemicals[name].source for name in result.chemicals}
    library = library_options(provenance.library_paths, sources) if sources else []

    commands: list[list[Words]] = []
    if provenance.plumes:
        recipe, embedded = "replay-plumes.toml", "replay-cube.hdr"
        commands.append([("plumelab", "export", saved), ("--recipe",), option("out", recipe)])
        how = embedding_of(result)
        if how.libraries == provenance.library_paths and how.signatures.items() <= sources.items():
            reading.append(option("plumes", recipe))
        else:
            # A signature that is not among the candidates has to be embedded beforehand.
            gases = library_options(how.libraries, how.signatures)
            embedding = [*gases, *reading, option("plumes", recipe), option("out", embedded)]
            commands.append([("plumelab", "embed", cube), *embedding])
            cube, reading = embedded, []

    if provenance.atmosphere_file:
        settings = settings.updated(atmosphere=provenance.atmosphere_file.path)
    if sweeps := _stopped_at(result):
        settings = settings.updated(min_sweeps=sweeps, max_sweeps=sweeps)
    stored = [
        option(name, f"{saved}{part}")
        for name, part, value in (
            ("region", ":region", result.region),
            ("background_mask", ":background", result.allowed_background),
            ("truth", "", result.truth),
        )
        if value is not None
    ]
    detects = settings.method in DETECTORS
    commands.append(
        [
            ("plumelab", "detect" if detects else "identify", cube),
            *reading,
            *library,
            option("detector" if detects else "method", settings.method),
            *setting_options(settings, settings_used(result)),
            *stored,
            option("out", f"replay-{settings.method}.h5"),
        ]
    )
    needs = _needs(result)
    if (stored or provenance.plumes) and not result_file:
        needs.insert(0, f"First save or export this result as {_UNSAVED}, which the command reads.")
    if any(word != printable(word) for parts in commands for words in parts for word in words):
        needs.append("A name or path here holds control characters, which a page cannot show.")
    return Replay(commands, needs)


def embedding_of(result: Result) -> EmbeddingChoices:
    """How the run's plumes were embedded. What was not recorded is taken to be as in the run."""
    provenance, settings = result.provenance, result.settings
    known, file = provenance.chemicals, provenance.atmosphere_file
    gases = (gas for plume in provenance.plumes for gas in plume.chemicals)
    how = provenance.embedding or EmbeddingChoices(
        seed=0,
        atmosphere="",
        air_temperature=None,
        libraries=provenance.library_paths,
        signatures={gas: known[gas].source if gas in known else "" for gas in gases},
    )
    if how.atmosphere:
        return how
    atmosphere = file.path if file else settings.atmosphere
    return replace(how, atmosphere=atmosphere, air_temperature=settings.air_temperature)


def _stopped_at(result: Result) -> int:
    """The sweeps of a sampler that the user stopped, or else 0."""
    convergence = result.convergence
    if not (convergence and result.traces and result.sampler_state):
        return 0
    settings = result.settings
    unfinished = not convergence.converged or convergence.sweeps < settings.min_sweeps
    return convergence.sweeps if unfinished and convergence.sweeps < settings.max_sweeps else 0


def _needs(result: Result) -> list[str]:
    provenance, needs = result.provenance, []
    if not provenance.cube_files:
        needs.append("The cube was in memory, not in a file: write it out and name it for CUBE.")
    if result.chemicals and not (provenance.library_paths and embedding_of(result).libraries):
        needs.append("The signatures were in memory: write them out and name them for LIBRARY.")
    signatures = (source.file for source in provenance.chemicals.values())
    files = filter(None, (*provenance.cube_files, *signatures, provenance.atmosphere_file))
    if gone := [file.path for file in files if not _seems_unchanged(file)]:
        needs.append(f"Missing here, or changed in size since the run: {listed(gone, most=3)}.")
    if provenance.embedding and not provenance.embedding.atmosphere:
        needs.append(
            "The plumes were embedded through an atmosphere that was made in Python. This run's "
            "stands in for it, so the values will differ."
        )
    if provenance.plumes and not provenance.embedding:
        needs.append(
            "The plumes are embedded again with this run's atmosphere and seed 0, as the window "
            "does. If they were embedded otherwise, edit replay-plumes.toml to say so."
        )
    if result.edits:
        needs.append("It gives the method's own answer, without the analyst's changes.")
    if provenance.version != __version__:
        needs.append(f"The run was made by Plumelab {provenance.version}; this is {__version__}.")
    return needs


def _seems_unchanged(file: InputFile) -> bool:
    """By size alone, since hashing a flight line would take longer than the report."""
    try:
        return Path(file.path).stat().st_size == file.size
    except OSError:
        return False
