"""What every method starts from. Each part is computed when first asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from plumelab.background.artefacts import find_artefacts
from plumelab.background.atmosphere import resolve_atmosphere
from plumelab.background.screening import Suspects, library_suspects
from plumelab.background.statistics import FEWEST_PIXELS, Background, estimate_background
from plumelab.background.survey import survey
from plumelab.background.usable import UsableData
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.threads import thread_map
from plumelab.methods.candidates import Candidates, candidates_on, check_distinct
from plumelab.methods.table import find_method
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.bands import Bands
from plumelab.model.cube import Cube
from plumelab.model.findings import Findings, area_trace
from plumelab.model.layers import Layers, Window, bounding_window
from plumelab.model.settings import Settings
from plumelab.model.signature import Signature
from plumelab.physics.planck import planck

if TYPE_CHECKING:
    from plumelab.model.library import Library

Output = TypeVar("Output")

MOST_PROJECTIONS = 10**8  # pixels × chemicals


class Projections(NamedTuple):
    """All that the linear model needs of the window's pixels; zero where a pixel is not active."""

    products: np.ndarray  # Z'y, (rows, cols, chemicals)
    energy: np.ndarray  # y'y, (rows, cols)


def checked_mask(mask: np.ndarray | None, what: str, cube: Cube) -> np.ndarray | None:
    if mask is not None and np.shape(mask) != cube.shape[:2]:
        raise PlumelabError(
            f"The {what} has shape {np.shape(mask)}, but the cube {cube.shape[:2]}."
        )
    return None if mask is None else np.asarray(mask, bool)


@dataclass(eq=False, kw_only=True)
class FindingsWithBackground(Findings):
    """From a method that estimates its own background, which the result then records."""

    background: Background
    background_mask: np.ndarray  # (rows, cols): the pixels it came from


@dataclass(eq=False)
class Problem:
    """A cube, its candidate gases and the settings, with what methods derive from them."""

    cube: Cube
    library: "Library"
    settings: Settings = field(default_factory=Settings)
    monitor: Monitor = SILENT
    region: np.ndarray | None = None  # analyse only these pixels
    allowed_background: np.ndarray | None = None  # take the background only from these
    resume: Findings | None = None  # an earlier part of this same run
    checkpoint: Callable[[Callable[[], Findings]], None] = lambda findings: None
    """Offer findings that the run could resume from. They are fetched and saved now and then."""
    notes: list[str] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)  # candidates, each with the reason
    absence_odds: float = 1.0  # against any one gas at a pixel, beyond the published priors'

    def __post_init__(self) -> None:
        self.region = checked_mask(self.region, "region", self.cube)
        self.allowed_background = checked_mask(
            self.allowed_background, "background mask", self.cube
        )
        if self.settings.preset == "thesis" and not self.every_candidate:
            self.notes.append(f"Preset thesis has no effect on method {self.settings.method}.")

    @property
    def every_candidate(self) -> bool:
        """Whether a library that is too large is refused, rather than shortlisted."""
        return find_method(self.settings.method).by_pixel and self.settings.preset == "thesis"

    @cached_property
    def data(self) -> UsableData:
        return UsableData(self.cube, self.monitor)

    @property
    def bands(self) -> Bands:
        return self.data.bands

    @cached_property
    def candidates(self) -> Candidates:
        return candidates_on(self.library.signatures, self.bands)

    @property
    def spectra(self) -> tuple[Signature, ...]:
        """The library's signatures that these bands can see."""
        return self.candidates.signatures

    @property
    def chemicals(self) -> tuple[str, ...]:
        return tuple(signature.name for signature in self.spectra)

    @property
    def absorption(self) -> np.ndarray:
        """(bands, chemicals), per ppm·m."""
        return self.candidates.absorption

    @cached_property
    def atmosphere(self) -> Atmosphere | None:
        """On the bands used. None unless the cube is thermal radiance."""
        if not self.cube.thermal:
            return None
        survey(self.cube, self.data)  # remembered, so that the cube is not sampled again
        source, air_temperature = self.settings.atmosphere, self.settings.air_temperature
        return resolve_atmosphere(self.cube, source, air_temperature)[self.data.band_index]

    @cached_property
    def signatures(self) -> np.ndarray:
        """S of equation 2.2, (bands, chemicals): absorption seen through the atmosphere."""
        if self.atmosphere is None:
            return self.absorption
        return self.absorption * self.atmosphere.transmittance[:, None]

    @cached_property
    def air_contrast(self) -> np.ndarray:
        """An opaque plume at the air's temperature, or a dark one, minus the scene's mean."""
        air, mean = self.atmosphere, self.data.survey.mean(0)
        return (planck(self.bands.wavelength, air.air_temperature) if air else 0) - mean

    @cached_property
    def screening(self) -> Suspects:
        pool, contrast = self._background_pool, self.air_contrast
        return library_suspects(
            self.data, self.signatures.T, contrast, pool, self.monitor, self.region
        )

    @cached_property
    def _without_hot_pixels(self) -> np.ndarray:
        """The valid pixels, less the hot ones unless the method corrects those itself."""
        if find_method(self.settings.method).corrects_artefacts:
            return self.data.valid
        artefacts = find_artefacts(
            self.data, self.monitor, self.signatures.T if self.spectra else None
        )
        self.notes.extend(artefacts.report(corrected=False))
        return self.data.valid & ~artefacts.hot_mask

    @cached_property
    def _background_pool(self) -> np.ndarray:
        if self.allowed_background is None:
            return self._without_hot_pixels
        return self._without_hot_pixels & self.allowed_background

    @cached_property
    def background_mask(self) -> np.ndarray:
        pool = self._background_pool
        if self.settings.background == "all":
            return pool
        clean = pool & ~self.screening.suspect
        # A region is there because gas is suspected in it, unless it is most of the scene.
        if self.region is not None and (clean & ~self.region).sum() >= clean.sum() / 2:
            clean &= ~self.region
        return clean if clean.sum() >= FEWEST_PIXELS else pool

    @cached_property
    def background(self) -> Background:
        rank = self.settings.background_rank
        return estimate_background(self.data, self.background_mask, rank, self.monitor)

    @cached_property
    def signals(self) -> np.ndarray:
        """What the methods regress on: `signatures`, unless a screening knows better."""
        return self.signatures

    @cached_property
    def whitened_signatures(self) -> np.ndarray:
        """Z of equation 2.3."""
        return self.background.whitening @ self.signals

    def require_distinct_signatures(self) -> None:
        """For methods that regress on several signatures at once."""
        check_distinct(self.chemicals, self.signatures)

    def considered(self) -> np.ndarray:
        """The indices, ascending, of the chemicals that no screening has set aside."""
        return np.arange(len(self.chemicals))

    def _ranked(self) -> np.ndarray:
        return np.argsort(-self.screening.strength, kind="stable")

    def shortlist(self, size: int) -> np.ndarray:
        """The `size` of those that are most likely to be in the scene, ascending."""
        if len(considered := self.considered()) <= size:
            return considered
        if self.every_candidate:
            raise PlumelabError(
                f"Preset thesis weighs every candidate, and method {self.settings.method} can take "
                f"{size} here, not {len(self.chemicals)}. Choose fewer chemicals, or leave the "
                "preset out to have them shortlisted."
            )
        # Near-ties may rank differently in another version, so a resumed sampler keeps its list.
        traces = self.resume.traces if self.resume else {}
        best = np.flatnonzero([area_trace(name) in traces for name in self.chemicals])
        if len(best) != size:
            best = np.sort(self._ranked()[:size])
        self.passed_over |= dict.fromkeys(
            (self.chemicals[index] for index in np.setdiff1d(considered, best)),
            "a first screening ranked other gases higher",
        )
        self.notes.append(
            f"Of {len(self.chemicals)} chemicals, this method considered the {size} that a first "
            f"screening ranked highest: {', '.join(self.chemicals[index] for index in best)}."
        )
        return best

    @cached_property
    def analysed(self) -> np.ndarray:
        return (
            self._without_hot_pixels
            if self.region is None
            else self._without_hot_pixels & self.region
        )

    @cached_property
    def window(self) -> Window:
        """The rows and columns to analyse: the region's bounding box, or the whole cube."""
        if self.region is None:
            return slice(0, self.cube.shape[0]), slice(0, self.cube.shape[1])
        if not (box := bounding_window(self.analysed)):
            raise PlumelabError("The region holds no valid pixel.")
        return box

    @property
    def active(self) -> np.ndarray:
        """Which of the window's pixels are analysed."""
        return self.analysed[self.window]

    def map_blocks(
        self, stage: str, function: Callable[[np.ndarray], Output]
    ) -> Iterator[tuple[slice, Output]]:
        """Apply `function`, on all threads, to the window's whitened pixels, a few rows at a time.

        It gets float32 (rows, cols, bands), zero where not active. Rows count from its top.
        """
        analysed, (all_rows, cols) = self.analysed, self.window
        self._whitened(slice(0, 1), cols, analysed[:1, cols])  # makes what the threads will share

        def apply(rows: slice) -> tuple[slice, Output]:
            wanted = analysed[rows, cols]
            pixels = self._whitened(rows, cols, wanted)
            if wanted.all():
                whitened = pixels.reshape(*wanted.shape, -1)
            else:
                whitened = np.zeros((*wanted.shape, pixels.shape[1]), pixels.dtype)
                whitened[wanted] = pixels
            return slice(rows.start - all_rows.start, rows.stop - all_rows.start), function(
                whitened
            )

        for rows, output in thread_map(apply, self.data.row_blocks(all_rows)):
            self.monitor.step(stage, rows.stop / len(self.active))
            yield rows, output

    def _whitened(self, rows: slice, cols: slice, wanted: np.ndarray) -> np.ndarray:
        """(n, bands), of the `wanted` pixels in a window of the cube."""
        values = self.data.read(rows, cols)
        pixels = values.reshape(wanted.size, -1) if wanted.all() else values[wanted]
        return self.background.whiten(pixels)

    def whitened_pixels(self, rows: slice, among: np.ndarray | None = None) -> np.ndarray:
        """(n, bands): the active pixels, or those in a mask, of some of the window's rows."""
        top, cols = self.window[0].start, self.window[1]
        wanted = (self.active if among is None else among)[rows]
        return self._whitened(slice(top + rows.start, top + rows.stop), cols, wanted)

    def blocks(self, stage: str = "Whitening") -> Iterator[tuple[slice, np.ndarray]]:
        return self.map_blocks(stage, lambda whitened: whitened)

    def project(self, chemicals: np.ndarray) -> Projections:
        """Onto some of the chemicals only."""
        if self.active.size * len(chemicals) > MOST_PROJECTIONS:
            raise PlumelabError(
                f"{self.active.size:,} pixels × {len(chemicals)} chemicals is past this method's "
                f"limit of {MOST_PROJECTIONS:,}. Choose fewer chemicals, a region, or method auto."
            )
        signatures = self.whitened_signatures[:, chemicals]
        products = np.empty((*self.active.shape, len(chemicals)))
        energy = np.empty(self.active.shape)

        def reduce(whitened: np.ndarray) -> Projections:
            # In a strong plume the residual is a small difference of these two.
            pixels = whitened.astype(float)
            return Projections(pixels @ signatures, np.einsum("rcb,rcb->rc", pixels, pixels))

        for rows, block in self.map_blocks("Whitening", reduce):
            products[rows], energy[rows] = block
        return Projections(products, energy)

    @cached_property
    def projections(self) -> Projections:
        return self.project(np.arange(len(self.chemicals)))

    def layers(self, values: np.ndarray, chemicals: np.ndarray | None = None) -> Layers:
        """Place the window's (rows, cols, k) values in the cube, as the layers of `chemicals`."""
        count = values.shape[2] if chemicals is None else len(self.chemicals)
        layers = Layers((*self.cube.shape[:2], count), values.dtype)
        origin = self.window[0].start, self.window[1].start
        for position, index in enumerate(range(count) if chemicals is None else chemicals):
            plane = np.where(self.active, values[..., position], values.dtype.type(0))
            layers.add(int(index), plane, origin)
        return layers
