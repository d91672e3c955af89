"""Everything an analyst can edit, as one immutable value. Undo is going back to an earlier one."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from plumelab.model.cube import OpenOptions
from plumelab.model.embedding_choices import EmbeddingChoices
from plumelab.model.names import STARTER
from plumelab.model.plume import Plume, Region
from plumelab.model.settings import Settings

_NAMED_ATMOSPHERES = ("scene", "stock", "none")
_SAMPLES, _SAMPLE_BYTES = 32, 2**15


class CubeReference(msgspec.Struct, frozen=True, kw_only=True):
    """A file to open, or the name of an example to simulate."""

    path: str = ""
    example: str = ""
    options: OpenOptions = OpenOptions()
    fingerprint: str = ""

    @property
    def name(self) -> str:
        return Path(self.path).name if self.path else f"{self.example} example"

    @property
    def identity(self) -> tuple[object, ...]:
        """What decides the pixels. It survives moving the files."""
        unplaced = replace(self.options, wavelengths=Path(self.options.wavelengths or "").name)
        return self.example, self.fingerprint, unplaced


class BackgroundEdit(msgspec.Struct, frozen=True):
    region: Region
    allowed: bool


class NamedRegion(msgspec.Struct, frozen=True):
    name: str
    region: Region


class ReportHeading(msgspec.Struct, frozen=True):
    """The words of `ReportOptions` that belong to one survey."""

    site: str = ""
    date: str = ""
    author: str = ""
    comments: str = ""


class Project(msgspec.Struct, frozen=True, kw_only=True):
    cube: CubeReference | None = None
    bad_bands: tuple[int, ...] | None = None  # None leaves them as the file has them
    library_paths: tuple[str, ...] = ()
    sources: dict[str, str] = {}  # for a gas with several spectra, the one to use
    ticked: tuple[str, ...] | None = None  # the candidates; None is the whole library
    selections: dict[str, tuple[str, ...]] = {}  # saved sets of candidates
    plumes: tuple[Plume, ...] = ()
    embedding: EmbeddingChoices | None = None  # of an opened result; None follows the settings
    settings: Settings = Settings()
    region: Region | None = None  # for evidence, and for a second stage
    region_file: str = ""  # a mask that serves in place of a drawn region
    background_file: str = ""  # a mask of the pixels the background may come from
    background_edits: tuple[BackgroundEdit, ...] = ()  # applied over it, in order
    truth_file: str = ""
    truth_gas: str = ""  # if given, the truth file is a mask of where this gas is
    pins: tuple[tuple[int, int], ...] = ()  # pixels whose spectra stay on show
    regions: tuple[NamedRegion, ...] = ()  # whose statistics and mean spectra are on show
    profile: tuple[tuple[float, float], tuple[float, float]] | None = None  # its line's ends
    frames: tuple[str, ...] = ()  # the cubes of a sequence, read with the options of `cube`
    frame_interval: float | None = None  # seconds
    tracking_folder: str = ""  # where the frames' results were written
    report: ReportHeading = ReportHeading()

    @property
    def embedding_used(self) -> EmbeddingChoices:
        """Its `signatures` are only those that differ from `sources`."""
        return self.embedding or EmbeddingChoices(
            seed=0,
            atmosphere=self.settings.atmosphere,
            air_temperature=self.settings.air_temperature,
            libraries=(),
            signatures={},
        )

    def with_paths(self, change: Callable[[str], str]) -> "Project":
        """The same project with `change` applied to every file and folder it names."""

        def moved(path: str, keywords: Iterable[str] = ()) -> str:
            return change(path) if path and path not in keywords else path

        cube = self.cube
        if cube is not None:
            options = cube.options
            if options.wavelengths and Path(options.wavelengths).is_absolute():
                options = replace(options, wavelengths=moved(options.wavelengths))
            cube = replace(cube, path=moved(cube.path), options=options)
        atmosphere = moved(self.settings.atmosphere, _NAMED_ATMOSPHERES)
        embedding = self.embedding and replace(
            self.embedding, atmosphere=moved(self.embedding.atmosphere, _NAMED_ATMOSPHERES)
        )
        return replace(
            self,
            cube=cube,
            embedding=embedding,
            library_paths=tuple(moved(path, [STARTER]) for path in self.library_paths),
            settings=replace(self.settings, atmosphere=atmosphere),
            region_file=moved(self.region_file),
            background_file=moved(self.background_file),
            truth_file=moved(self.truth_file),
            frames=tuple(map(moved, self.frames)),
            tracking_folder=moved(self.tracking_folder),
        )

    def changes_since(self, earlier: "Project") -> list[str]:
        """Why a result computed from `earlier` no longer describes this scene; empty if it does."""
        used = {
            *(earlier.ticked or ()),
            *(name for each in earlier.plumes for name in each.chemicals),
        }

        def aspects(project: Project) -> dict[str, object]:
            how = project.embedding_used
            air = Path(how.atmosphere).name, how.air_temperature
            return {
                "cube": project.cube and project.cube.identity,
                "plumes": [replace(plume, name="") for plume in project.plumes],
                "embedding": (how.seed, how.signatures) if earlier.plumes else None,
                "bad bands": project.bad_bands,
                "background mask": (Path(project.background_file).name, project.background_edits),
                "signatures": {name: project.sources.get(name) for name in used},
                # Elsewhere the atmosphere is a setting of the run; here it shapes the pixels.
                "atmosphere": air if earlier.plumes else None,
            }

        now, then = aspects(self), aspects(earlier)
        return [name for name in now if now[name] != then[name]]


class RunRecord(msgspec.Struct, frozen=True, kw_only=True):
    """What a run was asked to do. In its `project`, `ticked` always names the candidates."""

    id: str
    number: int
    project: Project
    on_region: bool = False  # only the project's region
    first_pass: str = ""  # or only what the run with this id found,
    first_plume: int = 0  # and of that only this plume, if not 0


def fingerprint(files: Iterable[Path]) -> str:
    """Tells a moved cube from a different one in milliseconds, by sampling its files evenly."""
    digest = hashlib.sha256()
    for path in sorted(files, key=lambda path: path.stat().st_size):
        size = path.stat().st_size
        digest.update(size.to_bytes(8))
        with path.open("rb") as file:
            for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
                file.seek(start)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]
