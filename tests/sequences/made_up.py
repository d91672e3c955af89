"""A small sequence: a steady leak of SF6, and puffs of ammonia from frame 3."""

import numpy as np

import plumelab

STEP, ONSET, FRAMES = 4, 3, 7  # pixels a frame; frames
STEADY = (46, 20)
NOISE = 0.02


def library():
    return plumelab.load_library("starter").select(["ammonia", "SF6", "DMMP"])


def cubes():
    gases, rng = library(), np.random.default_rng(0)
    ground = plumelab.simulate_scene(60, 80, 48, seed=4)
    steady = plumelab.Plume(centre=STEADY, size=(9, 11), chemicals={gases["SF6"].name: 12.0})
    made = []
    for frame in range(FRAMES):
        puffs = [
            plumelab.Plume(
                shape="ellipse",
                centre=(row, col + STEP * frame),
                size=(7, 8),
                chemicals={gases["ammonia"].name: 400.0},
            )
            for row, col in ((16, 10), (19, 21))
        ]
        values = plumelab.embed(ground, gases, [steady, *puffs * (frame >= ONSET)])[0].read()
        values = values * (1 + 0.002 * frame) + rng.normal(0, NOISE, values.shape)
        top = frame % 2  # a knock to the tripod
        made.append(plumelab.Cube.from_array(values[top : top + 58], ground.bands.wavelength))
    return made


def write(folder, frames):
    paths = [folder / f"view.{index + 8}.hdr" for index in range(len(frames))]
    for path, cube in zip(paths, frames, strict=True):
        plumelab.write_cube(path, cube)
    return paths
