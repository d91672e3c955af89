"""BIMS and SBIMS beside the plain implementations, on the same whitened scenes."""

import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import plumelab
from benchmarks.harness import SHARED, Row, best_time, command, scene, shared_tool
from plumelab.core.threads import use_threads
from plumelab.methods.bayesian.evidence.linear import LinearEvidence
from plumelab.methods.bayesian.evidence.zellner_siow import log_bayes_factor_table
from plumelab.methods.bayesian.priors.independent import enumerate_posterior, log_prior_by_size
from plumelab.methods.problem import Problem
from plumelab.scoring.convergence import effective_draws

SEEDS = range(2000, 2005)
PLAIN_SWEEPS = 2000


def whitened(folder):
    problem = Problem(
        plumelab.open_cube(folder / "cube.hdr"), plumelab.load_library(folder / "library")
    )
    pixels = problem.background.whiten(problem.data.read().astype(float))
    return pixels.reshape(-1, pixels.shape[2]), problem.whitened_signatures, pixels.shape[:2]


def exact_bims(pixels, signatures):
    log_bayes_factor_table.cache_clear()
    with use_threads(None):
        evidence = LinearEvidence(signatures, pixels @ signatures, np.vecdot(pixels, pixels))
        return enumerate_posterior(
            evidence, len(pixels), log_prior_by_size(signatures.shape[1], 1, 1)
        )[0]


def identify_cost(folder, method, *options, preset="thesis"):
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "result.h5")
        inputs = folder / "cube.hdr", "--library", folder / "library"
        cost = command(
            "identify", *inputs, "--method", method, "--preset", preset, "--out", out, *options
        )
        return cost, plumelab.load_result(out)


def slowest_area(areas):
    return min(effective_draws(area) for area in areas)


def bims_rows():
    cases = json.loads((SHARED / "data/reference-values/bims/cases.json").read_text())
    error = max(
        np.abs(
            exact_bims(np.array([case["y"]]), np.array(case["Z"]))[:, 0] - case["bas"]["inclusion"]
        ).max()
        for case in cases
    )
    yield Row("BIMS inclusion, largest difference from R's BAS", f"{error:.0e}", "", "1e-3")
    plain = shared_tool("plain_models")
    for kind, bas_ms in (("linear", 1.1), ("challenge", 12)):
        pixels, signatures, _ = whitened(scene(kind, SEEDS[0]))
        ours = best_time(lambda p=pixels, s=signatures: exact_bims(p, s), 5)
        theirs = best_time(
            lambda p=pixels, s=signatures: plain.bims(plain.log_bayes_factors(p, s)), 2
        )
        bas = bas_ms * len(pixels) / 1e3
        peers = f"plain {theirs:.2f} s ({theirs / ours:.0f}×); BAS, as recorded, {bas / ours:,.0f}×"
        yield Row(f"BIMS on `{kind}`, after whitening", f"{ours:.3f} s", peers, "5×; 1,000×")


def sbims_rows(seeds=SEEDS):
    plain = shared_tool("plain_models")
    pixels, signatures, shape = whitened(scene("linear", seeds[0]))
    evidence = plain.log_bayes_factors(pixels, signatures).reshape(*shape, -1)
    plain.sbims(evidence[:8, :8].copy(), 2)
    start = time.perf_counter()
    inclusion, area = plain.sbims(evidence, PLAIN_SWEEPS)
    plain_seconds = time.perf_counter() - start
    plain_rate = slowest_area(area[PLAIN_SWEEPS // 2 :].T[:, None]) / plain_seconds

    identify_cost(scene("linear", seeds[0]), "sbims", "--max-sweeps", 2)
    runs = [identify_cost(scene("linear", seed), "sbims") for seed in seeds]
    cost, result = runs[0]
    kept = [
        trace[:, result.convergence.warm_up :]
        for name, trace in result.traces.items()
        if name.startswith("area")
    ]
    rate = slowest_area(kept) / cost.seconds
    difference = np.abs(inclusion - result.inclusion).mean()
    yield Row("SBIMS inclusion, mean difference from the plain sampler", f"{difference:.4f}")
    yield Row(
        "SBIMS effective draws a second, slowest area, whole command",
        f"{rate:.1f}",
        f"plain {plain_rate:.2f} ({rate / plain_rate:.0f}×)",
        "20×",
    )
    seconds = [cost.seconds for cost, _ in runs]
    median = statistics.median(seconds)
    converged = sum(result.converged for _, result in runs)
    yield Row(
        f"SBIMS on `linear`, whole command, {len(runs)} seeds ({converged} converged)",
        f"median {median:.1f} s ({min(seconds):.1f}–{max(seconds):.1f})",
        f"2,000 plain sweeps {plain_seconds:.1f} s ({plain_seconds / median:.1f}×; "
        f"least {plain_seconds / max(seconds):.1f}×)",
        "20×; 10×",
    )


def challenge_rows():
    for method in ("bims", "sbims"):
        cost, result = identify_cost(scene("challenge", SEEDS[0]), method)
        state = "" if result.converged else ", not converged"
        yield Row(
            f"`{method}` on `challenge`, whole command",
            f"{cost.seconds:.1f} s, {cost.peak_gib:.2f} GiB{state}",
            "",
            "1 GiB",
        )


def run():
    for rows in (bims_rows, sbims_rows, challenge_rows):
        yield from rows()
