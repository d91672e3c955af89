"""The entries of `FIGURES`, `TABLES` and `MAPS`: things that can be made from results, by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from plumelab.core.errors import PlumelabError
from plumelab.results.result import Result

Made = TypeVar("Made")


@dataclass(frozen=True)
class Entry(Generic[Made]):
    """`build(result)` gives None where it does not apply, such as a score without truth."""

    title: str
    build: Callable[..., Made | None]
    compares: bool = False  # then `build(*results)` takes any number of results


def make(entries: Mapping[str, Entry[Made]], name: str, results: Sequence[Result]) -> Made:
    """Build one entry, or say why not."""
    entry = entries.get(name)
    if entry and len(results) > 1 and not entry.compares:
        raise PlumelabError(f"{name!r} shows one result, but {len(results)} were given.")
    made = entry.build(*results) if entry else None
    if made is None:
        choices = ", ".join(available(entries, results)) or "none"
        raise PlumelabError(f"There is no {name!r} to export here. Available: {choices}.")
    return made


def available(entries: Mapping[str, Entry[Made]], results: Sequence[Result]) -> dict[str, Made]:
    """Everything that applies: for several results, the entries that compare them."""
    return {
        name: made
        for name, entry in entries.items()
        if (entry.compares or len(results) == 1) and (made := entry.build(*results)) is not None
    }


def input_files(results: Sequence[Result]) -> list[str]:
    """The files that the results came from, which no export may replace."""
    return [path for result in results for path in result.provenance.input_paths()]
