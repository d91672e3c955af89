"""Each gas's colour, on screen and on paper."""

import colorsys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from plumelab.model.names import name_key
from plumelab.reports import summary
from plumelab.results.result import Result

# After Okabe and Ito, then Tol, in middle tones that show on a dark image and on white paper.
GAS_COLOURS = (
    "#e69f00", "#56b4e9", "#12b886", "#dd84b8", "#d6c832", "#d9541e",
    "#9385f0", "#2f6fd0", "#a9744f", "#b040b0", "#7f9a2a", "#1f8a96",
)  # fmt: skip
_MOST_DISTINCT = 8  # the rest are used only when these are taken
_chosen: ContextVar[Mapping[str, str] | None] = ContextVar("colours", default=None)


class GasColours:
    """A gas's name picks its colour, so that it is the same from one scene to the next.

    It takes the next free one only if a gas that came earlier in this scene has that colour.
    """

    def __init__(self, gases: Iterable[str] = (), chosen: Mapping[str, str] | None = None) -> None:
        self.chosen = dict(chosen or {})  # by `name_key`
        for gas in gases:
            self.chosen[name_key(gas)] = self[gas]

    def __getitem__(self, gas: str) -> str:
        """A gas that is not in the scene gets a colour that none there has."""
        if (key := name_key(gas)) in self.chosen:
            return self.chosen[key]
        first, taken = zlib.crc32(key.encode()) % _MOST_DISTINCT, set(self.chosen.values())
        order = *GAS_COLOURS[first:_MOST_DISTINCT], *GAS_COLOURS
        return next((each for each in order if each not in taken), None) or _spare(len(taken))


def _spare(place: int) -> str:
    """Hues a golden angle apart."""
    shares = colorsys.hsv_to_rgb(place * 0.381966 % 1, 0.45 + 0.2 * (place % 3), 0.8)
    return "#" + "".join(f"{round(255 * share):02x}" for share in shares)


def gases_of(result: Result) -> list[str]:
    """In the order that they choose colours, in which a review's gases come last."""
    gases = [gas for plume in result.provenance.plumes for gas in plume.chemicals]
    gases += result.truth.chemicals if result.truth else ()
    for each in filter(None, (result.original, result)):
        gases += [each.chemicals[index] for index in summary.gas_areas(each)]
    return gases


def gas_colours(*results: Result) -> GasColours:
    return GasColours((gas for result in results for gas in gases_of(result)), _chosen.get())


@contextmanager
def using(colours: GasColours) -> Iterator[None]:
    """Figures of one run that are built in here agree with the other runs of its scene."""
    token = _chosen.set(colours.chosen)
    try:
        yield
    finally:
        _chosen.reset(token)
