"""One candidate chemical, and how the signatures of one gas are gathered into it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from plumelab.model.names import gas_label
from plumelab.model.signature import CALIBRATED_UNCERTAINTY, Signature
from plumelab.model.synonyms import gas_key, known_gas


class SpectrumPoints(Protocol):
    """Points on demand. One backed by a file pickles as a reference."""

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        """Ascending wavenumber (cm⁻¹) and natural-log absorption per ppm·m."""
        ...


@dataclass(frozen=True, eq=False)
class HeldCurve:
    wavenumber: np.ndarray
    absorption: np.ndarray

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        return self.wavenumber, self.absorption


@dataclass(frozen=True, eq=False)
class LazySignature:
    """A signature whose points are not read until they are wanted."""

    name: str
    curve: SpectrumPoints
    source: str = ""
    path: Path | None = None
    formula: str = ""
    cas: str = ""
    modelled: bool = False
    quantitative: bool = True
    aliases: tuple[str, ...] = ()
    home: Path | None = None  # the folder that a PNNL-style library gives this chemical
    uncertainty: float = CALIBRATED_UNCERTAINTY
    member: int = 0  # its place among the spectra of its file

    @classmethod
    def of(cls, signature: Signature) -> "LazySignature":
        facts = vars(signature).copy()
        return cls(curve=HeldCurve(facts.pop("wavenumber"), facts.pop("absorption")), **facts)

    @property
    def label(self) -> str:
        return gas_label(self.name, self.modelled)


@dataclass(frozen=True, eq=False)
class Chemical:
    """One candidate. Its entries are in order of preference."""

    name: str
    entries: tuple[LazySignature, ...]
    chosen: int = 0

    @property
    def entry(self) -> LazySignature:
        """The chosen one."""
        return self.entries[self.chosen]

    @cached_property
    def cas(self) -> str:
        return next(filter(None, map(_cas, self.entries)), "")

    @property
    def formula(self) -> str:
        known = known_gas(self.cas)
        return known.formula if known else next(filter(None, (e.formula for e in self.entries)), "")

    @property
    def aliases(self) -> tuple[str, ...]:
        known = known_gas(self.cas)
        own = (alias for entry in self.entries for alias in (entry.name, *entry.aliases))
        return tuple(filter(None, (*own, self.cas, *(known.names if known else ()))))

    def signature(self, which: int) -> Signature:
        entry = self.entries[which]
        return Signature(
            self.name,
            *entry.curve.load(),
            source=entry.source,
            path=entry.path,
            formula=self.formula,
            cas=self.cas,
            modelled=entry.modelled,
            quantitative=entry.quantitative,
            uncertainty=entry.uncertainty,
        )


def _cas(entry: LazySignature) -> str:
    known = known_gas(entry.name)
    return entry.cas or (known.cas if known else "")


def _identity(name: str) -> str:
    """Unlike `name_key`, this tells (+)-limonene from (-)-limonene."""
    signs = "".join(sign for sign in ("(+)", "(-)") if sign in name)
    return signs + (gas_key(name) or name)


def group_entries(
    entries: Iterable[LazySignature], names: Mapping[LazySignature, str] | None = None
) -> tuple[Chemical, ...]:
    """One chemical per gas, in order of first appearance. `names` are kept where they apply.

    Two folders side by side are two chemicals, whatever they are called: their owner says so.
    """
    groups: list[list[LazySignature]] = []
    by_key: dict[object, list[list[LazySignature]]] = {}
    for entry in entries:
        keys = [key for key in (entry.home, _cas(entry), _identity(entry.name)) if key]
        candidates = (group for key in keys for group in by_key.get(key, ()))
        group = next((each for each in candidates if _belongs(entry, each)), None)
        if group is None:
            groups.append(group := [])
        if not (entry.path and any(_same(entry, other) for other in group)):
            group.append(entry)
        for key in keys:
            if not any(each is group for each in by_key.setdefault(key, [])):
                by_key[key].append(group)
    chemicals: dict[str, Chemical] = {}
    for group in groups:
        group.sort(key=_rank)
        kept = [names[entry] for entry in group if names and entry in names]
        folder_names = [entry.name for entry in group if entry.home]
        wanted = name = (*kept, *folder_names, group[0].name)[0]
        for copy in range(2, len(groups) + 2):
            if name not in chemicals:
                break
            name = f"{wanted} ({copy})"
        chemicals[name] = Chemical(name, _told_apart(group))
    return tuple(chemicals.values())


def _rank(entry: LazySignature) -> tuple[bool, bool, bool]:
    return entry.modelled, not entry.quantitative, entry.uncertainty > CALIBRATED_UNCERTAINTY


def _same(entry: LazySignature, other: LazySignature) -> bool:
    return (entry.path, entry.name, entry.member) == (other.path, other.name, other.member) and (
        other.source.startswith(entry.source)
    )


def _belongs(entry: LazySignature, group: list[LazySignature]) -> bool:
    for other in group:
        if entry.cas and other.cas and entry.cas != other.cas:
            return False
        homes = entry.home, other.home
        if homes[0] and homes[1] and homes[0] != homes[1] and homes[0].parent == homes[1].parent:
            return False
    return True


def _told_apart(group: list[LazySignature]) -> tuple[LazySignature, ...]:
    """Give every source its own description, so that the description can choose it."""
    entries: dict[str, LazySignature] = {}
    for entry in group:
        source, copy = entry.source, 1
        while source in entries:
            copy += 1
            source = f"{entry.source} ({copy})"
        entries[source] = entry if copy == 1 else replace(entry, source=source)
    return tuple(entries.values())
