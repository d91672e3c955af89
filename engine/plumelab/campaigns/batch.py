"""One analysis over many cubes, into one folder, carrying on from what is already there."""

import glob
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from plumelab import __version__
from plumelab.background.atmosphere import NAMED_ATMOSPHERES
from plumelab.campaigns.batch_summary import (
    SUMMARY_NAME,
    BatchRow,
    CubeSummary,
    check_summary,
    summarised,
    summary_table,
)
from plumelab.campaigns.pool import Failure, SharedWork
from plumelab.campaigns.runner import Where, portable, run_jobs
from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.files import StrPath, check_output, make_folder, sha256
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.cubes import open_cube
from plumelab.formats.envi import find_header
from plumelab.formats.hdf5 import open_hdf5
from plumelab.formats.hdf5_output import create_hdf5
from plumelab.formats.rasters import RASTER_SUFFIXES
from plumelab.methods.table import find_method
from plumelab.model.cube import Cube, OpenOptions
from plumelab.model.library import Library
from plumelab.model.settings import Settings
from plumelab.reports.tables.table import write_csv
from plumelab.results.result_file import load_result, write_result
from plumelab.runs.pipeline import identify
from plumelab.runs.provenance import describe_file

_STAMP = "batch_stamp_1"  # a result's attribute; the number is the version of what it holds


class _Stamp(msgspec.Struct):
    """Written inside each result, in the same atomic step, to say what it was made from."""

    cube: str  # a digest of the cube's files
    analysis: str  # and one of everything else
    outcome: CubeSummary


@dataclass(frozen=True, eq=False)
class _BatchInputs:
    library: Library
    settings: Settings
    options: OpenOptions
    digest: str
    overwrite: bool


def run_batch(
    cubes: Iterable[StrPath],
    library: Library,
    folder: StrPath,
    settings: Settings | None = None,
    *,
    options: OpenOptions | None = None,
    overwrite: bool = False,
    processes: int | None = None,
    scheduler: str | None = None,
    monitor: Monitor = SILENT,
) -> list[BatchRow]:
    """Write `folder`/<cube's stem>.h5 for each cube, and summary.csv; return that table's rows.

    A result that is already there is kept if it came from the same cube, signatures, settings and
    version. One from another release moves to a subfolder, and its cube is analysed again. Any
    other file in its place fails that cube, unless `overwrite` allows replacing it.
    A cube that fails, or kills its process, is recorded and the rest go on. `processes` and
    `scheduler` are as for `run_sweep`.
    """
    settings, folder = (settings or Settings()).updated(), Path(folder).absolute()
    find_method(settings.method)
    where = Where(processes, scheduler, settings.threads)
    given = [cubes] if isinstance(cubes, str | Path) else cubes
    paths = _distinct(path for cube in given for path in _matching(cube))
    if not paths:
        raise PlumelabError("A batch needs at least one cube.")
    monitor.step("Reading the library")
    settings, options = portable(settings), _portable_options(options or OpenOptions())
    inputs = _BatchInputs(
        library, settings, options, _digest(library, settings, options), overwrite
    )
    summary = make_folder(folder) / SUMMARY_NAME
    protected: list[StrPath] = [
        *paths,
        *library.files,
        settings.atmosphere,
        options.wavelengths or "",
    ]
    check_summary(summary, overwrite=overwrite, inputs=protected)

    names = result_names(paths, taken=[path for path in paths if _is_in(path, folder)])
    jobs = [(path, folder / name) for path, name in zip(paths, names, strict=True)]
    rows = [BatchRow(path, "not run") for path in paths]
    try:
        stage = f"Analysing {len(jobs):,} cube{'s' * (len(jobs) > 1)}"
        for index, row in run_jobs(SharedWork(_do_cube, inputs), jobs, where, monitor, stage):
            failed = isinstance(row, Failure)
            rows[index] = BatchRow(paths[index], "failed", error=row.message) if failed else row
    finally:
        write_csv(summary_table(rows), summary, overwrite=True)
    return rows


def _matching(cube: StrPath) -> Sequence[StrPath]:
    """Windows leaves wildcards to the program. A file's own name is never taken for a pattern."""
    if Path(cube).exists() or not {"*", "?"} & set(str(cube)):
        return [cube]
    pattern = str(cube).replace("[", "[[]")
    return sorted(glob.glob(pattern)) or [cube]  # noqa: PTH207 (Path.glob takes no absolute path)


def _distinct(cubes: Iterable[StrPath]) -> list[Path]:
    """Each cube once, though a wildcard may name both its header and its data."""
    paths = {Path(cube).resolve(): Path(cube).absolute() for cube in cubes}

    def header_is_listed(path: Path) -> bool:
        with suppress(PlumelabError, OSError):
            header = path.suffix.lower() not in RASTER_SUFFIXES and find_header(path)
            return isinstance(header, Path) and header.resolve() in paths
        return False

    return [path for path in paths.values() if not header_is_listed(path)]


def _is_in(path: Path, folder: Path) -> bool:
    return folder.resolve() in (path.parent.resolve(), path.resolve().parent)


def result_names(cubes: Sequence[Path], taken: Iterable[Path] = ()) -> list[str]:
    """<stem>.h5, made longer where stems collide: by suffix, by folder, and last by a hash.

    The names do not depend on the order of the cubes, differ in more than letter case, and avoid
    those of `taken`.
    """

    def choices(cube: Path) -> list[str]:
        folders = cube.parent.parts[1:]
        longer = ["-".join([*folders[-depth:], cube.stem]) for depth in (1, 2, 3)]
        digest = hashlib.sha256(bytes(cube)).hexdigest()[:10]
        names = [cube.stem, f"{cube.stem}-{cube.suffix[1:]}", *longer, f"{cube.stem}-{digest}"]
        return [f"{name}.h5" for name in names]

    options = [choices(cube) for cube in cubes]
    used = {name.casefold() for path in taken for name in (path.name, path.resolve().name)}
    chosen = [""] * len(cubes)
    for level in range(len(options[0]) if options else 0):
        wanted = {index: each[level] for index, each in enumerate(options) if not chosen[index]}
        demand = Counter(name.casefold() for name in wanted.values())
        for index, name in wanted.items():
            if demand[name.casefold()] == 1 and name.casefold() not in used:
                chosen[index] = name
                used.add(name.casefold())
    return chosen


def _portable_options(options: OpenOptions) -> OpenOptions:
    if options.wavelengths and Path(options.wavelengths).is_file():
        listing = str(Path(options.wavelengths).absolute())
        return msgspec.structs.replace(options, wavelengths=listing)
    return options


def _digest(library: Library, settings: Settings, options: OpenOptions) -> str:
    """Of everything besides the cube that decides a result."""
    if not len(library):
        raise PlumelabError("No chemical is chosen.")
    supplied = settings.atmosphere not in NAMED_ATMOSPHERES
    if supplied and not Path(settings.atmosphere).is_file():
        raise PlumelabError(f"There is no transmittance file {settings.atmosphere}.")
    air = supplied and sha256(settings.atmosphere)
    facts = (__version__, settings, options, air, library.unchosen)
    digest = hashlib.sha256(msgspec.json.encode(facts, order="sorted"))
    for each in library.signatures:
        about = (each.name, each.source, each.modelled, each.quantitative, len(each.wavenumber))
        digest.update(msgspec.json.encode(about))
        digest.update(each.wavenumber.tobytes() + each.absorption.tobytes())
    return digest.hexdigest()


def _do_cube(inputs: _BatchInputs, job: tuple[Path, Path], monitor: Monitor) -> BatchRow:
    path, out = job
    cube = open_cube(path, inputs.options)
    contents, archive = _contents(cube), None
    if out.exists():
        stamp = _read_stamp(out)
        if stamp and (stamp.cube, stamp.analysis) == (contents, inputs.digest):
            return BatchRow(path, "reused", out, stamp.outcome)
        if not inputs.overwrite and stamp and stamp.cube == contents:
            archive = _archive_path(out)
        if not (inputs.overwrite or archive):
            raise PlumelabError(f"{out} {_difference(stamp, contents)}. --overwrite replaces it.")
    check_output(
        out,
        overwrite=inputs.overwrite or bool(archive),
        inputs=[*cube.files, *inputs.library.files],
    )
    result = identify(cube, inputs.library, inputs.settings, monitor=monitor)
    if monitor.stop_requested:
        raise Stopped("Stopped before the analysis was complete.")
    if archive:
        make_folder(archive.parent)
        out.rename(archive)
    stamp = _Stamp(contents, inputs.digest, summarised(result))
    with create_hdf5(out) as file:
        write_result(file, result)
        file.attrs[_STAMP] = msgspec.json.encode(stamp).decode()
    return BatchRow(path, "done", out, stamp.outcome)


def _archive_path(path: Path) -> Path | None:
    """Where to keep a result of another release, which this one could not make again."""
    with suppress(PlumelabError):
        earlier = load_result(path)
        if earlier.provenance.version != __version__ or earlier.from_version_1:
            release = re.sub(r"[^\w.]", "_", earlier.provenance.version)[:40]
            archive = path.parent / f"plumelab-{release}" / path.name
            return None if archive.exists() else archive
    return None


def _contents(cube: Cube) -> str:
    return " ".join(sorted(describe_file(file).sha256 for file in cube.files))


def _read_stamp(path: Path) -> _Stamp | None:
    with (
        suppress(PlumelabError, KeyError, TypeError, msgspec.MsgspecError),
        open_hdf5(path) as file,
    ):
        return msgspec.json.decode(file.attrs[_STAMP], type=_Stamp)
    return None


def _difference(stamp: _Stamp | None, contents: str) -> str:
    if stamp is None:
        return "exists and is not a batch's result"
    if stamp.cube != contents:
        return "was made from another cube, or from this one before it changed"
    return "was made with other settings, other signatures or another version of Plumelab"
