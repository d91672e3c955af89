"""How large each kind of error must be, to account for one residual spectrum."""

from collections.abc import Sequence

import numpy as np

from plumelab.background.moments import whitening_of


def likeliest_scales(
    residual: np.ndarray,
    known: np.ndarray,
    kernels: np.ndarray,
    start: Sequence[float],
    least: Sequence[float],
    most: Sequence[float],
) -> np.ndarray:
    """The scales that make `residual` likeliest under N(0, known + Σ scale × kernel).

    MacKay's fixed point: each scale is multiplied by the variance that its (bands, bands) kernel
    is seen to hold, over the variance that it is expected to.
    """
    scales = np.array(start)
    for _ in range(8):
        whitening = whitening_of(known + np.tensordot(scales, kernels, 1))
        precision = whitening @ whitening.T
        pull = precision @ residual
        expected = kernels.reshape(len(kernels), -1) @ precision.ravel() + 1e-300
        before, scales = scales, np.clip(scales * (kernels @ pull @ pull) / expected, least, most)
        # The likelihood is flat along a kernel that holds few degrees of freedom.
        if (before * expected) @ np.log(scales / before) ** 2 < 2:
            break
    return scales
