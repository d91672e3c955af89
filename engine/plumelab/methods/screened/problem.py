"""The problem as the default preset poses it: auto's background, and only the likely gases."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from plumelab.background.statistics import Background
from plumelab.background.strange_ground import StrangeGround
from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.wording import counted, listed
from plumelab.methods.problem import Problem, Projections
from plumelab.methods.screened.first_pass import FirstPass, first_pass, suspected_gases
from plumelab.methods.screened.plume_list import with_fringes
from plumelab.methods.table import SCREENING_NOTE
from plumelab.model.findings import area_trace
from plumelab.model.gas_lookup import gas_index

_LEAST_SHARE = 1e-3  # of the pixels, that are expected to hold gas even where none was seen
_LINEAR_ERROR = 0.05  # share of a gas's signal that the linear model may put on another
# The screening pools pixels, so it sees fainter gas than any one of them shows. Where it saw none
# of a gas, the ground is allowed so many times its usual spread along that gas's spectrum.
_MIMICRY = 2.0


@dataclass(eq=False)
class ScreenedProblem(Problem):
    """Where the cube is too small to screen, it stays a plain `Problem`."""

    first_pass: FirstPass | None = field(default=None, init=False)
    kept: list[int] = field(default_factory=list, init=False)  # the likeliest first
    _suspected: dict[int, dict[int, float]] = field(default_factory=dict, init=False)  # by plume
    _anywhere: list[int] = field(default_factory=list, init=False)  # gases that were asked for

    def screen(self) -> None:
        asked = [name.strip() for name in self.settings.keep.split(";") if name.strip()]
        wanted = [gas_index(name, self.chemicals, self.candidates.left_out) for name in asked]
        self.require_distinct_signatures()
        settings = self.settings.updated(method="auto")
        masks = self.region, self.allowed_background
        survey = Problem(self.cube, self.library, settings, self.monitor, *masks, self.resume)
        survey.data, survey.candidates = self.data, self.candidates
        try:
            self.first_pass = first = first_pass(survey)
        except Stopped:
            raise
        except PlumelabError as error:
            self.notes.append(f"Nothing was screened, so the published priors are used. {error}")
            return
        self.notes += survey.notes
        self.analysed, self.background_mask = survey.analysed, first.findings.background_mask
        self.background: Background = first.scene.clutter.background()
        self.signals = self._tilted(first)
        if first.findings.convergence:  # it was stopped
            return
        self._suspected = suspected_gases(first, self.chemicals)
        pairs = [pair for own in self._suspected.values() for pair in own.items()]
        self._anywhere = wanted
        self._keep(first, [*wanted, *(gas for gas, _ in sorted(pairs, key=lambda pair: -pair[1]))])
        share = max(np.mean(first.findings.alarms()[self.analysed]), _LEAST_SHARE)
        self.absence_odds = max(len(self.kept) * (1 - share) / share, len(self.chemicals))

    def _tilted(self, first: FirstPass) -> np.ndarray:
        """The signatures, tilted as a thermal contrast is across the bands."""
        signals = first.scene.search.signatures.T
        return signals * (np.abs(self.signatures).sum(0) / np.abs(signals).sum(0))

    def _keep(self, first: FirstPass, gases: list[int]) -> None:
        traces = self.resume.traces if self.resume else {}
        # Near-ties may fall differently in another version, so a resumed sampler keeps its list.
        sampled = [gas for gas, name in enumerate(self.chemicals) if area_trace(name) in traces]
        if not (gases := sampled or list(dict.fromkeys(gases))):
            # The method still has its say, on the nearest thing to a gas; on all, if there is one.
            strength = first.screening.strength(first.scene.search.cells.touching(self.analysed))
            ranked = np.argsort(-strength, kind="stable").tolist()
            gases = ranked if self.settings.require_gas else ranked[:1]
        self.kept = gases
        if self.settings.require_gas:
            self._anywhere = gases
        for stale in ("_ground", "_unexpected"):
            vars(self).pop(stale, None)

    def bring_back(self, gases: Iterable[int]) -> None:
        assert self.first_pass
        back = sorted(gases)
        self._anywhere += back
        self.notes.append(
            f"A check of the plumes brought back {listed(self.chemicals[gas] for gas in back)}, "
            "and the method ran again."
        )
        self._keep(self.first_pass, [*self.kept, *back])

    def account(self) -> str:
        """What was set aside and why, for the notes."""
        weighed = listed(self.chemicals[gas] for gas in sorted(self.kept))
        if not (aside := [name for gas, name in enumerate(self.chemicals) if gas not in self.kept]):
            return f"{SCREENING_NOTE} set no gas aside."
        return (
            f"{SCREENING_NOTE} kept {weighed}. It set aside "
            f"{counted(len(aside), 'gas', 'gases')} that it saw in no plume: "
            f"{listed(aside, most=12)}. Any limits are the screening's. To bring a gas back, "
            "name it in the setting Keep (--keep)."
        )

    def considered(self) -> np.ndarray:
        return np.sort(self.kept) if self.first_pass else super().considered()

    def _ranked(self) -> np.ndarray:
        return np.array(self.kept) if self.first_pass else super()._ranked()

    @cached_property
    def _ground(self) -> StrangeGround:
        assert self.first_pass
        search = self.first_pass.scene.search
        shapes = search.shapes.reshape(-1, *search.signatures.shape)[:, np.sort(self.kept)]
        return StrangeGround(replace(search, shapes=np.concatenate(shapes)), self.background)

    @cached_property
    def _unexpected(self) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """A map of the screening's plumes, and for each of them and for the rest of the scene,
        orthonormal (bands, k) directions that only the gases which it did not see there take."""
        assert self.first_pass and self.first_pass.findings.plume_id is not None
        directions = {}
        for place in (0, *self._suspected):
            suspected = self._suspected.get(place, {})
            kept = sorted(self.kept)  # a resumed run lists them in another order
            expected = [gas for gas in kept if gas in suspected or gas in self._anywhere]
            order = list(dict.fromkeys([*expected, *kept]))
            basis = np.linalg.qr(self.whitened_signatures[:, order]).Q
            directions[place] = basis[:, len(expected) :].astype(np.float32)
        return with_fringes(self.first_pass.findings.plume_id), directions

    def _whitened(self, rows: slice, cols: slice, wanted: np.ndarray) -> np.ndarray:
        if not self.first_pass:
            return super()._whitened(rows, cols, wanted)
        ground, (places, directions) = self._ground, self._unexpected
        pixels = self.first_pass.scene.data.read(rows, cols)[wanted]
        places = places[rows, cols][wanted]
        sought = (places > 0) | bool(self._anywhere)
        whitened = self.background.whiten(ground.removed(pixels, sought))
        for place in np.unique(places).tolist():
            here, basis = places == place, directions[place]
            whitened[here] -= (1 - 1 / _MIMICRY) * (whitened[here] @ basis) @ basis.T
        return whitened

    def project(self, chemicals: np.ndarray) -> Projections:
        products, energy = projections = super().project(chemicals)
        if self.first_pass:
            # Errors grow with the signal. As further noise, they keep it from lending a second gas.
            lengths = np.square(self.whitened_signatures[:, chemicals]).sum(0)
            energy += len(self.bands) * _LINEAR_ERROR**2 * (products**2 / lengths).max(-1)
        return projections
