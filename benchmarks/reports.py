"""The heaviest reports: flight lines, large libraries, samplers and comparisons."""

import tempfile
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

import plumelab
from benchmarks.harness import Row, command, scene
from plumelab.model.layers import Layers
from plumelab.results.result import Result

SEED = 21
TARGET = "5 s"
FLIGHT_LINE = (14_000, 512)


def _run(kind: str, **settings: object) -> Result:
    folder = scene(kind, SEED)
    cube, library = (
        plumelab.open_cube(folder / "cube.hdr"),
        plumelab.load_library(folder / "library"),
    )
    truth = plumelab.read_truth(folder / "truth.h5")
    return plumelab.identify(cube, library, truth=truth, **settings)


def _tiled(record):
    """A result or a truth repeated over a flight line, which so has plumes all along it."""
    shape, changes = record.present.shape[:2], {}
    tiles = np.ix_(
        *(np.arange(long) % short for long, short in zip(FLIGHT_LINE, shape, strict=True))
    )
    for field in fields(record):
        value = getattr(record, field.name)
        if isinstance(value, Layers):
            changes[field.name] = Layers((*FLIGHT_LINE, value.shape[2]), value.dtype)
            for index, plane in value.planes():
                changes[field.name].add(index, plane[tiles])
        elif isinstance(value, np.ndarray) and value.shape == shape:
            changes[field.name] = value[tiles]
        elif field.name == "truth" and value:
            changes[field.name] = _tiled(value)
    return replace(record, **changes)


def _command_row(what: str, *arguments: object, target: str = "") -> Row:
    cost = min(command(*arguments, "--overwrite") for _ in range(2))
    return Row(what, f"{cost.seconds:.2f} s, {cost.peak_gib:.2f} GiB", target=target)


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows, usual = [], _run("realistic")
        usual.save(folder / "usual.h5")
        _run("library").save(folder / "library.h5")
        _run("library", method="lasso").save(folder / "speckled.h5")
        _run("realistic", method="sbims", max_sweeps=200).save(folder / "sbims.h5")
        for method in ("bims", "lasso", "ace"):
            _run("realistic", method=method).save(folder / f"{method}.h5")
        line = _tiled(usual)
        line.save(folder / "line.h5")
        replace(line, truth=None).save(folder / "unscored-line.h5")
        for what, names in {
            "14,000 × 512": ["unscored-line"],
            "14,000 × 512 with truth": ["line"],
            "55 gases": ["library"],
            "55 gases by LASSO": ["speckled"],
            "SBIMS": ["sbims"],
            "five methods compared": ["usual", "sbims", "bims", "lasso", "ace"],
        }.items():
            files = [folder / f"{each}.h5" for each in names]
            report = "report", *files, "--out", folder / "report.pdf"
            rows.append(_command_row(f"plumelab report, {what}", *report, target=TARGET))
    return rows
