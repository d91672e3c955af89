"""Speed of the autologistic model: pseudolikelihood and Gibbs sampling, against their peers."""

import json

import numpy as np

from benchmarks.harness import SHARED, Row, best_time
from plumelab import smoke
from plumelab.core.threads import use_threads
from plumelab.mrf.grid import Couplings, GridSampler

REFERENCE = SHARED / "data/reference-values/autologistic"


def numpy_checkerboard(field: np.ndarray, coupling: float, sweeps: int) -> np.ndarray:
    """The peer: single precision, strided views, and no work on the other colour."""
    random, (rows, cols) = np.random.default_rng(0), field.shape
    spins = np.pad(np.sign(field), 1)

    def part(row: int, col: int) -> np.ndarray:
        return spins[row : row + rows : 2, col : col + cols : 2]

    for _ in range(sweeps):
        for row, col in ((1, 1), (2, 2), (1, 2), (2, 1)):
            around = (
                part(row - 1, col) + part(row + 1, col) + part(row, col - 1) + part(row, col + 1)
            )
            chance = 1 / (1 + np.exp(-2 * (field[row - 1 :: 2, col - 1 :: 2] + coupling * around)))
            high = random.random(chance.shape, np.float32) < chance
            part(row, col)[:] = 2 * high.astype(np.float32) - 1
    return spins[1:-1, 1:-1]


def gibbs(rows: int, cols: int) -> Row:
    random = np.random.default_rng(0)
    field = random.standard_normal((rows, cols), np.float32)
    chain, sweeps = GridSampler(field, Couplings(0.4, 0.4)), max(4_000_000 // field.size, 8)

    def nanoseconds(threads: int) -> float:
        with use_threads(threads):
            return best_time(lambda: chain.advance(sweeps, random), 200) / sweeps / field.size * 1e9

    one, two, few = nanoseconds(1), nanoseconds(2), max(sweeps // 10, 2)
    peer = best_time(lambda: numpy_checkerboard(field, 0.4, few), 40) / few / field.size * 1e9
    return Row(
        f"Gibbs, {rows} × {cols}",
        f"{two:.2f} ns a site on two threads, {one:.2f} on one ({one / two:.2f}×)",
        f"NumPy checkerboard {peer:.1f} ns ({peer / two:.0f}×)",
        "under 2 ns, 10×; threads 1.7×",
    )


def hydrocotyle() -> list[Row]:
    table = np.genfromtxt(REFERENCE / "hydrocotyle.csv", delimiter=",", names=True)
    design = np.c_[np.ones(len(table)), table["altitude"], table["temperature"]]
    peer = json.loads((REFERENCE / "ngspatial_fits.json").read_text())[1]

    def fit(starts: int) -> smoke.Estimate:
        graph = smoke.Graph.from_points(np.c_[table["X"], table["Y"]], 1)
        centred = smoke.VARIANTS["centred-zero-one"]
        return smoke.fit_pseudolikelihood(graph, design, table["obs"], centred, starts=starts)

    rows = []
    for starts in (1, 10):
        seconds = best_time(lambda starts=starts: fit(starts), 10)
        rows.append(
            Row(
                f"Hydrocotyle, centred, from {starts} of the default 10 starts",
                f"{seconds * 1e3:.0f} ms, objective {fit(starts).objective:.2f}",
                f"ngspatial, recorded: {peer['cpu_s']:.1f} s, {peer['neg_log_pl']:.2f} "
                f"({peer['cpu_s'] / seconds:.0f}×)",
                "20×",
            )
        )
    return rows


def run() -> list[Row]:
    return [
        gibbs(200, 200),
        gibbs(128, 700),
        gibbs(1100, 1100),
        *(hydrocotyle() if REFERENCE.is_dir() else []),
    ]
