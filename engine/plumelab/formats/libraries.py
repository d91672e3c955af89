"""Building a library from files and folders of signatures."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.jcamp import COBLENTZ
from plumelab.formats.library_index import Contents, read_directly, read_files
from plumelab.formats.signature_files import SIGNATURE_SUFFIXES, is_signature_file, pnnl_parts
from plumelab.formats.spectrum import Facts
from plumelab.model.chemical import LazySignature, SpectrumPoints, group_entries
from plumelab.model.library import LONG_WAVE, Library
from plumelab.model.names import STARTER, name_key
from plumelab.model.synonyms import known_gas

__all__ = ["SIGNATURE_SUFFIXES", "STARTER", "load_library"]

MOST_FILES = 50_000  # of any kind, under one folder
_COLLECTIONS = ("PNNL", "NIST", "HITRAN", "NIST/EPA", COBLENTZ)
_PNNL_UNITS = ("base 10", "axis in cm")
_JCAMP = ("JCAMP-DX", "NIST", "NIST/EPA", COBLENTZ)


@dataclass(frozen=True, eq=False)
class _Found:
    facts: Facts
    curve: SpectrumPoints
    path: Path
    home: Path | None = None
    ranges: tuple[tuple[float, float], ...] = ()  # cm⁻¹, if it is joined from several
    member: int = 0


@dataclass(frozen=True, eq=False)
class JoinedCurve:
    """Ranges of one spectrum, in ascending order. The holes between them stay holes."""

    parts: tuple[SpectrumPoints, ...]

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        wavenumber, absorption = map(
            np.concatenate, zip(*(p.load() for p in self.parts), strict=True)
        )
        rising = np.append(True, wavenumber[1:] > np.maximum.accumulate(wavenumber)[:-1])
        return wavenumber[rising], absorption[rising]


def load_library(*paths: StrPath, monitor: Monitor = SILENT) -> Library:
    """Read files and folders of signatures; "starter" is the built-in modelled library.

    A gas found more than once is one candidate, with the best source, then the earliest, chosen.
    An unreadable file inside a folder is listed in `skipped`; one named here is an error.
    """
    if not paths:
        raise PlumelabError(f"Name a signature file or folder, or “{STARTER}”.")
    entries: list[LazySignature] = []
    pieces: list[tuple[int, _Found]] = []
    skipped: dict[Path, str] = {}
    roots = tuple(dict.fromkeys(map(_root, paths)))
    for turn, root in enumerate(roots):
        if str(root) == STARTER:
            from plumelab.physics.starter import starter_signatures

            entries += map(LazySignature.of, starter_signatures())
        else:
            pieces += [(turn, found) for found in _read_root(root, skipped, monitor)]
    turns = {found.path: turn for turn, found in reversed(pieces)}
    spectra = _with_ranges_joined([found for _, found in pieces])
    spectra.sort(key=lambda each: (turns[each.path], *_preference(each)))
    chemicals = group_entries([*map(_entry, spectra), *entries])
    ordered = sorted(chemicals, key=lambda chemical: chemical.name.casefold())
    return Library(tuple(ordered), roots, tuple(skipped.items()))


def _root(path: StrPath) -> Path:
    # Not `resolve`, since a linked folder's own name is the chemical's.
    return Path(path if str(path) == STARTER else os.path.abspath(path))  # noqa: PTH100


def _read_root(root: Path, skipped: dict[Path, str], monitor: Monitor) -> list[_Found]:
    folder = os.path.isdir(root)  # noqa: PTH112 - unlike Path.is_dir, it never raises
    files = _signature_files(root, skipped) if folder else [root]
    contents = _read_without_twins(root, files, monitor)
    faults = {path: fault for path, fault in contents.items() if isinstance(fault, str)}
    if len(faults) == len(contents):
        if not folder:
            raise PlumelabError(faults[root])
        reasons = [*faults.values(), *(why for path, why in skipped.items() if path == root)]
        cause = reasons[0] if reasons else f"Looked for {', '.join(SIGNATURE_SUFFIXES)}."
        raise PlumelabError(f"{root} holds no readable signature. {cause}")
    skipped |= faults
    homes = _homes(files if folder else _own_folder(root), root if folder else None)
    return [
        _named(_Found(facts, curve, path, member=member), homes.get(path), len(spectra) == 1)
        for path, spectra in contents.items()
        if not isinstance(spectra, str)
        for member, (facts, curve) in enumerate(spectra)
    ]


def _signature_files(root: Path, skipped: dict[Path, str]) -> list[Path]:
    def note(error: OSError) -> None:
        skipped[Path(error.filename)] = f"Cannot read {error.filename}: {error.strerror}."

    files: list[Path] = []
    visited, seen = set(), 0
    for folder, subfolders, names in os.walk(root, onerror=note, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith((".", "__MACOSX"))
        )
        if (seen := seen + len(names) + 1) > MOST_FILES:
            raise PlumelabError(
                f"{root} holds more than {MOST_FILES:,} files; name a smaller folder."
            )
        files += [
            Path(folder, name)
            for name in sorted(names)
            if not name.startswith((".", "~$")) and is_signature_file(Path(folder, name))
        ]
    return files


def _read_without_twins(root: Path, files: list[Path], monitor: Monitor) -> dict[Path, Contents]:
    """PNNL's TXT is the same spectrum as its SPC, and is read only if the SPC cannot be."""
    by_name = {str(path).lower(): path for path in files}
    twins = {
        path: twin
        for path in files
        if path.suffix.lower() == ".txt" and (twin := by_name.get(f"{str(path).lower()[:-4]}.spc"))
    }
    contents = read_files(root, [path for path in files if path not in twins], monitor)
    needed = [text for text, binary in twins.items() if isinstance(contents[binary], str)]
    return contents | {text: read_directly(text) for text in needed}


def _own_folder(file: Path) -> list[Path]:
    """A file named alone takes its folder's name only if the folder holds nothing but that gas."""
    if not (parts := pnnl_parts(file)):
        return []
    try:
        others = [each.name.lower() for each in file.parent.iterdir() if each.name[0] != "."]
    except OSError:
        return []
    alone = all(name.startswith(parts[0].lower()) or name.endswith(".pdf") for name in others)
    return [file] if alone else []


def _homes(files: Iterable[Path], root: Path | None) -> dict[Path, Path]:
    """The files that take their folder's name, each with that folder."""
    folders, stems = defaultdict(list), defaultdict(set)
    for path in files:
        folders[path.parent].append(path)
        stems[path.stem.casefold()].add(path.parent)
    homes: dict[Path, Path] = {}
    for folder, held in folders.items():
        styled = {path: parts for path in held if (parts := pnnl_parts(path))}
        spectra = {(name_key(abbreviation), celsius) for abbreviation, celsius in styled.values()}
        if len(spectra) == len({celsius for _, celsius in spectra}):
            homes |= dict.fromkeys(styled, folder)
        # Ammonia/spectrum.csv beside Benzene/spectrum.csv: the file's name says nothing.
        alone = len({path.stem.casefold() for path in held}) == 1
        if alone and folder != root and len(stems[held[0].stem.casefold()]) > 1 and not styled:
            homes |= dict.fromkeys(() if known_gas(held[0].stem) else held, folder)
    return homes


def _named(found: _Found, home: Path | None, alone: bool) -> _Found:
    facts, parts, stem = found.facts, pnnl_parts(found.path), found.path.stem
    if facts.name:
        facts = msgspec.structs.replace(facts, aliases=(*facts.aliases, stem))
        return replace(found, facts=facts) if facts.origin in _JCAMP else found
    if not alone:  # untitled blocks, which may be different gases
        name = f"{stem} block {found.member + 1}"
        return replace(found, facts=msgspec.structs.replace(facts, name=name))
    if parts:
        stem = parts[0]
        facts = msgspec.structs.replace(facts, origin="PNNL", celsius=parts[1])
        # PNNL's units are known, so nothing is assumed.
        remarks = (each for each in facts.remark.split(", ") if not each.startswith(_PNNL_UNITS))
        facts = msgspec.structs.replace(facts, remark=", ".join(remarks))
    facts = msgspec.structs.replace(
        facts, name=home.name if home else stem, aliases=(*facts.aliases, stem)
    )
    return replace(found, facts=facts, home=home)


def _with_ranges_joined(spectra: list[_Found]) -> list[_Found]:
    """HITRAN splits a gas by range. Each piece gains the other ranges measured most like it."""
    gases, joined = defaultdict(list), []
    for found in spectra:
        if found.facts.origin == "HITRAN":
            gases[found.facts.cas or (name_key(found.facts.name), found.facts.formula)].append(
                found
            )
        else:
            joined.append(found)
    for pieces in gases.values():
        made = set()
        for seed in pieces:
            chosen = [seed]
            for other in sorted(pieces, key=lambda each: _distance(each.facts, seed.facts)):
                if all(_apart(other.facts, each.facts) for each in chosen):
                    chosen.append(other)
            chosen.sort(key=lambda each: each.facts.span)
            if (key := tuple(chosen)) not in made:
                made.add(key)
                joined.append(_joined(chosen) if len(chosen) > 1 else seed)
    return joined


def _distance(one: Facts, other: Facts) -> float:
    """A kelvin counts as much as 20 torr."""
    degrees = abs((one.celsius or 0) - (other.celsius or 0))
    return degrees + abs((one.torr or 0) - (other.torr or 0)) / 20


def _apart(one: Facts, other: Facts) -> bool:
    shorter = min(one.span[1] - one.span[0], other.span[1] - other.span[0])
    return _overlap(one.span, other.span) < 0.5 * shorter


def _overlap(one: tuple[float, float], other: tuple[float, float]) -> float:
    return max(0.0, min(one[1], other[1]) - max(one[0], other[0]))


def _joined(pieces: list[_Found]) -> _Found:
    main = max(pieces, key=lambda each: _overlap(each.facts.span, LONG_WAVE))
    span = pieces[0].facts.span[0], pieces[-1].facts.span[1]
    facts = msgspec.structs.replace(main.facts, span=span, remark=f"{len(pieces)} ranges")
    curve = JoinedCurve(tuple(each.curve for each in pieces))
    return replace(main, facts=facts, curve=curve, ranges=tuple(p.facts.span for p in pieces))


def _preference(found: _Found) -> tuple[float, ...]:
    """First what covers the long-wave window, then what is nearest room conditions."""
    facts = found.facts
    measured = sum(_overlap(span, LONG_WAVE) for span in found.ranges or [facts.span])
    covered = round(measured / (LONG_WAVE[1] - LONG_WAVE[0]), 1)
    # An unstated temperature is probably the room's, but a stated one is surer.
    degrees = 5 if facts.celsius is None else abs(facts.celsius - 25)
    thinness = 0 if facts.torr is None else abs(facts.torr - 760)
    return -covered, degrees // 5, facts.origin != "PNNL", bool(facts.remark), thinness, degrees


def _entry(found: _Found) -> LazySignature:
    facts = found.facts
    words = [
        facts.origin if facts.origin in _COLLECTIONS else found.path.name,
        "" if facts.celsius is None else f"{round(facts.celsius)} °C",
        f"{facts.torr:g} Torr" if facts.torr else "",
        facts.remark,
        "" if facts.quantitative else "arbitrary scale",
    ]
    return LazySignature(
        facts.name,
        found.curve,
        ", ".join(filter(None, words)),
        found.path,
        facts.formula,
        facts.cas,
        quantitative=facts.quantitative,
        aliases=facts.aliases,
        home=found.home,
        uncertainty=facts.uncertainty,
        member=found.member,
    )
