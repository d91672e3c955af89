"""A cache of parsed signature files, so that a large library is parsed once.

An index is a JSON list of what each file holds, and a pack of the curves most likely to be used,
which is mapped into memory. Any other curve is parsed again when it is asked for.
"""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from plumelab import __version__
from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.files import atomic_output, cache_folder
from plumelab.core.monitor import Monitor
from plumelab.formats.envi import find_header
from plumelab.formats.signature_files import pnnl_parts, read_signature_file
from plumelab.formats.spectrum import Facts
from plumelab.model.chemical import HeldCurve, SpectrumPoints

_VERSION = f"2/{__version__}"
WORTH_INDEXING = 2**20  # bytes; less than this is parsed in under a tenth of a second
_MOST_INDEXES = 12

Stamp = tuple[int, ...]
Place = tuple[int, int]  # a curve's first byte in the pack, and its number of points
Contents = list[tuple[Facts, SpectrumPoints]] | str  # a file's spectra, or why it cannot be read


class _Record(msgspec.Struct):
    stamp: Stamp
    facts: list[Facts]
    places: list[Place]  # empty if the curves are not in the pack
    fault: str = ""


class _Index(msgspec.Struct):
    version: str
    pack: str
    pack_bytes: int
    records: dict[str, _Record]


@lru_cache(maxsize=16)
def _mapped(pack: Path) -> np.ndarray:
    return np.asarray(np.memmap(pack, np.uint8, "r"))


@dataclass(frozen=True, eq=False)
class StoredCurve:
    path: Path
    member: int
    pack: Path
    place: Place | None

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        if self.place:
            start, points = self.place
            # The cache may be emptied at any time, and the original is then read instead.
            with suppress(OSError, ValueError, TypeError):
                pack = _mapped(self.pack)
                return (
                    np.ndarray(points, "<f8", pack, start),
                    np.ndarray(points, "<f4", pack, start + 8 * points),
                )
        spectra = read_signature_file(self.path)
        if self.member >= len(spectra):
            raise PlumelabError(f"{self.path} has changed since the library was opened.")
        return spectra[self.member].wavenumber, spectra[self.member].absorption


def _stamp(path: Path) -> Stamp:
    """The change time also shows new permissions, and edits that keep the file's date."""
    parts = [path, find_header(path)] if path.suffix.lower() == ".sli" else [path]
    try:
        states = [part.stat() for part in parts if part]
    except OSError:
        return (0,)
    return tuple(n for each in states for n in (each.st_size, each.st_mtime_ns, each.st_ctime_ns))


def read_directly(path: Path) -> Contents:
    try:
        spectra = read_signature_file(path)
    except PlumelabError as error:
        return str(error)
    return [(each.facts, HeldCurve(each.wavenumber, each.absorption)) for each in spectra]


def read_files(root: Path, files: Sequence[Path], monitor: Monitor) -> dict[Path, Contents]:
    """What each of the files under `root` holds, through the index if that is worth having."""
    stamps = {path: _stamp(path) for path in files}
    if sum(stamp[0] for stamp in stamps.values()) >= WORTH_INDEXING:
        try:
            return _through_index(root, stamps, monitor)
        except Stopped:
            raise
        except (OSError, PlumelabError):
            pass  # the cache cannot be written, which costs only time
    return {path: read_directly(path) for path in _in_turn(files, monitor)}


def _in_turn(files: Sequence[Path], monitor: Monitor) -> Iterator[Path]:
    for done, path in enumerate(files):
        monitor.step("Reading the library", done / len(files))
        yield path


def _through_index(root: Path, stamps: dict[Path, Stamp], monitor: Monitor) -> dict[Path, Contents]:
    key = hashlib.sha256(bytes(root)).hexdigest()[:24]
    location = cache_folder("libraries", f"{key}.json")
    index = _load(location)
    known = {name: record.stamp for name, record in index.records.items()}
    if known != {_name(path): stamp for path, stamp in stamps.items()}:
        index = _rebuild(location, index, stamps, monitor)
    pack = location.with_name(index.pack)
    contents: dict[Path, Contents] = {}
    for path in stamps:
        record = index.records[_name(path)]
        contents[path] = record.fault or [
            (
                facts,
                StoredCurve(path, member, pack, record.places[member] if record.places else None),
            )
            for member, facts in enumerate(record.facts)
        ]
    return contents


def _name(path: Path) -> str:
    return ascii(str(path))


def _load(location: Path) -> _Index:
    with suppress(OSError, msgspec.DecodeError, ValueError):
        index = msgspec.json.decode(location.read_bytes(), type=_Index)
        intact = location.with_name(index.pack).stat().st_size == index.pack_bytes
        if index.version == _VERSION and intact:
            return index
    return _Index(_VERSION, "none", 0, {})


def _rebuild(location: Path, old: _Index, stamps: dict[Path, Stamp], monitor: Monitor) -> _Index:
    """Parse what has changed, and copy the rest from the old pack."""
    location.parent.mkdir(parents=True, exist_ok=True)
    # A new name, so that a process still using the old pack never reads the wrong bytes.
    pack = location.with_name(f"{location.stem}-{secrets.token_hex(6)}.curves")
    records = {}
    with _new_file(pack) as file:
        for path in _in_turn(list(stamps), monitor):
            record = old.records.get(_name(path))
            if record and record.stamp == stamps[path]:
                old_pack = location.with_name(old.pack)
                curves: list[SpectrumPoints] = [
                    StoredCurve(path, member, old_pack, place)
                    for member, place in enumerate(record.places)
                ]
            elif isinstance(found := read_directly(path), str):
                record, curves = (
                    _Record(stamps[path], [], [], found.encode(errors="replace").decode()),
                    [],
                )
            else:
                record = _Record(stamps[path], [facts for facts, _ in found], [])
                parts = pnnl_parts(path)
                curves = [] if parts and parts[1] != 25 else [curve for _, curve in found]
            record.places = [_append(file, curve) for curve in curves]
            records[_name(path)] = record
        index = _Index(_VERSION, pack.name, file.tell(), records)
    with _new_file(location) as file:
        file.write(msgspec.json.encode(index))
    with suppress(OSError):
        _tidy(location, pack)
    return index


def _tidy(location: Path, pack: Path) -> None:
    """Remove this library's earlier packs, and the indexes built longest ago."""
    folder = location.parent
    newest_first = sorted(folder.glob("[!.]*.json"), key=lambda each: -each.stat().st_mtime)
    for index in [location, *newest_first[_MOST_INDEXES:]]:
        for stale in set(folder.glob(f"{index.stem}*")) - {location, pack}:
            stale.unlink()


@contextmanager
def _new_file(path: Path) -> Iterator[BinaryIO]:
    with atomic_output(path) as partial, partial.open("wb") as file:
        yield file


def _append(file: BinaryIO, curve: SpectrumPoints) -> Place:
    wavenumber, absorption = curve.load()
    start = file.tell()
    file.write(np.ascontiguousarray(wavenumber, "<f8").data)
    file.write(np.ascontiguousarray(absorption, "<f4").data)
    file.write(bytes(-file.tell() % 8))
    return start, len(wavenumber)
