"""Every method through Python and the command line, on a tiny, a usual and a tenfold scene."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import plumelab
from benchmarks.harness import Row, best_time, command, scene
from plumelab.methods.table import METHODS

SEED = 2100
SWEEPS = 100  # the samplers' work is fixed, so that sizes compare


def start_up_rows(out):
    yield Row("`plumelab --help`", f"{best_time(lambda: command('--help'), 5):.2f} s", "", "0.2 s")
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, PLUMELAB_CACHE=empty):
        first, second = (
            command("demo", "--out", out.with_suffix(".pdf"), "--overwrite") for _ in "12"
        )
    measured = f"{first.seconds:.1f} s, then {second.seconds:.1f} s"
    yield Row("First `plumelab demo` to a report, compiling", measured, "", "30 s")


def method_row(name, folders, out):
    chooser = ("detect", "--detector") if METHODS[name].is_detector else ("identify", "--method")
    sweeps = {"min_sweeps": SWEEPS, "max_sweeps": SWEEPS}
    length = [] if METHODS[name].is_detector else ["--min-sweeps", SWEEPS, "--max-sweeps", SWEEPS]
    python, costs = [], []
    for folder, repeats in zip(folders, (2, 1, 0), strict=True):
        inputs = folder / "cube.hdr", folder / "library"
        if repeats:
            python.append(
                best_time(lambda i=inputs: plumelab.identify(*i, method=name, **sweeps), repeats)
            )
        words = inputs[0], "--library", inputs[1], chooser[1], name, *length
        costs.append(command(chooser[0], *words, "--out", out, "--overwrite"))
    commands = " / ".join(f"{cost.seconds:.1f}" for cost in costs)
    return Row(
        f"`{name}`",
        f"Python {python[0]:.2f} / {python[1]:.2f} s; command {commands} s",
        f"tenfold: {costs[2].seconds / costs[1].seconds:.1f}× the time; "
        f"{costs[1].peak_gib:.2f} / {costs[2].peak_gib:.2f} GiB",
        "12×",
    )


def run():
    folders = (
        scene("linear", SEED, shape=(48, 280)),
        scene("linear", SEED),
        scene("linear", SEED, 10),
    )
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "result.h5")
        yield from start_up_rows(out)
        yield from (method_row(name, folders, out) for name in METHODS)
