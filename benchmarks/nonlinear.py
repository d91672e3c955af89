"""NPBIMS against a direct sampler of section 5.2.3, and SNPBIMS on a whole cube."""

import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks._inputs import inputs, mcc_by_seed
from benchmarks.harness import Row, best_time, command, scene
from tests.methods.bayesian.evidence.direct_sampler import DirectModel

_THESIS_ITERATIONS = 10_000
_PIXELS, _SAMPLED_PIXELS = 1000, 6


def run() -> list[Row]:
    scores = {method: mcc_by_seed("nonlinear", method) for method in ("bims", "npbims", "snpbims")}
    return [
        *_against_sampler("nonlinear", 4, "0.5 s"),
        *_against_sampler("challenge", 1, "10 s"),
        Row("NPBIMS, MCC on `nonlinear`, seeds 0–2", scores["npbims"], f"BIMS: {scores['bims']}"),
        Row("SNPBIMS, the same", scores["snpbims"], target="above NPBIMS"),
        _whole_command("npbims", "nonlinear", "2 GiB"),
        _whole_command("snpbims", "nonlinear", "30 s, 2 GiB"),
        _whole_command("npbims", "challenge", "20 s, 2 GiB"),
    ]


def _against_sampler(kind: str, plume: int, target: str) -> list[Row]:
    opened = inputs(kind)
    region = opened.truth.plume_id == plume
    region &= region.cumsum().reshape(region.shape) <= _PIXELS
    result = opened.identify("npbims", preset="thesis", region=region)
    seconds = best_time(lambda: opened.identify("npbims", preset="thesis", region=region), 2)

    # Where inclusion is 0 or 1 any two methods agree, so half the pixels are the least certain.
    ours = np.asarray(result.inclusion)[region]
    doubtful = np.argsort(-(ours * (1 - ours)).sum(1))[: _SAMPLED_PIXELS // 2]
    chosen = np.r_[doubtful, np.linspace(0, len(ours) - 1, _SAMPLED_PIXELS // 2).astype(int)]
    model = DirectModel(result.signatures, result.background_covariance)
    centred = opened.cube.read()[region][chosen] - result.background_mean
    kappa = result.chosen["nonlinearity κ, %"] / 100
    with threadpool_limits(1):
        start = time.perf_counter()
        theirs = [model.inclusion(pixel, kappa, _THESIS_ITERATIONS) for pixel in centred]
        peer = (time.perf_counter() - start) / len(chosen) * len(ours)
    name = f"NPBIMS, {len(ours):,} pixels of `{kind}`, M = {ours.shape[1]}"
    return [
        Row(
            f"{name}, from the file",
            f"{seconds:.2f} s ({peer / seconds:,.0f}×)",
            f"direct sampler, {_THESIS_ITERATIONS:,} iterations, one core: {peer:,.0f} s",
            f"200×, {target}",
        ),
        Row(
            f"{name}, inclusion on {len(chosen)} of them",
            f"{np.abs(ours[chosen] - theirs).mean():.3f} from the sampler's, on average",
            target="0.03",
        ),
    ]


def _whole_command(method: str, kind: str, target: str) -> Row:
    folder = scene(kind)
    with tempfile.TemporaryDirectory() as scratch:
        files = folder / "cube.hdr", "--library", folder / "library"
        cost = command(
            "identify",
            *files,
            "--method",
            method,
            "--preset",
            "thesis",
            "--out",
            Path(scratch, "result.h5"),
        )
    measured = f"{cost.seconds:.1f} s, {cost.peak_gib:.2f} GiB"
    return Row(f"`identify --method {method}`, all of `{kind}`", measured, target=target)
