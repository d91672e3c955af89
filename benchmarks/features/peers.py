"""Spectral Python's detectors, doing the same job from the same file."""

import spectral

import plumelab
from benchmarks.features.forms import read_envi
from plumelab.physics.response import band_average


def _detector(score):
    """Statistics and scores only. It has no reader for signatures, so ours serves."""

    def run(work):
        values, bands = read_envi(work.cube), plumelab.open_cube(work.cube).bands
        signatures = band_average(plumelab.load_library(work.library).signatures, bands).T
        background = spectral.calc_stats(values)
        return score(values, list(background.mean + signatures), background)

    return "Spectral Python", run


def _components(values, _targets, background):
    return spectral.principal_components(background).transform(values)


DETECTORS = {
    "rx": _detector(lambda values, _targets, background: spectral.rx(values, background)),
    "matched-filter": _detector(
        lambda values, targets, background: [
            spectral.matched_filter(values, target, background) for target in targets
        ]
    ),
    "ace": _detector(spectral.ace),
    "pca": _detector(_components),
}
