"""Signs that a patch is ground rather than gas."""

import numpy as np

from plumelab.evidence.beer_fit import Fit
from plumelab.methods.auto.pixel_evidence import Template
from plumelab.methods.auto.scene import Footprint, Scene, widened

_LAG = 2  # pixels; an outline may be one pixel off
_MODES = 12
_QUANTILE = 0.35  # low, because part of a plume's outline may follow a roof or another plume
_LEAK = 0.1  # of the plume's signal, that an imperfect fit may leave in the ground


def edge_ratio(scene: Scene, footprint: Footprint, fit: Fit) -> float:
    """How much more the ground itself changes across the outline than it does nearby, in energy.

    It is about 1 for gas, under which the ground carries on.
    """
    template = Template.of(scene, fit)
    assert template.ground is not None
    strongest = np.argsort(scene.clutter.lasting)[-_MODES:]
    filters = (template.ground @ scene.clutter.transform[:, strongest]).T.astype(np.float32)
    window = widened(footprint.window, 4, scene.analysed.shape)
    ground = scene.maps(window, lambda pixels: filters @ pixels.T)
    mask, valid = footprint.on(window).mask, scene.data.valid[window]
    across, elsewhere = [], []
    for first, second in ((np.s_[:-_LAG], np.s_[_LAG:]), (np.s_[:, :-_LAG], np.s_[:, _LAG:])):
        change = sum(np.square(mode[first] - mode[second]) for mode in ground)
        both = valid[first] & valid[second]
        across.append(change[both & (mask[first] != mask[second])])
        elsewhere.append(change[both & (mask[first] == mask[second])])
    steps, usual = np.concatenate(across), np.concatenate(elsewhere)
    if not (steps.size and usual.size):
        return 1.0
    leak = np.square(_LEAK * fit.signal @ scene.clutter.transform[:, strongest]).sum()
    return float(np.quantile(steps, _QUANTILE) / (np.quantile(usual, _QUANTILE) + leak + 1e-12))
