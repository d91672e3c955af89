"""What a detection-limit sweep tries, and the defaults that are chosen from the cube."""

from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from plumelab.background.survey import survey
from plumelab.core.errors import PlumelabError
from plumelab.methods.table import find_method
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.cube import Cube
from plumelab.model.plume import Plume
from plumelab.model.signature import Signature
from plumelab.simulate.embedding import MOST_AMOUNT, check_plume, naming_plume
from plumelab.simulate.regions import moved_to, outline, plume_profile
from plumelab.simulate.visibility import signal_to_noise_per_amount

MOST_RUNS = 100_000
DEFAULT_PLUME = Plume(shape="ellipse", size=(15, 21), chemicals={})
_LADDER = (1, 1.5, 2, 3, 5, 7)
_LADDER_STEPS = 11
_FAINTEST = 0.25  # signal-to-noise in one pixel, at the foot of the default ladder

Position = tuple[float, float]
Share = Annotated[float, Meta(gt=0, lt=1)]


class SweepPlan(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every combination of method, amount, contrast and position is one trial."""

    gas: str
    methods: Annotated[tuple[str, ...], Meta(min_length=1)] = ("auto",)
    amounts: tuple[Annotated[float, Meta(gt=0, le=MOST_AMOUNT)], ...] = ()  # ppm·m; () chooses
    contrasts: Annotated[
        tuple[Annotated[float, Meta(ge=-100, le=1000)], ...], Meta(min_length=1)
    ] = (-5.0,)  # plume minus the ground behind it, kelvin
    positions: Annotated[int, Meta(ge=1, le=1000)] | tuple[Position, ...] = 10  # count or centres
    plume: Plume = DEFAULT_PLUME  # only its shape counts
    coverage: Annotated[float, Meta(gt=0, le=1)] = 0.5  # of the plume's core that must be found
    target_rate: Share = 0.9
    context_pixels: Annotated[int, Meta(ge=100)] = 150_000  # of a long cube, analysed in each trial

    def checked(self) -> "SweepPlan":
        """A copy within its limits, with amounts in order and nothing listed twice."""
        values: dict[str, Any] = msgspec.to_builtins(self, enc_hook=lambda value: value.tolist())
        try:
            plan = msgspec.convert(values, SweepPlan)
        except msgspec.ValidationError as error:
            raise PlumelabError(f"Bad sweep: {str(error).replace('`$.', '`')}.") from error
        for method in plan.methods:
            find_method(method)
        places = plan.positions
        if not places or not np.isfinite(places).all():
            raise PlumelabError("Bad sweep: positions must be finite, and at least one.")
        with naming_plume(1, plan.plume.name):
            check_plume(plan.plume)
        plan = replace(
            plan,
            methods=tuple(dict.fromkeys(plan.methods)),
            amounts=tuple(sorted(set(plan.amounts))),
            contrasts=tuple(dict.fromkeys(plan.contrasts)),
            positions=places if isinstance(places, int) else tuple(dict.fromkeys(places)),
        )
        if plan.runs > MOST_RUNS:
            raise PlumelabError(f"A sweep is limited to {MOST_RUNS:,} runs, not {plan.runs:,}.")
        return plan

    @property
    def runs(self) -> int:
        """Not counting the controls without gas."""
        places = self.positions if isinstance(self.positions, int) else len(self.positions)
        amounts = len(self.amounts) or _ladder_steps(self.contrasts)
        return len(self.methods) * amounts * len(self.contrasts) * places


def amount_ladder(
    cube: Cube, signature: Signature, contrasts: tuple[float, ...], atmosphere: Atmosphere
) -> tuple[float, ...]:
    """Six steps a decade, from what only a whole plume could reveal to what any pixel shows."""
    greatest = max(1.0, *map(abs, contrasts))
    per_amount = signal_to_noise_per_amount(cube, signature, -greatest, atmosphere)
    first = round(len(_LADDER) * np.log10(_FAINTEST / max(per_amount, 1e-6)))
    rungs = (divmod(step, len(_LADDER)) for step in range(first, first + _ladder_steps(contrasts)))
    return tuple(float(f"{_LADDER[digit]}e{power}") for power, digit in rungs)


def _ladder_steps(contrasts: tuple[float, ...]) -> int:
    """A smaller contrast needs more gas in proportion, so a spread of them lengthens the ladder."""
    sizes = [max(abs(contrast), 1.0) for contrast in contrasts]
    return _LADDER_STEPS + round(len(_LADDER) * np.log10(max(sizes) / min(sizes)))


def spread_positions(cube: Cube, plume: Plume, count: int, seed: int) -> tuple[Position, ...]:
    """Random centres, kept apart, at which the plume lies inside the image on valid pixels."""
    size = np.array(cube.shape[:2])
    corners = outline(moved_to(plume, (0, 0)))
    first = np.floor(-corners.min(0)).astype(int)
    last = size - np.ceil(corners.max(0)).astype(int).clip(1)
    if (last < first).any():
        extent = np.ptp(corners, axis=0)
        raise PlumelabError(
            f"A plume of {extent[0]:.0f} × {extent[1]:.0f} pixels does not fit in {cube.name}, "
            f"which has {size[0]} × {size[1]}."
        )
    random, extent = np.random.default_rng(seed), np.ptp(corners, axis=0)
    chosen = np.zeros((0, 2))
    for _ in range(100 + 10 * count):
        # Mitchell's best candidate: of a few random places, the furthest from those taken.
        candidates = random.integers(first, last, (8, 2), endpoint=True)
        room = (np.abs(candidates[:, None] - chosen) / extent).max(2).min(1, initial=np.inf)
        for best in candidates[np.argsort(-room, kind="stable")[: np.count_nonzero(room)]]:
            if _on_valid_pixels(cube, moved_to(plume, tuple(best.tolist()))):
                chosen = np.vstack([chosen, best])
                break
        if len(chosen) == count:
            return tuple((row, col) for row, col in chosen.tolist())
    raise PlumelabError(
        f"{cube.name} has room for this plume on valid pixels at only {len(chosen)} of the "
        f"{count} positions asked for. Ask for fewer, or for a smaller plume."
    )


def _on_valid_pixels(cube: Cube, plume: Plume) -> bool:
    window, weights = plume_profile(plume, cube.shape)
    spectra = cube.read(*window)[weights > 0][:, survey(cube).good]
    return bool(len(spectra) and (spectra > 0).all(1).mean() >= 0.9)
