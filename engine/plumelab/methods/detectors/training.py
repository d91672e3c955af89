"""Labelled pixels for a classifier: the scene's own background, with plumes put into some."""

import numpy as np

from plumelab.methods.problem import Problem
from plumelab.model.cube import ArraySource, Cube
from plumelab.physics.beer import fine_grid, gas_column
from plumelab.physics.planck import brightness_temperature, planck
from plumelab.simulate.embedded_source import EmbeddedSource, PlumeLayer

_FAINTEST, _STRONGEST = 2.5, 60.0  # a gas's signal-to-noise ratio, if it were thin
_THICKEST = 3.0  # optical depth in the strongest band
_CONTRASTS = (-12.0, -5.0, 5.0, 12.0)  # plume minus the mean ground, kelvin


def with_gases(
    problem: Problem, clean: np.ndarray, gases: list[int], random: np.random.Generator
) -> np.ndarray:
    """(n, bands) `clean` radiance behind the mixture, from faint to strong, warm and cool.

    A cube that is not thermal has no physics to go by, and gets the linear signatures.
    """
    shares = (_FAINTEST / _STRONGEST) ** random.random(len(clean))
    strongest = _STRONGEST / np.linalg.norm(problem.whitened_signatures[:, gases], axis=0)
    atmosphere, bands = problem.atmosphere, problem.bands
    if atmosphere is None:
        signed = shares * random.choice([-1, 1], len(clean))
        return (clean + np.outer(signed, problem.signatures[:, gases] @ strongest)).astype("f4")

    mean = problem.background.mean
    ground = np.median(np.nan_to_num(brightness_temperature(bands.wavelength, mean), nan=300))
    spectra = [problem.spectra[gas] for gas in gases]
    grid, peaks = fine_grid(bands, problem.spectra), np.abs(problem.absorption[:, gases]).max(0)
    noise = 1 / np.linalg.norm(problem.background.whitening, axis=0)  # what no other band predicts
    embedded = clean.copy()
    for turn, contrast in enumerate(_CONTRASTS[: len(clean)]):
        part = slice(turn, None, len(_CONTRASTS))
        glow = planck(bands.wavelength, ground + contrast)
        step = np.abs(glow - planck(bands.wavelength, ground)).mean()
        amounts = np.minimum(strongest / step, _THICKEST / peaks).tolist()
        layer = PlumeLayer(
            (slice(0, 1), slice(0, len(shares[part]))),
            shares[None, part],
            gas_column(grid, tuple(zip(spectra, amounts, strict=True))),
            atmosphere.transmittance * glow + atmosphere.path_radiance,
        )
        strip = Cube(ArraySource(clean[None, part]), bands)
        source = EmbeddedSource(strip, (layer,), noise, int(random.integers(2**31)))
        embedded[part] = Cube(source, bands).read()[0]
    return embedded
