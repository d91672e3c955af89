"""The LASSO as an identifier (section 2.3): a gas is present where its coefficient is not zero."""

import numpy as np

from plumelab.methods.penalised.lasso_path import fit_lasso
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
    settings, signatures = problem.settings, problem.whitened_signatures
    gram, active = signatures.T @ signatures, problem.active
    products, energy = problem.projections
    coefficients = np.zeros(products.shape, np.float32)
    penalties = []

    def findings() -> Findings:
        return Findings(
            problem.layers(coefficients != 0), coefficients=problem.layers(coefficients)
        )

    for rows in row_blocks(len(active), products[0].size, _BLOCK_VALUES):
        inside = active[rows]
        fit = fit_lasso(
            gram,
            products[rows][inside],
            energy[rows][inside],
            len(signatures),
            settings.lasso_penalty,
            settings.require_gas,
        )
        coefficients[rows][inside] = fit.coefficients
        penalties.append(fit.penalty)
        problem.monitor.step("Following LASSO paths", rows.stop / len(active))
        problem.monitor.offer(findings)
    found = findings()
    if settings.lasso_penalty is None:
        found.chosen["median lasso penalty η"] = float(np.median(np.concatenate(penalties)))
    return found
