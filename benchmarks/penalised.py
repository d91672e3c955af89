"""The LASSO against scikit-learn, and the fused LASSO against pyproximal."""

import time

import numpy as np

from benchmarks._inputs import inputs, mcc_by_seed, whitened
from benchmarks.harness import SHARED, Row, best_time
from plumelab.methods.penalised.fused_lasso.solver import FusedLasso
from plumelab.methods.penalised.lasso_path import fit_lasso

_PEER_PIXELS = 500
_TOLERANCE = 1e-6


def run() -> list[Row]:
    scene = inputs("linear")
    search = best_time(lambda: scene.identify("fused-lasso"), 2)
    return [
        *_lasso("linear"),
        *_lasso("challenge"),
        _fused_pair(),
        Row("Fused LASSO, both searches, `linear`", f"{search:.1f} s", target="15 s"),
        Row(
            "Fused LASSO, MCC on `linear`, seeds 0–2",
            mcc_by_seed("linear", "fused-lasso"),
            f"LASSO: {mcc_by_seed('linear', 'lasso')}",
            "higher",
        ),
    ]


def _lasso(kind: str) -> list[Row]:
    from sklearn.linear_model import LassoLarsIC

    scene = inputs(kind)
    result = scene.identify("lasso", preset="thesis")
    signatures, pixels = whitened(scene.cube, result)
    bands, count = signatures.shape
    chosen = np.linspace(0, len(pixels) - 1, _PEER_PIXELS).astype(int)
    variances = np.linalg.lstsq(signatures, pixels[chosen].T)[1] / bands
    # LARS takes α below 1e-7 for zero, so it gets signatures of about unit size; one factor for
    # all of them changes no support.
    scaled = signatures / np.abs(signatures).mean()
    start = time.perf_counter()
    theirs = [
        LassoLarsIC("bic", fit_intercept=False, noise_variance=variance).fit(scaled, pixel).coef_
        for pixel, variance in zip(pixels[chosen], variances, strict=True)
    ]
    peer = (time.perf_counter() - start) / _PEER_PIXELS * len(pixels)
    ours = np.asarray(result.present).reshape(-1, count)[chosen]
    agree = (ours == (np.abs(theirs) > 1e-12)).all(1).sum()

    def fit() -> None:
        energy = np.einsum("pb,pb->p", pixels, pixels)
        fit_lasso(signatures.T @ signatures, pixels @ signatures, energy, bands)

    seconds, whole = best_time(fit), best_time(lambda: scene.identify("lasso", preset="thesis"))
    return [
        Row(
            f"LASSO, `{kind}`, after whitening",
            f"{seconds:.3f} s ({peer / seconds:,.0f}×); {whole:.2f} s from the file",
            f"LassoLarsIC: {peer / len(pixels) * 1e3:.2f} ms a pixel, {peer:.0f} s",
            "500×",
        ),
        Row(f"LASSO, `{kind}`, supports equal to the peer's", f"{agree} of {_PEER_PIXELS}"),
    ]


def _fused_pair() -> Row:
    case = np.load(SHARED / "data/reference-values/fused_lasso/big_128x700x3.npz")
    signatures, pixels = case["R"], case["B"].astype(float)
    sparsity, fusion, best = (float(case[key]) for key in ("xi", "zeta", "best_objective"))

    def excess(field: np.ndarray) -> float:
        jumps = sum(np.abs(np.diff(field, axis=axis)).sum() for axis in (0, 1))
        residual = np.square(pixels - field @ signatures.T).sum()
        return (residual + sparsity * np.abs(field).sum() + 2 * fusion * jumps) / best - 1

    def solve() -> np.ndarray:
        solver = FusedLasso(signatures.T @ signatures, pixels @ signatures, np.vdot(pixels, pixels))
        solver.solve(sparsity, fusion, _TOLERANCE)
        return solver.coefficients

    seconds = best_time(solve)
    peer = min(
        _primal_dual(signatures, pixels, sparsity, fusion, step, excess)
        for step in (0.03, 0.05, 0.08, 0.12)
    )
    return Row(
        "Fused LASSO, one pair on `big_128x700x3`, certified to 1e-6",
        f"{seconds:.2f} s ({peer / seconds:.0f}×), {max(excess(solve()), 0):.0e} above the optimum",
        f"pyproximal, best of 4 steps, told the optimum: {peer:.2f} s",
        "4×",
    )


def _primal_dual(signatures, pixels, sparsity, fusion, step, excess) -> float:
    """Seconds that pyproximal's Chambolle–Pock takes to come within the tolerance."""
    import pylops
    import pyproximal
    from pyproximal.optimization.primaldual import PrimalDual

    shape, size = pixels.shape, pixels.size
    linear = 2 * pixels @ signatures
    inverse = np.linalg.inv(np.eye(shape[2]) + 2 * step * signatures.T @ signatures)

    class Squares(pyproximal.ProxOperator):
        def __call__(self, field):
            return 0.0

        def prox(self, field, _step):
            return ((field.reshape(shape) + step * linear) @ inverse).ravel()

    differences = [pylops.FirstDerivative(shape, axis, kind="forward") for axis in (0, 1)]
    operator = pylops.VStack([pylops.Identity(size), *differences])
    penalty = pyproximal.L1(np.repeat([sparsity, 2 * fusion, 2 * fusion], size))
    seconds, field, dual = 0.0, np.zeros(size), np.zeros(3 * size)
    for _ in range(60):
        start = time.perf_counter()
        field, dual = PrimalDual(
            Squares(), penalty, operator, field, step, 0.99 / 9 / step, dual, niter=10, returny=True
        )
        seconds += time.perf_counter() - start
        if excess(field.reshape(shape)) <= _TOLERANCE:
            return seconds
    return np.inf
