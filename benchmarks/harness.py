"""What every benchmark shares: scenes, timers and the rows of the table."""

import contextlib
import dataclasses
import functools
import importlib
import itertools
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

SHARED = Path(__file__).resolve().parents[2] / "shared"
SCENES = Path(tempfile.gettempdir()) / "plumelab-benchmark-scenes"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed copy has its bytecode


class Row(NamedTuple):
    what: str
    measured: str
    peer: str = ""
    target: str = ""


COLUMNS = ("", "Measured", "Peer", "Target")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in itertools.chain([columns, ["---"] * len(columns)], rows):
        print(f"| {' | '.join(row)} |", flush=True)


class Cost(NamedTuple):
    seconds: float
    peak_gib: float  # resident, mapped files included
    allocated_gib: float  # the most seen, sampling twenty times a second


def best_time(function: Callable[[], Any], repeats: int = 3) -> float:
    """The shortest of several wall times, so that the first call may compile."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments: object) -> Cost:
    """Run `plumelab` as a user would."""
    program = Path(sys.executable).with_name("plumelab")
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([program, *map(str, arguments)], stdout=log, stderr=log)
        readings, ended = [(0.0, 0.0)], threading.Event()
        threading.Thread(target=_watch, args=(process.pid, readings, ended)).start()
        status = process.wait()
        seconds = time.perf_counter() - start
        ended.set()
        if status:
            log.seek(0)
            raise RuntimeError(f"plumelab {arguments} failed:\n{log.read()[-2000:]}")
    return Cost(seconds, *map(max, zip(*readings, strict=True)))


def _watch(pid: int, readings: list[tuple[float, float]], ended: threading.Event) -> None:
    """From Linux's status file, because `getrusage` counts the parent's peak as the child's."""
    with contextlib.suppress(OSError, KeyError):
        while not ended.wait(0.05):
            lines = Path(f"/proc/{pid}/status").read_text().splitlines()
            kib = {line.split(":")[0]: line.split()[-2] for line in lines if line.endswith("kB")}
            readings.append((int(kib["VmHWM"]) / 2**20, int(kib["RssAnon"]) / 2**20))


def uncached(path: Path) -> Path:
    """Drop a file from the system's cache, so that the next read comes from the disk."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return path


@functools.cache
def shared_tool(name: str) -> ModuleType:
    """One of the independent scripts in the shared folder beside the project."""
    if not SHARED.is_dir():
        raise SystemExit(f"This benchmark needs {SHARED}.")
    sys.path.append(str(SHARED / "tools"))  # they import one another
    return importlib.import_module(name)


def made_once(name: str, make: Callable[[Path], Any]) -> Path:
    folder = SCENES / name
    if not folder.exists():
        partial = folder.with_name(f"{name}.{os.getpid()}")
        make(partial)
        partial.rename(folder)
    return folder


def field_scene(kind: str, seed: int, clean: bool = False) -> Path:
    """A folder like `scene`'s, with what field data brings."""
    generator = shared_tool("make_field_scene")
    return made_once(
        f"field-{kind}-{seed}{'-clean' * clean}",
        lambda folder: generator.make_field_scene(generator.effects_of(kind), folder, seed, clean),
    )


def scene(kind: str, seed: int = 0, scale: int = 1, **recipe_changes: Any) -> Path:
    """A folder with cube.hdr, library/ and truth.h5 from the independent generator, made once."""
    changes = "".join(f"-{key}={value}" for key, value in sorted(recipe_changes.items()))
    generator = shared_tool("make_scene")
    recipe = dataclasses.replace(generator.RECIPES[kind], **recipe_changes)
    return made_once(
        f"{kind}-{seed}-x{scale}{changes}".replace(" ", ""),
        lambda folder: generator.make_scene(recipe, folder, seed, scale),
    )
