"""Tracking, on the independent generator's faint plumes seen from a tripod."""

import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import h5py
import numpy as np

import plumelab
from benchmarks.harness import SCENES, Row, command, shared_tool
from plumelab.results.result import Result

FIRST_SEED, FRAMES = 6000, 12
_COMPARED = (2, 5, 8, 11)  # the frames that `auto` is also given alone
_LEAKING = 7  # a sequence cut to start here has its leaks in every frame


def _frame(seed: int, frame: int, clean: bool = False) -> Path:
    folder = SCENES / f"sequence-{seed}{'-clean' * clean}" / f"{frame:02}"
    if not folder.exists():
        shared_tool("make_scene")
        generator, partial = shared_tool("make_field_scene"), Path(f"{folder}.{os.getpid()}")
        effects = generator.effects_of("tripod+faint")
        generator.make_field_scene(effects, partial, seed, clean, frame=frame)
        partial.rename(folder)
    return folder


def _leaks(result: Result, folder: Path) -> Iterator[tuple[int, int, bool]]:
    """For each plume that lies on a leak: the leak, its number, and whether the gases are right."""
    with h5py.File(folder / "truth.h5") as truth:
        leaks, present, names = truth["plume_id"][:], truth["present"][:], truth["chemicals"][:]
    for plume in result.plumes:
        if (under := leaks[(result.plume_id == plume.id) & (leaks > 0)]).size:
            leak = int(np.bincount(under).argmax())
            gases = {name.decode() for name in names[present[leaks == leak].mean(0) > 0.9]}
            yield leak, plume.id, set(plume.gases) == gases


def _tracked(folders: list[Path]) -> dict[str, list[Any]]:
    shared_tool("score_scene")
    score, times = shared_tool("score_plumes").score_plumes, list[float]()
    numbers: dict[int, set[int]] = {}
    with tempfile.TemporaryDirectory() as out:
        tracking = plumelab.track(
            [folder / "cube.hdr" for folder in folders],
            folders[0] / "library",
            out,
            interval=5,
            pixel_size=2,
            on_frame=lambda *_: times.append(time.process_time()),
        )
        scores = []
        for index, folder in enumerate(folders):
            scores.append(score(folder / "truth.h5", Path(out) / f"frame-{index:03}.h5"))
            for leak, number, _ in _leaks(tracking.result(index), folder):
                numbers.setdefault(leak, set()).add(number)
    wind, speeds = shared_tool("make_field_scene").WIND, {t.id: t.speed for t in tracking.tracks}
    return {
        **{key: [each[key] for each in scores] for key in ("plumes", "named", "false_plumes")},
        "one number": [len(each) == 1 for each in numbers.values()],
        "speed error": [abs((speeds[min(each)] or 0) / wind - 1) for each in numbers.values()],
        "seconds": [later - earlier for earlier, later in pairwise(times)],
    }


def _alone(folder: Path, library: plumelab.Library) -> float:
    """Processor seconds to open, analyse and save, as tracking does."""
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        plumelab.identify(folder / "cube.hdr", library).save(Path(out) / "result.h5")
        return time.process_time() - start


def _thinner(seed: int, part: int) -> tuple[int, int, int]:
    """The leaks that `auto` names with this part of the gas, those that tracking names with a third
    of that, and its plumes before any leak. The signal is scaled, on the same ground and noise."""
    library = plumelab.load_library(_frame(seed, 0) / "library")

    def cube(frame: int, share: float) -> plumelab.Cube:
        gas, clean = (plumelab.open_cube(_frame(seed, frame, c) / "cube.hdr") for c in (0, 1))
        values = clean.read() + share * (gas.read() - clean.read())
        return plumelab.Cube.from_array(values, gas.bands.wavelength, gas.bands.fwhm)

    def named(results: dict[int, Result]) -> int:
        found = ((f, _leaks(results[f], _frame(seed, f))) for f in _COMPARED[1:])
        return len({(frame, leak) for frame, each in found for leak, _, right in each if right})

    alone = {frame: plumelab.identify(cube(frame, 1 / part), library) for frame in _COMPARED[1:]}
    together: dict[int, Result] = {}
    thinner = [cube(frame, 1 / (3 * part)) for frame in range(FRAMES)]
    plumelab.track(thinner, library, on_frame=together.__setitem__)
    clear = range(shared_tool("make_field_scene").CLEAR_FRAMES)
    return named(alone), named(together), sum(len(together[frame].plumes) for frame in clear)


def _sensitivity(seeds: range) -> Iterator[Row]:
    for part in (1, 3):
        alone, together, early = np.sum([_thinner(seed, part) for seed in seeds], axis=0)
        yield Row(
            f"Named of {12 * len(seeds)}, with 1/{3 * part} of the gas",
            f"{together}; {early} false before the leaks",
            f"{alone}: auto alone, with three times as much",
            "as many",
        )


def _memory(seed: int) -> Row:
    cubes, peaks = [_frame(seed, frame) / "cube.hdr" for frame in range(FRAMES)], []
    for frames in (cubes, cubes + cubes[::-1]):
        with tempfile.TemporaryDirectory() as out:
            library = _frame(seed, 0) / "library"
            peaks.append(command("track", *frames, "--library", library, "--out", out).peak_gib)
    measured = ", ".join(f"{1024 * peak:.0f} MiB" for peak in peaks)
    return Row("Peak memory, 12 and 24 frames", measured, "", "the same")


def run(seeds: int = 4) -> Iterator[Row]:
    chosen = range(FIRST_SEED, FIRST_SEED + seeds)
    wanted = product(chosen, range(FRAMES), [False, True])
    with ProcessPoolExecutor() as pool:
        list(pool.map(_frame, *zip(*wanted, strict=True)))
    sequences = [[_frame(seed, frame) for frame in range(FRAMES)] for seed in chosen]
    whole, ratios = [], []
    for folders in sequences:
        whole.append(_tracked(folders))
        library = plumelab.load_library(folders[0] / "library")
        ratios += [whole[-1]["seconds"][f - 1] / _alone(folders[f], library) for f in _COMPARED]

    def rows(runs: list[dict[str, list[Any]]], prefix: str) -> Iterator[Row]:
        of = {key: [value for each in runs for value in each[key]] for key in runs[0]}
        false, errors, single = of["false_plumes"], of["speed error"], of["one number"]
        close = f"{sum(e <= 0.25 for e in errors)} of {len(errors)}; worst {max(errors):.0%}"
        yield Row(f"{prefix}Plumes named", f"{sum(of['named'])} of {sum(of['plumes'])}", "", "95%")
        yield Row(f"{prefix}False plumes", f"{sum(false)} in {len(false)} frames", "", "1 in 10")
        yield Row(f"{prefix}Leaks with one number", f"{sum(single)} of {len(single)}", "", "all")
        yield Row(f"{prefix}Speeds within 25%", close, "", "all")

    yield from rows(whole, "")
    seconds = statistics.median(value for each in whole for value in each["seconds"])
    share = f"median {statistics.median(ratios):.2f}, worst {max(ratios):.2f} ({seconds:.2f} s)"
    yield Row("A later frame's time over auto's", share, "", "under 0.5")
    yield from rows([_tracked(folders[_LEAKING:]) for folders in sequences], "No clear frame: ")
    yield from _sensitivity(chosen)
    yield _memory(FIRST_SEED)
