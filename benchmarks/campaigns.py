"""Sweeps and batches with method auto, against the same work done one run after another."""

import secrets
import tempfile
from pathlib import Path

from benchmarks.harness import Row, command
from plumelab.campaigns.sweep_file import load_sweep
from plumelab.formats.cubes import write_cube
from plumelab.formats.libraries import load_library
from plumelab.model.plume import Plume
from plumelab.simulate.embedding import embed
from plumelab.simulate.scenes import simulate_scene

SHAPE = 128, 700
CUBES = 4
LIBRARY = ("--library", "starter")


def _sweep(folder: Path) -> Row:
    write_cube(folder / "clean.hdr", simulate_scene(*SHAPE, seed=secrets.randbelow(2**31)))
    words = ("sweep", folder / "clean.hdr", *LIBRARY, "--gas", "Ammonia", "--positions", 2)
    shared = command(*words, "--out", folder / "shared.h5").seconds
    alone = command(*words, "--out", folder / "alone.h5", "--processes", 0).seconds
    first, second = (load_sweep(folder / name) for name in ("shared.h5", "alone.h5"))
    if first.trials != second.trials:
        raise RuntimeError("The number of processes changed a sweep's trials.")
    what = f"plumelab sweep, {first.plan.runs} trials"
    return Row(what, f"{shared:.1f} s", f"{alone:.1f} s in one process")


def _batch(folder: Path) -> list[Row]:
    plume = Plume(centre=(24, 32), size=(15, 21), chemicals={"SF6": 5})
    cubes = [folder / f"cube{index}.hdr" for index in range(CUBES)]
    for path in cubes:
        scene = simulate_scene(*SHAPE, seed=secrets.randbelow(2**31))
        write_cube(path, embed(scene, load_library("starter"), [plume])[0])
    loop = sum(
        command("identify", path, *LIBRARY, "--out", path.with_suffix(".h5")).seconds
        for path in cubes
    )
    first, again = (command("batch", *cubes, *LIBRARY, "--out", folder / "out") for _ in range(2))
    return [
        Row(
            f"plumelab batch, {CUBES} cubes",
            f"{first.seconds:.1f} s",
            f"{loop:.1f} s as a loop over plumelab identify",
        ),
        Row("The same batch again, all reused", f"{again.seconds:.1f} s"),
    ]


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [_sweep(Path(folder)), *_batch(Path(folder))]
