"""Wolters and Dean's scale: 143 images of 1.2 megapixels and 35 bands, fitted and applied.

Thirteen simulated 16-bit ENVI images are each linked under eleven names, which needs 1.1 GB of
disk instead of 12. Every name is read and processed separately; the disk cache serves repeats.
"""

import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, best_time, command
from plumelab import smoke
from plumelab.formats.envi import write_envi
from plumelab.formats.geotiff import write_geotiff
from plumelab.formats.rasters import Raster

DISTINCT, LINKS = 13, 11


def write_scene(folder: Path, seed: int, links: int = LINKS) -> None:
    image, labels = smoke.simulate_image(1000, 1200, 35, noise=0.15, seed=seed)
    counts = Raster.from_array(np.rint(image * 1e4))
    files = write_envi(folder / f"{seed}.hdr", counts, dtype="int16")
    files += write_geotiff(folder / f"{seed}.tif", Raster.from_array(labels), dtype="uint8")
    for file, kind in zip(files, ("images", "images", "masks"), strict=True):
        (folder / kind).mkdir(exist_ok=True)
        for link in range(links):
            (folder / kind / f"{seed}-{link}{file.suffix}").hardlink_to(file)


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In another process, since a command's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            list(pool.map(write_scene, [folder] * DISTINCT, range(DISTINCT)))
            pool.submit(write_scene, folder, DISTINCT, 0).result()
        path, unseen = folder / "model.json", folder / f"{DISTINCT}.hdr"
        before = _processor_seconds()
        fit = command("smoke", "fit", folder / "images", folder / "masks", "--out", path)
        processor = _processor_seconds() - before
        predict = "smoke", "predict", path, unseen, "--out", folder / "out", "--overwrite"
        whole = min(command(*predict) for _ in range(3))
        model = smoke.load_model(path)
        seconds = best_time(lambda: model.segment(unseen).mask)
        tally = model.segment(unseen).score(smoke.read_labels(unseen.with_suffix(".tif")))
    return [
        Row(
            f"Fit {DISTINCT * LINKS} images of 1.2 megapixels, 35 bands",
            f"{fit.seconds:.0f} s ({processor:.0f} s of processor), {fit.peak_gib:.2f} GiB",
            target="600 s, 2 GiB",
        ),
        Row(
            "Read and segment another",
            f"{seconds:.2f} s, IoU {tally.autologistic.iou:.3f}",
            target="about 2 s",
        ),
        Row("The same as a whole command", f"{whole.seconds:.2f} s, {whole.peak_gib:.2f} GiB"),
    ]
