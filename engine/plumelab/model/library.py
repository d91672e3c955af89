"""The candidate chemicals, each with one or more sources of its signature."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import counted, listed
from plumelab.model.chemical import Chemical, LazySignature, group_entries
from plumelab.model.names import name_key
from plumelab.model.signature import Signature
from plumelab.model.synonyms import gas_key, spelling_key

LONG_WAVE = (750.0, 1250.0)  # cm⁻¹


@dataclass(frozen=True, eq=False)
class Library:
    """Immutable. A chemical is found by any of its names, its formula or its CAS number."""

    chemicals: tuple[Chemical, ...] = ()
    paths: tuple[Path, ...] = ()  # as given to `load_library`
    skipped: tuple[tuple[Path, str], ...] = ()  # files that could not be read, and why
    unchosen: tuple[str, ...] = ()  # left out by `select`; a result says they were not searched for
    _loaded: dict[str, Signature] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_signatures(cls, signatures: Iterable[Signature]) -> "Library":
        """Signatures of the same gas become sources of one candidate, the first being chosen."""
        return cls(group_entries(map(LazySignature.of, signatures)))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Library, (self.chemicals, self.paths, self.skipped, self.unchosen)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(chemical.name for chemical in self.chemicals)

    @property
    def signatures(self) -> tuple[Signature, ...]:
        """The chosen source of each chemical."""
        return tuple(self[name] for name in self.names)

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that a signature comes from."""
        paths = (entry.path for chemical in self.chemicals for entry in chemical.entries)
        return tuple(dict.fromkeys(filter(None, paths)))

    def __repr__(self) -> str:
        return f"<Library of {counted(len(self), 'gas', 'gases')}: {listed(self.names) or 'empty'}>"

    def _ipython_key_completions_(self) -> tuple[str, ...]:
        return self.names

    def __len__(self) -> int:
        return len(self.chemicals)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and len(self._matches(name)) == 1

    def __getitem__(self, name: str) -> Signature:
        chemical = self.chemical(name)
        if chemical.name not in self._loaded:
            self._loaded[chemical.name] = chemical.signature(chemical.chosen)
        return self._loaded[chemical.name]

    def chemical(self, name: str) -> Chemical:
        """A candidate's description and sources, without reading any curve."""
        matches = self._matches(name)
        if len(matches) == 1:
            return matches[0]
        if matches:
            names = " or ".join(chemical.name for chemical in matches)
            raise PlumelabError(f"“{name}” could mean {names}; give the name exactly.")
        by_key = {name_key(each): each for each in self.names}
        close = [by_key[key] for key in difflib.get_close_matches(name_key(name), by_key)]
        hints = list(dict.fromkeys([*close, *self.search(name)]))[:4]
        advice = (
            f"Did you mean {' or '.join(hints)}?" if hints else "`plumelab library` lists them."
        )
        raise PlumelabError(f"There is no chemical called “{name}” in the library. {advice}")

    def sources(self, name: str) -> tuple[Signature, ...]:
        chemical = self.chemical(name)
        return tuple(map(chemical.signature, range(len(chemical.entries))))

    def with_source(self, name: str, which: int | str) -> "Library":
        """Choose a source by its place in `sources`, or by words of its description or file."""
        chemical = self.chemical(name)
        chosen = replace(chemical, chosen=_find_source(chemical, which))
        return replace(
            self, chemicals=tuple(chosen if each is chemical else each for each in self.chemicals)
        )

    def select(self, names: Iterable[str]) -> "Library":
        """These chemicals only, in this order."""
        chosen = dict.fromkeys(map(self.chemical, names))
        others = (each.name for each in self.chemicals if each not in chosen)
        return replace(self, chemicals=tuple(chosen), unchosen=(*self.unchosen, *others))

    def search(self, text: str) -> tuple[str, ...]:
        """The chemicals whose name, synonym, formula or CAS number holds every word of `text`."""
        words = [spelling_key(word) for word in text.split()]
        return tuple(
            name for name, terms in self._terms.items() if all(word in terms for word in words)
        )

    def merged(self, other: "Library") -> "Library":
        """A gas in both keeps its name here, and its source unless that is modelled."""
        both = (*self.chemicals, *other.chemicals)
        names = {entry: each.name for each in self.chemicals for entry in each.entries}
        picked = [each.entry for each in both if each.chosen]
        chemicals = []
        for group in group_entries((entry for each in both for entry in each.entries), names):
            chosen = next((group.entries.index(e) for e in picked if e in group.entries), 0)
            chemicals.append(replace(group, chosen=chosen))
        library = Library(
            tuple(chemicals),
            tuple(dict.fromkeys((*self.paths, *other.paths))),
            tuple(dict.fromkeys((*self.skipped, *other.skipped))),
        )
        unchosen = dict.fromkeys((*self.unchosen, *other.unchosen))
        return replace(library, unchosen=tuple(name for name in unchosen if name not in library))

    @cached_property
    def _terms(self) -> dict[str, str]:
        return {
            each.name: " ".join(
                key(term)
                for term in (
                    each.name,
                    each.formula,
                    *each.aliases,
                    *(e.source for e in each.entries if e.modelled),
                )
                for key in (name_key, spelling_key)
            )
            for each in self.chemicals
        }

    @cached_property
    def _lookup(self) -> dict[tuple[int, str], list[Chemical]]:
        """Chemicals by (closeness, key): exact name, letters and digits, synonym, formula."""
        found: dict[tuple[int, str], list[Chemical]] = {}
        for each in self.chemicals:
            keys = {(0, each.name), (1, name_key(each.name)), (3, spelling_key(each.formula))}
            for key in keys | {(2, gas_key(alias)) for alias in each.aliases}:
                found.setdefault(key, []).append(each)
        return found

    def _matches(self, name: str) -> list[Chemical]:
        keys = enumerate((name, name_key(name), gas_key(name), spelling_key(name)))
        return next((self._lookup[key] for key in keys if key[1] and key in self._lookup), [])


def _find_source(chemical: Chemical, which: int | str) -> int:
    descriptions = [entry.source for entry in chemical.entries]
    if isinstance(which, int):
        found = [which] if 0 <= which < len(descriptions) else []
    elif which in descriptions:
        found = [descriptions.index(which)]
    else:
        wanted = _words(which)
        found = [at for at, source in enumerate(descriptions) if wanted <= _words(source)] or [
            at
            for at, entry in enumerate(chemical.entries)
            if entry.path
            and (wanted <= _words(entry.path.name) or entry.path == Path(which).absolute())
        ]
    if not found:
        raise PlumelabError(
            f"{chemical.name} has no source “{which}”. It has: {'; '.join(descriptions)}."
        )
    return found[0]


def _words(text: str) -> set[str]:
    return set("".join(each if each.isalnum() else " " for each in text.casefold()).split())


def peak(signature: Signature) -> tuple[float, float] | None:
    """Wavenumber and absorption of the strongest point in `LONG_WAVE`, if there is a point."""
    first = np.searchsorted(signature.wavenumber, LONG_WAVE[0])
    last = np.searchsorted(signature.wavenumber, LONG_WAVE[1], "right")
    if first == last:
        return None
    top = first + np.argmax(signature.absorption[first:last])
    return float(signature.wavenumber[top]), float(signature.absorption[top])
