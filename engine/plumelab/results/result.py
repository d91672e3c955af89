"""A finished run: what was found, with everything needed to check and repeat it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

import plumelab
from plumelab.core.files import StrPath
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.bands import Bands
from plumelab.model.cube import Georeference, OpenOptions
from plumelab.model.embedding_choices import EmbeddingChoices
from plumelab.model.findings import Findings
from plumelab.model.names import gas_label
from plumelab.model.plume import Plume
from plumelab.model.review import Edit
from plumelab.model.settings import Settings
from plumelab.model.truth import Truth

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas
    import xarray

    from plumelab.results.confusion import Score


class InputFile(msgspec.Struct, frozen=True):
    path: str
    size: int
    sha256: str


class ChemicalSource(msgspec.Struct, frozen=True):
    source: str
    modelled: bool
    quantitative: bool
    file: InputFile | None
    molar_mass: float | None = None  # g/mol


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    version: str
    started: str  # ISO 8601
    seconds: float
    cube_name: str
    cube_files: tuple[InputFile, ...]
    open_options: OpenOptions
    thermal: bool
    stored_unit: str
    bad_bands: tuple[int, ...]  # those the cube came with
    synthetic: bool
    plumes: tuple[Plume, ...]  # embedded after the cube's files were read
    embedding: EmbeddingChoices | None = None  # how; absent from results stored by 0.1.0
    library_paths: tuple[str, ...]
    chemicals: dict[str, ChemicalSource]
    atmosphere_file: InputFile | None = None
    georeference: Georeference | None

    def input_paths(self) -> list[str]:
        signatures = (each.file for each in self.chemicals.values())
        return [file.path for file in (*self.cube_files, *signatures, self.atmosphere_file) if file]


class Negatives(NamedTuple):
    limits: dict[str, float]  # ppm·m, finite, the lowest first
    withheld: dict[str, str]  # gas: reason


@dataclass(eq=False, kw_only=True)
class Result(Findings):
    """What `identify` found, with its settings, background and provenance.

    Maps are (rows, cols, gases) `Layers`, so `result.column_density["ammonia"]` is one gas's.
    """

    chemicals: tuple[str, ...]
    settings: Settings
    provenance: Provenance
    bands: Bands  # those used
    signatures: np.ndarray  # (bands, chemicals): S, before whitening
    background_mean: np.ndarray
    background_covariance: np.ndarray
    background_mask: np.ndarray  # the pixels the background came from
    analysed: np.ndarray  # the valid pixels inside the region, if there was one
    backdrop: np.ndarray  # (rows, cols) mean over bands, to draw findings on
    atmosphere: Atmosphere | None  # on the bands used; None unless the cube is thermal
    gas_spectra: dict[str, np.ndarray] = field(default_factory=dict)
    """Where there are no `plumes` to carry spectra: the mean radiance where each gas is called."""
    region: np.ndarray | None = None  # the masks that the user gave, if any
    allowed_background: np.ndarray | None = None
    truth: Truth | None = None
    from_version_1: bool = False
    """Then its limits were computed and not tested, and `not_searched` was not recorded."""
    original: "Result | None" = None
    """The method's own answer, once an analyst has edited it. All other fields are as edited."""
    edits: tuple[Edit, ...] = ()  # in order; each has a `text` that says what was changed

    def __post_init__(self) -> None:
        self.name_maps(self.chemicals, self.not_searched)

    @property
    def labels(self) -> tuple[str, ...]:
        """Names for people, with modelled signatures marked."""
        sources = self.provenance.chemicals
        return tuple(gas_label(name, sources[name].modelled) for name in self.chemicals)

    @property
    def converged(self) -> bool:
        return self.convergence is None or self.convergence.converged

    @property
    def reviewable(self) -> bool:
        """Whether all that it found is in its list of plumes. A detector's alarms are not."""
        return self.scores is None and (self.plume_id is not None or not self.present.occupied)

    def negatives(self) -> Negatives:
        """Each gas that was searched for and not named has a limit, or a reason for having none.

        Anything that states a limit goes through here, so that doubt always prevails over one.
        """
        settled = {self.chemicals[index] for index in self.present.occupied} | {*self.not_searched}
        alike = {
            rival
            for plume in self.plumes
            for name in settled & plume.alternatives.keys()
            for rival in plume.alternatives[name]
        }
        limits, withheld = {}, {}
        for name in (name for name in self.chemicals if name not in settled):
            limit = self.detection_limits.get(name)
            if name in self.withheld_limits:
                withheld[name] = self.withheld_limits[name]
            elif name in alike:
                withheld[name] = "it cannot be told from a gas that was named"
            elif limit is None:
                withheld[name] = "this run sets no detection limit"
            elif not math.isfinite(limit):
                withheld[name] = "no amount of it would be seen in this scene"
            else:
                limits[name] = limit
        return Negatives(dict(sorted(limits.items(), key=lambda item: item[1])), withheld)

    def rate_limits(self) -> dict[str, float]:
        """The limits of `negatives` as leaks, in kg/h. They need the wind and the pixel size."""
        from plumelab.results.rates import rate_limits

        return rate_limits(self)

    def with_rates(self, **settings: float | None) -> "Result":
        """With another `wind`, `wind_error`, `pixel_size`, `plume_range` or `ifov`."""
        from plumelab.results.rates import with_rates

        return with_rates(self, **settings)

    @cached_property
    def score(self) -> "Score | None":
        from plumelab.results.confusion import score

        return score(self.truth, self.chemicals, self, self.analysed) if self.truth else None

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        from plumelab.results.result_file import save_result

        save_result(self, path, overwrite=overwrite)

    # Shorthands for public functions, which load on first use. No other layer may call them.

    def plot(self, name: str = "findings") -> "matplotlib.figure.Figure":
        """A figure such as "findings", "amounts" or "evidence". A wrong name lists the others."""
        return plumelab.result_figure(self, name)

    def table(self, name: str = "plumes") -> "plumelab.Table":
        """A table such as "plumes", "amounts" or "limits". A wrong name lists the others."""
        return plumelab.result_table(self, name)

    def to_pandas(self, name: str = "plumes") -> "pandas.DataFrame":
        """`table` as a data frame."""
        return self.table(name).to_pandas()

    def to_xarray(self, gases: Iterable[str] | None = None) -> "xarray.Dataset":
        """The maps on (y, x, gas), for `gases` or for all that were searched for."""
        return plumelab.result_dataset(self, gases)

    def __repr__(self) -> str:
        return plumelab.result_line(self)

    def _repr_html_(self) -> str:
        return plumelab.result_html(self)


def same_cube(first: Result, second: Result) -> bool:
    def identity(result: Result) -> object:
        made = result.provenance
        return result.analysed.shape, [file.sha256 for file in made.cube_files] or made.cube_name

    return identity(first) == identity(second)
