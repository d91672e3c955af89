"""The fused LASSO as an identifier, with both penalties chosen by the two-step BIC (3.2, 3.3).

The whitened signatures are scaled to unit length first. One ξ serves all chemicals, and without
that it would suppress a weak absorber altogether while letting a strong one fit the noise.
"""

from collections.abc import Iterable

import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.errors import PlumelabError
from plumelab.methods.penalised.fused_lasso.solver import FusedLasso, Iterate
from plumelab.methods.penalised.lasso_path import explained_energy, fit_lasso, noise_variance
from plumelab.methods.preview import first_look
from plumelab.methods.problem import Problem
from plumelab.model.findings import Convergence, Findings

MOST_CHEMICALS = 12  # more are shortlisted
MOST_COEFFICIENTS = 24_000_000  # pixels × chemicals; each takes about 70 bytes
SEARCH_GAP, FINAL_GAP = 1e-6, 1e-9  # relative to the objective
_FUSION_GRID = 0.05 * 2 ** np.arange(0, 10.5, 0.5)  # in standard deviations of the noise
_MOST_SAMPLED = 200_000  # pixels for the first step, in which they are independent
_RISES_TO_STOP = 3
_SEARCH_ITERATIONS = 2000  # for each trial penalty: enough for its BIC, even with near-twins


def run(problem: Problem) -> Findings:
    """The fused LASSO (3.1): a gas is present where its coefficient is not zero.

    Minimises Σ_j ‖y_j − Zβ_j‖² + ξ Σ_j ‖β_j‖₁ + ζ Σ_(j~k) ‖β_j − β_k‖₁, for whitened pixels y and
    unit-length whitened signatures Z, with each pair j~k of four-neighbours counted once.

    Parameters
    ----------
    problem
        Radiance (rows, cols, bands) and signatures (bands, M). The settings `lasso_penalty` (ξ) and
        `fusion_penalty` (ζ) are in standard deviations of the background, and chosen by BIC unless
        given. `require_gas` gives an empty pixel its nearest neighbour's mixture.

    Returns
    -------
    Findings
        `present` and `coefficients`, (rows, cols, M), the latter in radiance × ppm·m (thermal
        contrast × amount). `curves` holds the BIC, and `convergence` the duality gap.
    """
    search = _Search(problem)
    return search.preview.during(search.run)


class _Search:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        pixels, bands = problem.active.size, len(problem.bands)
        wanted = min(len(problem.considered()), MOST_CHEMICALS, max(bands // 2, 1))
        if pixels * wanted > MOST_COEFFICIENTS:
            raise PlumelabError(
                f"{pixels:,} pixels × {wanted} chemicals is past the fused LASSO's limit of "
                f"{MOST_COEFFICIENTS:,}. Choose fewer chemicals or a region."
            )
        problem.require_distinct_signatures()
        self.chemicals = problem.shortlist(wanted)
        signatures = problem.whitened_signatures[:, self.chemicals]
        self.norms = np.linalg.norm(signatures, axis=0)
        self.gram = signatures.T @ signatures / np.outer(self.norms, self.norms)
        products, energy = projections = problem.project(self.chemicals)
        self.preview = first_look(problem, self.chemicals, projections)
        products /= self.norms
        step = -(-np.count_nonzero(problem.active) // _MOST_SAMPLED)
        self.sample = products[problem.active][::step].copy()
        self.sample_energy = energy[problem.active][::step].copy()
        explained, rank = explained_energy(self.gram, self.sample)
        if rank < len(self.chemicals):
            names = ", ".join(problem.chemicals[index] for index in self.chemicals)
            raise PlumelabError(f"On these bands, one of {names} is a mixture of the others.")
        variances = noise_variance(self.sample_energy, explained, bands, rank)
        self.variance = max(float(variances.mean()), 1e-12)
        self.bic_penalty = np.log(bands * problem.active.sum() * problem.absence_odds**2)
        self.solver = FusedLasso(self.gram, products, energy.sum(), problem.active)
        self.curves: dict[str, Curve] = {}
        self.chosen: dict[str, float] = {}

    def run(self) -> Findings:
        sparsity, fusion = self.problem.settings.lasso_penalty, self.problem.settings.fusion_penalty
        if sparsity is None:
            sparsity = self.chosen["lasso penalty ξ"] = self._choose_sparsity()
        if fusion is None:
            fusion = self.chosen["fusion penalty ζ"] = self._choose_fusion(sparsity)
        state = self._solve(sparsity, fusion, FINAL_GAP, "Solving at the chosen penalties")
        self.chosen |= {"fused groups": state.groups, "duality gap": state.gap}
        share = state.gap / max(state.objective, 1e-300)
        interrupted = self.problem.monitor.stop_requested
        converged = (state.converged or share <= SEARCH_GAP) and not interrupted
        verdict = (
            f"Solved to a duality gap of {share:.0e} of the objective."
            if converged
            else f"Not converged: it {'was stopped' if interrupted else 'ran out of iterations'} "
            f"at a duality gap of {share:.0e} of the objective."
        )
        findings = self._findings()
        findings.convergence = Convergence(converged, verdict, state.iterations)
        return findings

    def _choose_sparsity(self) -> float:
        """Step one: ξ with ζ = 0, where each pixel's exact path gives the solution."""
        bands = len(self.problem.bands)
        scale = np.count_nonzero(self.problem.active) / len(self.sample)
        scores: dict[float, float] = {}

        def try_each(grid: Iterable[float]) -> float:
            for penalty in grid:
                self.preview.step("Choosing the LASSO penalty")
                fit = fit_lasso(self.gram, self.sample, self.sample_energy, bands, penalty)[0]
                gain = np.vdot(fit, 2 * self.sample - fit @ self.gram)
                residual = self.sample_energy.sum() - gain
                scores[float(penalty)] = scale * self._bic(residual, int(np.count_nonzero(fit)))
            return self._show_bic("ξ", "LASSO penalty ξ", scores)

        low = 0.1 * np.sqrt(self.variance)
        all_zero = max(2 * np.abs(self.sample).max(), 2 * low)
        coarse = np.geomspace(low, all_zero, 16)
        ratio = coarse[1] / coarse[0]
        return try_each(try_each(coarse) * ratio ** (np.r_[-4:0, 1:5] / 5))

    def _choose_fusion(self, sparsity: float) -> float:
        """Step two: ζ at that ξ, counting non-zero fused groups as degrees of freedom."""
        scores: dict[float, float] = {}
        grid = (np.sqrt(self.variance) * np.r_[0, _FUSION_GRID]).tolist()
        for position, fusion in enumerate(grid):
            state = self._solve(sparsity, fusion, SEARCH_GAP, f"Trying fusion penalty {fusion:.2g}")
            scores[fusion] = self._bic(state.residual, state.groups)
            best = self._show_bic("ζ", "Fusion penalty ζ", scores)
            passed = position - grid.index(best) >= _RISES_TO_STOP
            # Below the noise level fusion has hardly begun, and BIC may still be flat.
            if self.problem.monitor.stop_requested or (passed and fusion**2 > self.variance):
                break
        return best

    def _bic(self, residual: float, freedom: int) -> float:
        return float(residual / self.variance + self.bic_penalty * freedom)

    def _show_bic(self, symbol: str, label: str, scores: dict[float, float]) -> float:
        """Draw the scores so far, and return the penalty with the least."""
        best = min(scores, key=scores.__getitem__)
        penalties, values = zip(*sorted(scores.items()), strict=True)
        curve = Curve(label, "BIC", penalties, values, best, log_x=penalties[0] > 0)
        self._show(f"BIC against {symbol}", curve)
        return best

    def _show(self, name: str, curve: Curve) -> None:
        self.curves[name] = curve
        self.problem.monitor.curve(name, curve)

    def _solve(self, sparsity: float, fusion: float, tolerance: float, stage: str) -> Iterate:
        monitor, history = self.problem.monitor, []

        def watch(state: Iterate) -> bool:
            share = max(state.gap / max(state.objective, 1e-300), 1e-16)
            history.append((float(state.iterations), state.objective, float(np.log10(share))))
            iterations, objectives, gaps = zip(*history, strict=True)
            self._show("Objective", Curve("Iteration", "Objective", iterations, objectives))
            self._show("Duality gap", Curve("Iteration", "log₁₀ relative gap", iterations, gaps))
            monitor.progress(stage, float(np.clip(gaps[-1] / np.log10(tolerance), 0, 1)))
            monitor.offer(self._findings)
            enough = tolerance == SEARCH_GAP and state.iterations >= _SEARCH_ITERATIONS
            return not (enough or monitor.stop_requested)

        return self.solver.solve(sparsity, fusion, tolerance, watch)

    def _findings(self) -> Findings:
        problem = self.problem
        coefficients = (self.solver.coefficients / self.norms).astype(np.float32)
        present = coefficients != 0
        if problem.settings.require_gas:
            present = self._without_empty_pixels(present)
        return Findings(
            problem.layers(present, self.chemicals),
            coefficients=problem.layers(coefficients, self.chemicals),
            curves=dict(self.curves),
            chosen=dict(self.chosen),
        )

    def _without_empty_pixels(self, present: np.ndarray) -> np.ndarray:
        """Give each empty pixel the nearest mixture, or else the gas most like the mean pixel."""
        from scipy.ndimage import distance_transform_edt

        if not (filled := present.any(-1)).any():
            present[..., np.abs(self.sample.mean(0)).argmax()] = True
            return present
        rows, cols = distance_transform_edt(~filled, return_distances=False, return_indices=True)
        return present[rows, cols]
