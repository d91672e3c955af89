"""The ways in which a simulated scene can resemble field data, singly and as presets."""

from collections.abc import Collection
from typing import Literal, get_args

from plumelab.core.errors import PlumelabError

Effect = Literal[
    "town",  # materials that vary within themselves; streets, roofs, shade and ponds
    "outcrops",  # gypsum, quartzite and limestone
    "cold_ground",  # 18 K colder and more even, so a little colder than the air
    "uneven_air",  # a path that lengthens with scan angle, and uneven humidity
    "horizon",  # a side view: sky and cloud over ground at growing range
    "wide_range",  # bands from 7.5 to 12 µm
    "sinc",  # an interferometer's bands, even in wavenumber
    "smile",  # band centres that shift across the track
    "blur",  # optical blur, and keystone
    "detector",  # noise that is correlated between bands, and column gains
    "interpolated_bands",  # those from 9.5 to 9.8 µm
    "poor_edges",  # the outer columns are noisy and badly calibrated
    "map_grid",  # resampled by nearest neighbour, with a no-data border
    "blended_map_grid",  # resampled bilinearly, into an undeclared border of zeros
]
Preset = Literal["airborne", "night", "mapped", "survey", "side"]
Effects = Effect | Preset | Collection[Effect | Preset]

_AIRBORNE: frozenset[Effect] = frozenset({"town", "uneven_air", "smile", "blur", "detector"})
PRESETS: dict[Preset, frozenset[Effect]] = {
    "airborne": _AIRBORNE,
    "night": _AIRBORNE | {"cold_ground"},
    "mapped": _AIRBORNE | {"map_grid"},
    "survey": _AIRBORNE | {"outcrops", "wide_range", "interpolated_bands", "poor_edges"},
    "side": frozenset({"town", "horizon", "sinc", "blur", "detector"}),
}


def single_effects(effects: Effects) -> frozenset[Effect]:
    """With each preset replaced by its parts."""
    known = {name: frozenset({name}) for name in get_args(Effect)} | PRESETS
    names = [effects] if isinstance(effects, str) else list(effects)
    if unknown := [name for name in names if name not in known]:
        raise PlumelabError(f"There is no effect {unknown[0]!r}. Choose from: {', '.join(known)}.")
    return frozenset().union(*(known[name] for name in names))
