"""Compiled steps of the fused-LASSO solver. Fields are (rows, chemicals, cols).

`flow[0]` is the dual variable of the edge from each pixel to its right, and `flow[1]` of the edge
down. `flow` and `ahead` have a border of zeros, so pixel (r, c) is at [r + 1, :, c + 1] in them.
`edges` (2, rows, cols) is 1 where that edge joins two analysed pixels, and 0 elsewhere.
"""

import numpy as np

from plumelab.core.compiled import kernel, parallel_kernel, prange


@kernel
def _pull(
    gram: np.ndarray,
    correlation: np.ndarray,
    field: np.ndarray,
    flow: np.ndarray,
    row: int | np.int64,
    m: int,
    out: np.ndarray,
) -> None:
    """One row of one chemical's 2(Z'y − Z'Zg) − D'p, which the ℓ₁ penalty must balance."""
    data, across = correlation[row, m], flow[0, row + 1, m]
    above, below = flow[1, row, m], flow[1, row + 1, m]
    for c in range(len(out)):
        out[c] = 2 * data[c] + across[c + 1] - across[c] + below[c + 1] - above[c + 1]
    for other in range(len(gram)):
        weight, values = 2 * gram[m, other], field[row, other]
        for c in range(len(out)):
            out[c] -= weight * values[c]


@kernel
def _descend_row(
    gram: np.ndarray,
    correlation: np.ndarray,
    sparsity: np.ndarray,
    step: float,
    field: np.ndarray,
    ahead: np.ndarray,
    flow: np.ndarray,
    row: np.int64,
) -> None:
    count, cols = field.shape[1:]
    for m in range(count):
        _pull(gram, correlation, field, flow, row, m, ahead[row + 1, m, 1 : cols + 1])
    for m in range(count):
        values, extrapolated, cut = field[row, m], ahead[row + 1, m], step * sparsity[m]
        for c in range(cols):
            moved = values[c] + step * extrapolated[c + 1]
            shrunk = moved - min(max(moved, -cut), cut)
            extrapolated[c + 1] = 2 * shrunk - values[c]
            values[c] = shrunk


@kernel
def _ascend_row(
    edges: np.ndarray,
    fusion: np.ndarray,
    step: float,
    ahead: np.ndarray,
    flow: np.ndarray,
    row: np.int64,
) -> None:
    for m in range(len(fusion)):
        here, bound = ahead[row + 1, m], fusion[m]
        for axis in range(2):
            there = ahead[row + 1 + axis, m, 2 - axis :]
            dual, joined = flow[axis, row + 1, m], edges[axis, row]
            for c in range(len(joined)):
                moved = dual[c + 1] + step * (there[c] - here[c + 1])
                dual[c + 1] = joined[c] * min(max(moved, -bound), bound)


@parallel_kernel
def iterate(
    gram: np.ndarray,
    correlation: np.ndarray,
    edges: np.ndarray,
    sparsity: np.ndarray,
    fusion: np.ndarray,
    primal_step: float,
    dual_step: float,
    field: np.ndarray,
    ahead: np.ndarray,
    flow: np.ndarray,
) -> None:
    """One primal-dual step (Condat and Vũ): soft-threshold `field`, then clip `flow`."""
    for row in prange(len(field)):
        _descend_row(gram, correlation, sparsity, primal_step, field, ahead, flow, np.int64(row))
    for row in prange(len(field)):
        _ascend_row(edges, fusion, dual_step, ahead, flow, np.int64(row))


@kernel
def measure(
    gram: np.ndarray,
    inverse_gram: np.ndarray,
    correlation: np.ndarray,
    edges: np.ndarray,
    sparsity: np.ndarray,
    fusion: np.ndarray,
    field: np.ndarray,
    flow: np.ndarray,
) -> tuple[float, float, float]:
    """Return RSS − y'y, the penalties, and the objective's excess over the dual value of `flow`.

    The gap is summed from terms that are each non-negative, so that nothing cancels.
    """
    rows, count, cols = field.shape
    unbalanced = np.empty((count, cols))
    fit, penalty, gap = 0.0, 0.0, 0.0
    for row in range(rows):
        for m in range(count):
            values, rest, data = field[row, m], unbalanced[m], correlation[row, m]
            _pull(gram, correlation, field, flow, row, m, rest)
            for c in range(cols):
                held = min(max(rest[c], -sparsity[m]), sparsity[m])
                rest[c] -= held
                fit -= 2 * data[c] * values[c]
                penalty += sparsity[m] * abs(values[c])
                gap += sparsity[m] * abs(values[c]) - held * values[c]
            for axis in range(2 if row + 1 < rows else 1):
                there, dual = field[row + axis, m, 1 - axis :], flow[axis, row + 1, m]
                joined = edges[axis, row]
                for c in range(len(there)):
                    jump = joined[c] * (there[c] - values[c])
                    penalty += fusion[m] * abs(jump)
                    gap += fusion[m] * abs(jump) - dual[c + 1] * jump
        for m in range(count):
            for other in range(count):
                for c in range(cols):
                    fit += gram[m, other] * field[row, m, c] * field[row, other, c]
                    gap += inverse_gram[m, other] * unbalanced[m, c] * unbalanced[other, c] / 4
    return fit, penalty, gap


@kernel
def _root(parent: np.ndarray, site: int) -> int:
    while parent[site] != site:
        parent[site] = parent[parent[site]]
        site = parent[site]
    return site


@kernel
def fuse(
    edges: np.ndarray,
    fusion: np.ndarray,
    tolerance: float,
    field: np.ndarray,
    flow: np.ndarray,
    fused: np.ndarray,
) -> int:
    """Write `field` to `fused` with each group made exactly level; count the non-zero groups.

    At the optimum an edge whose flow is below its bound joins equal values. Iterates only tend
    to that, so such edges, and those within `tolerance`, define the groups. A group that holds a
    zero is zero.
    """
    rows, count, cols = field.shape
    parent, size = np.empty(rows * cols, np.int64), np.empty(rows * cols, np.int64)
    total = np.empty(rows * cols)
    groups = 0
    for m in range(count):
        for site in range(rows * cols):
            parent[site], size[site], total[site] = site, 0, 0.0
        for row in range(rows):
            for c in range(cols):
                value = field[row, m, c]
                for axis in range(2):
                    if not edges[axis, row, c]:
                        continue
                    other = field[row + axis, m, c + 1 - axis]
                    slack = abs(flow[axis, row + 1, m, c + 1]) < fusion[m]
                    if (value or other) and (slack or abs(other - value) <= tolerance):
                        first = _root(parent, row * cols + c)
                        second = _root(parent, (row + axis) * cols + c + 1 - axis)
                        parent[max(first, second)] = min(first, second)
        for row in range(rows):
            for c in range(cols):
                root, value = _root(parent, row * cols + c), field[row, m, c]
                size[root] += 1
                total[root] += value if value else np.nan
        for row in range(rows):
            for c in range(cols):
                root = parent[row * cols + c]
                level = total[root] / size[root]
                non_zero = abs(level) > tolerance
                fused[row, m, c] = level if non_zero else 0.0
                groups += non_zero and root == row * cols + c
    return groups
