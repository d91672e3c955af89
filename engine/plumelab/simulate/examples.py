"""Ready-made scenes: a demonstration, three like field data, and the thesis's four experiments.

The thesis's cubes and measured spectra cannot be redistributed, so the ground is simulated and the
gases come from the starter library. Scores on these scenes are not the thesis's scores.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any

from plumelab.background.atmosphere import resolve_atmosphere
from plumelab.core.errors import PlumelabError
from plumelab.model.cube import Cube
from plumelab.model.library import Library
from plumelab.model.plume import Plume
from plumelab.model.truth import Truth
from plumelab.physics.response import band_average
from plumelab.physics.starter import starter_signatures
from plumelab.simulate.embedding import DEFAULT_EXCESS, embed
from plumelab.simulate.field_effects import Effects
from plumelab.simulate.instrument import BLUR
from plumelab.simulate.scenes import AIR_TEMPERATURE, even_bands, simulate_scene

_PLUME_TEMPERATURE = AIR_TEMPERATURE + DEFAULT_EXCESS
_THESIS_GASES = ("TEP", "DMMP", "Sarin")
_FIVE_GASES = (*_THESIS_GASES, "1,1-Difluoroethane", "Ammonia")


@dataclass(frozen=True)
class Example:
    cube: Cube  # plume-free
    library: Library  # the candidates
    plumes: tuple[Plume, ...]
    atmosphere: str = "scene"  # these two are as `resolve_atmosphere` takes them
    air_temperature: float | None = None

    def __iter__(self) -> Iterator[Any]:
        """`cube, library, plumes = example(name)`."""
        return iter((self.cube, self.library, self.plumes))

    def embedded(self, seed: int = 0) -> tuple[Cube, Truth]:
        air = resolve_atmosphere(self.cube, self.atmosphere, self.air_temperature)
        return embed(self.cube, self.library, self.plumes, air, seed)


@dataclass(frozen=True)
class ExampleRecipe:
    title: str
    summary: str
    candidates: tuple[str, ...]
    plumes: Callable[[], tuple[Plume, ...]]
    shape: tuple[int, int] = (128, 700)
    bands: tuple[int, float, float] = (85, 8.08, 12.5)  # count, first and last µm
    path_km: float = 1.0
    effects: Effects = ()
    built: bool = True
    stock_air: bool = False  # where the scene would not show its air well enough to embed through


@cache
def _peak_absorption() -> dict[str, float]:
    signatures = starter_signatures()
    peaks = band_average(signatures, even_bands()).max(0)
    return {each.name: float(peak) for each, peak in zip(signatures, peaks, strict=True)}


def _amounts(gases: Sequence[str], depth: float) -> dict[str, float]:
    """ppm·m, to two figures, that give each gas this optical depth in its strongest band."""
    return {gas: float(f"{depth / _peak_absorption()[gas]:.2g}") for gas in gases}


def _boxes(mixtures: Sequence[Sequence[str]], depth: float) -> tuple[Plume, ...]:
    return tuple(
        Plume(
            name=" + ".join(gases),
            centre=(46 + 34 * (index % 2), round(700 * (index + 0.5) / len(mixtures))),
            size=(29, 41),
            chemicals=_amounts(gases, depth),
            temperature=_PLUME_TEMPERATURE,
        )
        for index, gases in enumerate(mixtures)
    )


def _every_mixture(depth: float) -> tuple[Plume, ...]:
    return _boxes([each for size in (1, 2, 3) for each in combinations(_THESIS_GASES, size)], depth)


def _challenge() -> tuple[Plume, ...]:
    """One easy pair, and two pairs of look-alikes."""
    pairs = (("Sarin", "Acetone"), ("TEP", "DMMP"), ("Ethylene", "SF6"))
    return tuple(
        Plume(
            name=" + ".join(gases),
            shape="ellipse",
            centre=centre,
            size=(34, 50),
            profile="gaussian",
            chemicals=_amounts(gases, 0.1),
            temperature=_PLUME_TEMPERATURE,
        )
        for gases, centre in zip(pairs, ((62, 58), (90, 160), (56, 262)), strict=True)
    )


def _demo() -> tuple[Plume, ...]:
    return (
        Plume(
            name="Ammonia leak",
            shape="wind",
            centre=(50, 82),
            size=(46, 120),
            angle=18,
            profile="gaussian",
            chemicals=_amounts(["Ammonia"], 0.7),
            temperature=_PLUME_TEMPERATURE,
        ),
        Plume(
            name="Tracer puff",
            shape="ellipse",
            centre=(36, 240),
            size=(32, 52),
            angle=-15,
            profile="gaussian",
            chemicals=_amounts(["SF6"], 0.35),
            temperature=_PLUME_TEMPERATURE,
        ),
        Plume(
            name="Mixed spill",
            shape="polygon",
            vertices=((84, 242), (78, 270), (88, 298), (108, 290), (114, 264), (104, 238)),
            chemicals=_amounts(["DMMP", "1,1-Difluoroethane"], 0.18),
            temperature=_PLUME_TEMPERATURE,
        ),
    )


def _leak(
    name: str,
    chemicals: dict[str, float],
    centre: tuple[float, float],
    angle: float,
    source_temperature: float | None = None,
) -> Plume:
    return Plume(
        name=name,
        shape="wind",
        centre=centre,
        size=(44, 84),
        angle=angle,
        profile="turbulent",
        seed=round(centre[1]),
        blur=BLUR,
        chemicals=chemicals,
        temperature=AIR_TEMPERATURE,
        source_temperature=source_temperature,
    )


def _town() -> tuple[Plume, ...]:
    return (
        _leak("Cold store", _amounts(["Ammonia"], 0.6), (42, 62), 20, 270),
        _leak("Switchgear", _amounts(["SF6"], 0.5), (92, 150), 16),
        _leak("Hot vent", _amounts(["Ethylene", "Methanol"], 0.4), (44, 252), 24, 360),
    )


def _skyline() -> tuple[Plume, ...]:
    return (
        _leak("Chimney", _amounts(["Ammonia"], 0.5), (38, 80), 40, 340),
        _leak("Ground leak", _amounts(["1,1-Difluoroethane"], 0.6), (92, 220), 12),
    )


def _survey() -> tuple[Plume, ...]:
    return (
        _leak("Gas well", {"Methane": 20000}, (44, 76), -18),
        _leak("Smelter", {"Sulfur dioxide": 4000}, (82, 230), -14, 330),
    )


DEMONSTRATION = "town"  # what `plumelab demo` runs. Stored projects fix what "demo" holds.
EXAMPLES = {
    "town": ExampleRecipe(
        "Demonstration",
        "Three turbulent leaks over roofs, shade and ponds, with a real sensor's faults",
        (*_FIVE_GASES, "SF6", "Ethylene", "Methanol"),
        _town,
        shape=(128, 320),
        bands=(96, 8.0, 12.5),
        effects="airborne",
    ),
    "demo": ExampleRecipe(
        "Open country",
        "A wind-blown leak, a puff and a mixed spill, with six candidate gases",
        (*_FIVE_GASES, "SF6"),
        _demo,
        shape=(128, 320),
    ),
    "skyline": ExampleRecipe(
        "Side view",
        "One plume against sky and cloud, and one against the ground, seen from a tripod",
        (*_FIVE_GASES, "SF6", "Ethylene", "Methanol"),
        _skyline,
        shape=(128, 320),
        bands=(96, 8.0, 12.0),
        effects="side",
        stock_air=True,
    ),
    "methane": ExampleRecipe(
        "Methane survey",
        "A methane leak and a sulfur dioxide plume, among gypsum and quartz outcrops",
        ("Methane", "Sulfur dioxide", "Ammonia", "Ethylene", "Methanol", "Acetone"),
        _survey,
        shape=(128, 320),
        bands=(160, 7.5, 12.0),
        effects="survey",
        built=False,
        stock_air=True,
    ),
    "linear": ExampleRecipe(
        "Closely linear",
        "Seven thin plumes: every mixture of TEP, DMMP and sarin",
        _THESIS_GASES,
        lambda: _every_mixture(0.2),
    ),
    "realistic": ExampleRecipe(
        "Realistic",
        "Two thin plumes and five candidates, two of which are absent",
        _FIVE_GASES,
        lambda: _boxes([("TEP", "DMMP"), ("TEP", "Sarin")], 0.15),
    ),
    "nonlinear": ExampleRecipe(
        "Nonlinear",
        "The closely linear layout, with plumes too thick for the linear model",
        _THESIS_GASES,
        lambda: _every_mixture(1.5),
    ),
    "challenge": ExampleRecipe(
        "Challenge-like",
        "Three faint, tapering mixtures over a long path, and eight candidates with look-alikes",
        (*_FIVE_GASES, "SF6", "Ethylene", "Acetone"),
        _challenge,
        shape=(150, 320),
        bands=(129, 7.9, 12.5),
        path_km=2.0,
    ),
}


def example(name: str, seed: int = 0) -> Example:
    """The seed changes the landscape and the noise, not the plumes."""
    if name not in EXAMPLES:
        raise PlumelabError(f"There is no example {name!r}. Choose from: {', '.join(EXAMPLES)}.")
    recipe = EXAMPLES[name]
    bands = even_bands(*recipe.bands)
    cube = simulate_scene(
        *recipe.shape,
        bands,
        seed,
        path_km=recipe.path_km,
        effects=recipe.effects,
        built=recipe.built,
    )
    library = Library.from_signatures(starter_signatures()).select(recipe.candidates)
    if recipe.stock_air:
        return Example(cube, library, recipe.plumes(), "stock", AIR_TEMPERATURE)
    return Example(
        cube, library, recipe.plumes(), "scene", AIR_TEMPERATURE if recipe.effects else None
    )
