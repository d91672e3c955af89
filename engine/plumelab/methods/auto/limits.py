"""What a negative means: the thermal contrast, and the least of each gas that would be found."""

import numpy as np

from plumelab.methods.auto.scene import Scene

LIMIT_SIDE = 10  # pixels; the limits are for a square plume of this side
_SIGNAL_TO_NOISE = 9.0  # at which such a plume is found about nine times in ten
_DEEPEST = 20.0  # optical depth; a gas that is still unseen then cannot be detected


def thermal_contrast(scene: Scene, kelvin: float) -> np.ndarray:
    """A plume at this temperature minus each pixel's apparent one; NaN where not valid."""
    return (kelvin - scene.model.apparent_temperature(scene.data.backdrop)).astype(np.float32)


def detection_limits(scene: Scene, kelvin: float, contrast: np.ndarray) -> np.ndarray:
    """ppm·m for each gas, at the median size of `contrast`; infinite if no amount will do."""
    model, mean = scene.model, scene.clutter.mean
    usual = kelvin - float(model.apparent_temperature(mean.mean()))
    typical = np.copysign(np.median(np.abs(contrast[scene.analysed])), usual)
    difference = model.source(kelvin) - mean + (typical - usual) * model.source_slope(kelvin)
    whitening = difference[:, None] * scene.clutter.whitening(LIMIT_SIDE**2)
    most = _DEEPEST / np.abs(model.thin).max(1)
    amounts = _SIGNAL_TO_NOISE / (np.linalg.norm(model.thin @ whitening, axis=1) + 1e-30)
    for _ in range(6):
        amounts = np.minimum(amounts, most)
        shortfall = _SIGNAL_TO_NOISE / (
            np.linalg.norm(model.absorbed_alone(amounts) @ whitening, axis=1) + 1e-30
        )
        amounts = amounts * shortfall
        if (shortfall < 1.02).all():
            break
    return np.where(amounts < most, amounts, np.inf)
