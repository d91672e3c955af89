"""A HyTES-sized line, 14,000 × 512 × 256 (7.3 GB), through the command line."""

import tempfile
from pathlib import Path

import h5py
import numpy as np

import plumelab
from benchmarks.harness import SCENES, Row, command, scene

SEED, SEGMENT, SEGMENTS = 2200, 500, 28
WITH_PLUMES = (3, 17)
RECIPE = {"shape": (SEGMENT, 512), "bands": (7.9, 12.0, 256)}


def flight_line():
    """Two segments with five plumes each, among repeats of a plume-free one; fresh noise on all."""
    folder = scene("library", SEED, **RECIPE)
    line, truth = SCENES / "flight-line.h5", SCENES / "flight-line-truth.h5"
    if truth.exists():
        return line, folder / "library", truth
    gassy = plumelab.open_cube(folder / "cube.hdr")
    clean = plumelab.open_cube(scene("library", SEED, plumes=(), **RECIPE) / "cube.hdr")
    known, rng = plumelab.read_truth(folder / "truth.h5"), np.random.default_rng(SEED)
    shape = (SEGMENT * SEGMENTS, *gassy.shape[1:])
    present = type(known.present)((*shape[:2], len(known.chemicals)), bool)
    with h5py.File(line, "w") as file:
        file["wave_matrix"] = np.tile(gassy.bands.wavelength, (shape[1], 1))
        radiance = file.create_dataset("radiance_data", shape, "f4")
        for segment in range(SEGMENTS):
            values = (gassy if segment in WITH_PLUMES else clean).read()
            noise = 0.005 * rng.standard_normal(values.shape, "f4")
            radiance[segment * SEGMENT : (segment + 1) * SEGMENT] = values + noise
            for index, plane in known.present.planes() if segment in WITH_PLUMES else ():
                present.add(index, plane, (segment * SEGMENT, 0))
    plumelab.write_truth(
        truth, plumelab.Truth(known.chemicals, present, present.largest().astype("i2"))
    )
    return line, folder / "library", truth


def run():
    line, library, truth = flight_line()
    known = plumelab.read_truth(truth)
    three = [word for name in known.chemicals[:3] for word in ("--chemical", name)]
    with tempfile.TemporaryDirectory() as scratch:
        region, out = Path(scratch, "region.npy"), Path(scratch, "result.h5")
        mask = np.zeros(known.plume_id.shape, bool)
        mask[WITH_PLUMES[0] * SEGMENT + 100 :][:250] = True
        np.save(region, mask)
        for what, options in {
            "`auto`, 55 gases": ["--method", "auto"],
            "`bims`, 3 gases": ["--method", "bims", *three],
            "`bims`, 55 gases": ["--method", "bims"],
            "`sbims`, 3 gases, 250 rows": ["--method", "sbims", "--region", region, *three],
        }.items():
            inputs = line, "--library", library, "--truth", truth
            cost = command("identify", *inputs, *options, "--out", out, "--overwrite")
            measured = f"{cost.seconds:.0f} s, {cost.allocated_gib:.2f} GiB allocated"
            if "auto" in options:
                measured += f", MCC {plumelab.load_result(out).score.mcc:.3f}"
            yield Row(what, measured, "", "3 GiB")
