"""Simulating scenes, embedding plumes, following a drag, and the inspector's figures."""

import itertools
import secrets
from dataclasses import replace

from benchmarks.harness import Row, best_time
from plumelab.formats.libraries import load_library
from plumelab.model.cube import Cube
from plumelab.model.plume import Plume
from plumelab.simulate.embedding import embed
from plumelab.simulate.regions import moved_to
from plumelab.simulate.scenes import simulate_scene
from plumelab.simulate.visibility import assess

SIZES = {"tiny": (32, 48), "usual": (128, 700), "tenfold": (1280, 700)}
LIBRARY = load_library("starter")


def _plume(centre: tuple[float, float], gas: str = "Ammonia", amount: float = 300) -> Plume:
    return Plume(
        shape="wind", centre=centre, size=(40, 90), profile="gaussian", chemicals={gas: amount}
    )


def _frame(cube: Cube, moving: Plume, fixed: list[Plume]) -> float:
    """Seconds to move a plume, and read the band on screen and the spectrum under the cursor."""
    offsets = itertools.cycle(range(7))

    def draw() -> None:
        row, col = moving.centre
        embedded, _ = embed(cube, LIBRARY, [*fixed, moved_to(moving, (row, col + next(offsets)))])
        embedded.band(40)
        embedded.spectrum(int(row), int(col))

    return best_time(draw, 20)


def _rows(name: str, shape: tuple[int, int]) -> list[Row]:
    seed = secrets.randbelow(2**31)
    cube, middle = simulate_scene(*shape, seed=seed), (shape[0] // 2, shape[1] // 2)
    plume, crossing = _plume(middle), _plume((middle[0] + 4, middle[1]), "SF6", 8)
    embedded, _ = embed(cube, LIBRARY, [plume])
    seconds = {
        "Simulate a scene": best_time(lambda: simulate_scene(*shape, seed=seed)),
        "First embedding in a cube": best_time(lambda: embed(replace(cube), LIBRARY, [plume])),
        "Read the embedded cube": best_time(embedded.read),
        "Inspector figures": best_time(lambda: assess(cube, LIBRARY, plume), 10),
        "Drag frame": _frame(cube, plume, []),
        "Drag frame, across another plume": _frame(cube, plume, [crossing]),
    }
    size = f"{name} ({shape[0]} × {shape[1]} × 85)"
    return [
        Row(f"{what}, {size}", f"{1e3 * time:.1f} ms", target="33 ms" * ("Drag" in what))
        for what, time in seconds.items()
    ]


def run() -> list[Row]:
    return [row for name, shape in SIZES.items() for row in _rows(name, shape)]
