"""The LASSO as an identifier (section 2.3): a gas is present where its coefficient is not zero."""

import numpy as np

from plumelab.methods.penalised.lasso_path import fit_lasso
from plumelab.methods.preview import STRONGEST_GAS, Preview, strongest_gas
from plumelab.methods.problem import Problem
from plumelab.model.cube import row_blocks
from plumelab.model.findings import Findings

_BLOCK_VALUES = 2**19


def run(problem: Problem) -> Findings:
    """The LASSO (2.4), solved exactly along each pixel's path.

    Minimises ‖y − Zβ‖² + η‖β‖₁ for each whitened pixel y, with whitened signatures Z.

    Parameters
    ----------
    problem
        Radiance (rows, cols, bands) and signatures (bands, M) per ppm·m. The setting
        `lasso_penalty` is η; by default each pixel takes the one with the least BIC. `require_gas`
        rules out the empty solution.

    Returns
    -------
    Findings
        `present` and `coefficients`, (rows, cols, M), the latter in radiance × ppm·m (thermal
        contrast × amount).
    """
    problem.require_distinct_signatures()
    settings, chemicals = problem.settings, problem.considered()
    signatures = problem.whitened_signatures[:, chemicals]
    # As printed, strong absorbers enter every path before a weak one has been fitted.
    rescaled = settings.preset == "default" and settings.lasso_penalty is None
    lengths = np.linalg.norm(signatures, axis=0) if rescaled else np.ones(len(chemicals))
    gram, active = signatures.T @ signatures / np.outer(lengths, lengths), problem.active
    products, energy = projections = problem.project(chemicals)
    coefficients = np.zeros(products.shape, np.float32)
    present = strongest_gas(signatures, projections)

    def findings() -> Findings:
        return Findings(
            problem.layers(present, chemicals), coefficients=problem.layers(coefficients, chemicals)
        )

    def work() -> Findings:
        penalties = []
        for rows in row_blocks(len(active), products[0].size, _BLOCK_VALUES):
            preview.step("Following LASSO paths", rows.start / len(active))
            inside = active[rows]
            fit = fit_lasso(
                gram,
                products[rows][inside] / lengths,
                energy[rows][inside],
                len(signatures),
                settings.lasso_penalty,
                settings.require_gas,
                problem.absence_odds,
            )
            coefficients[rows][inside] = fit.coefficients / lengths
            present[rows] = coefficients[rows] != 0
            penalties.append(fit.penalty)
        found = findings()
        if settings.lasso_penalty is None:
            found.chosen["median lasso penalty η"] = float(np.median(np.concatenate(penalties)))
        return found

    preview = Preview(problem, findings, f"the LASSO as far as it got, and then {STRONGEST_GAS}")
    return preview.during(work)
