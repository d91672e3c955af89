"""The thesis's six methods on the product's versions of its four experiments.

The scenes are not the thesis's, so its figures stand beside ours for their pattern only.
"""

import time
from collections.abc import Iterator

from benchmarks.harness import Row
from plumelab.methods.table import METHODS
from plumelab.runs.pipeline import identify
from plumelab.simulate.examples import EXAMPLES, example

SIX_METHODS = ("lasso", "bims", "fused-lasso", "sbims", "npbims", "snpbims")

# ACC, MCC and run time, from tables 3.1, 3.2 and 3.9 and sections 2.5, 3.4–3.6 and 4.4.1.
THESIS = {
    "linear": {
        "lasso": (0.9311, 0.8654, "3.5 min"),
        "bims": (0.9972, 0.9859, "2.8 h"),
        "fused-lasso": (0.9875, 0.9369, "4 days"),
        "sbims": (0.9998, 0.9999, "3.1 days"),
    },
    "realistic": {
        "lasso": (0.9304, 0.4138, "8.7 min"),
        "bims": (0.9721, 0.6636, "3 h"),
        "fused-lasso": (0.9903, 0.8370, "3 days"),
        "sbims": (0.9864, 0.7998, "3.6 days"),
    },
    "nonlinear": {"bims": (0.9531, 0.7471, "2.8 h"), "sbims": (0.9744, 0.8627, "3 days")},
    "challenge": {
        "lasso": (0.8817, 0.1070, "55 min"),
        "bims": (0.9101, 0.2941, "7.7 h"),
        "fused-lasso": (0.9239, 0.0, "12 h"),
        "sbims": (0.9370, 0.4747, "6.3 days"),
    },
}


def run(seed: int = 0) -> Iterator[Row]:
    for name, published in THESIS.items():
        scene = example(name, seed)
        cube, truth = scene.embedded(seed)
        for method in SIX_METHODS:
            start = time.perf_counter()
            result = identify(cube, scene.library, method=method, preset="thesis", truth=truth)
            seconds = f"{time.perf_counter() - start:.1f} s"
            ours = _figures(result.score.accuracy, result.score.mcc, seconds)
            yield (
                Row(
                    f"{EXAMPLES[name].title}, {METHODS[method].title}",
                    ours if result.converged else f"{ours}, not converged",
                    f"thesis: {_figures(*published[method])}" if method in published else "",
                )
            )


def _figures(accuracy: float, mcc: float, duration: str) -> str:
    return f"ACC {accuracy:.3f}, MCC {mcc:.3f}, {duration}"
