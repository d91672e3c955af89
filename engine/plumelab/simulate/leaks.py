"""A simulated plume's amounts as the rates of a leak, and back."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from plumelab.core.errors import PlumelabError
from plumelab.model.plume import Plume
from plumelab.physics.flux import carried, kg_per_hour
from plumelab.simulate.regions import plume_profile

if TYPE_CHECKING:
    from plumelab.model.library import Library

_CANVAS = (101, 200)  # the profile belongs to the box, so any size of box will do
_STEADY = slice(10, 140)  # after the source, and before the far end fades


def check_leak(plume: Plume) -> None:
    if (leak := plume.leak) is None:
        return
    if not (0 < leak.wind < math.inf and 0 < leak.pixel_size < math.inf):
        raise PlumelabError("a leak's `wind` and `pixel_size` must be positive")
    for name, rate in leak.rates.items():
        if not 0 <= rate < math.inf:
            raise PlumelabError(f"the rate of {name} cannot be {rate:g} kg/h")


def rate_per_amount(plume: Plume, molar_mass: float, wind: float, pixel_size: float) -> float:
    """kg/h for each ppm·m at the densest point."""
    if plume.shape == "polygon":
        raise PlumelabError("a polygon has no direction for the wind, so it has no rate")
    rows, cols = _CANVAS
    level = replace(plume, centre=((rows - 1) / 2, (cols - 1) / 2), size=_CANVAS, angle=0, blur=0)
    section = float(plume_profile(level, _CANVAS)[1].sum(0)[_STEADY].mean()) * plume.size[0] / rows
    return kg_per_hour(carried(section, pixel_size, wind), molar_mass)


def leaked_amounts(plume: Plume, library: "Library") -> Iterator[tuple[str, float]]:
    """Each gas of its leak, with the ppm·m at the densest point."""
    if (leak := plume.leak) is None:
        return
    for name, rate in leak.rates.items():
        if not (mass := library[name].molar_mass):
            raise PlumelabError(f"the molar mass of {name} is not known, so give it in ppm·m")
        yield name, rate / rate_per_amount(plume, mass, leak.wind, leak.pixel_size)
