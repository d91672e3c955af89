"""The whole command with method auto, beside a plain script and Spectral Python's ACE bank."""

import dataclasses
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import spectral

from benchmarks.harness import SHARED, Cost, Row, best_time, command, field_scene, scene
from plumelab.formats.cubes import open_cube
from plumelab.formats.libraries import load_library
from plumelab.model.library import Library
from plumelab.physics.response import band_average
from plumelab.runs.pipeline import identify

SEED = 1000


def _whole_command(folder: Path, repeats: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        arguments = folder / "cube.hdr", "--library", folder / "library", "--overwrite"
        return min(
            command("identify", *arguments, "--out", Path(scratch) / "result.h5")
            for _ in range(repeats)
        )


def _beside_the_plain_bank() -> Row:
    ours, peer = [], []
    for folder in (field_scene("airborne", seed) for seed in range(4000, 4005)):
        with tempfile.TemporaryDirectory() as scratch:
            script = sys.executable, SHARED / "tools" / "plain_bank.py", folder, f"{scratch}/out.h5"
            peer.append(best_time(lambda script=script: subprocess.run(script, check=True), 2))
        ours.append(_whole_command(folder, 2).seconds)
    medians = (f"{np.median(each):.2f} s" for each in (ours, peer))
    return Row("Auto, whole command, airborne; plain_bank.py", *medians, "half the peer's")


def _enlarged(library: Library, copies: int) -> Library:
    """More gases, made by moving each of the library's along the spectrum."""
    return Library.from_signatures(
        dataclasses.replace(
            each,
            name=f"{each.name} {copy}",
            cas="",
            formula="",
            absorption=np.roll(each.absorption, 47 * copy),
        )
        for copy in range(copies)
        for each in library.signatures
    )


def run() -> list[Row]:
    folder = scene("library", SEED)
    cube, library = open_cube(folder / "cube.hdr"), load_library(folder / "library")
    values, signatures = np.array(cube.read()), band_average(library.signatures, cube.bands).T

    def ace_bank() -> None:
        background = spectral.calc_stats(values)
        spectral.ace(values, list(background.mean + signatures), background)

    ours, peer = _whole_command(folder, 3), best_time(ace_bank, 2)
    large = _whole_command(scene("library", SEED, scale=10), 2)
    rows = [
        _beside_the_plain_bank(),
        Row(
            "Auto, whole command, 55 gases",
            f"{ours.seconds:.2f} s",
            f"{peer:.2f} s",
            "half the peer's",
        ),
        Row("Auto, resident memory", f"{ours.peak_gib:.2f} GiB", target="1 GiB"),
        Row(
            "Auto, ten times the pixels",
            f"{large.seconds:.1f} s, {large.seconds / ours.seconds:.1f}×",
            target="12×",
        ),
        Row("Auto, ten times the pixels, resident", f"{large.peak_gib:.2f} GiB", target="1.5 GiB"),
    ]
    for copies in (1, 4, 10):
        many = _enlarged(library, copies)
        seconds = best_time(lambda many=many: identify(cube, many), 2)
        rows.append(Row(f"Auto in Python, {len(many)} gases", f"{seconds:.2f} s", target="linear"))
    return rows
