"""The survey's plumes as findings: maps, a ranked list, and what a negative means."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from plumelab.methods.auto.describe import describe
from plumelab.methods.auto.limits import LIMIT_SIDE, detection_limits, thermal_contrast
from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.scene import Scene
from plumelab.runs.findings import Findings
from plumelab.scene.layers import Layers
from plumelab.scene.signature import Signature

_NOT_THERMAL = (
    "The cube is not thermal radiance, so there is no thermal contrast to turn a signal into "
    "ppm·m. Gases are named, and mapped as coefficients of the linear model."
)


def plume_findings(
    scene: Scene, signatures: Sequence[Signature], patches: Iterable[Patch]
) -> Findings:
    shape = (*scene.data.shape[:2], len(signatures))
    present, inclusion, amounts = (
        Layers(shape, bool),
        Layers(shape, np.float32),
        Layers(shape, np.float32),
    )
    plume_id = np.zeros(shape[:2], np.int32)
    described = [(patch.footprint, describe(scene, signatures, patch)) for patch in patches]
    described.sort(key=lambda pair: -pair[1].finding.signal_to_noise)
    for number, (footprint, description) in enumerate(described, 1):
        mask, origin = footprint.mask, footprint.origin
        plume_id[footprint.window][mask] = number
        for gas, probability in description.inclusion.items():
            inclusion.add(gas, mask * probability, origin)
        for gas, amount in description.amounts.items():
            present.add(gas, mask, origin)
            amounts.add(gas, mask * footprint.profile * amount, origin)
    return Findings(
        present=present,
        inclusion=inclusion,
        column_density=amounts if scene.thermal else None,
        coefficients=None if scene.thermal else amounts,
        plume_id=plume_id,
        plumes=tuple(replace(each.finding, id=n) for n, (_, each) in enumerate(described, 1)),
    )


def add_negatives(findings: Findings, scene: Scene, signatures: Sequence[Signature]) -> None:
    air = scene.model.atmosphere
    if air is None:
        findings.notes += (_NOT_THERMAL,)
        return
    kelvin = scene.given_temperature or air.air_temperature
    findings.thermal_contrast = thermal_contrast(scene, kelvin)
    limits = detection_limits(scene, kelvin, findings.thermal_contrast)
    findings.detection_limits = {
        signature.name: limit
        for signature, limit in zip(signatures, limits.tolist(), strict=True)
        if signature.quantitative
    }
    typical = float(np.median(np.abs(findings.thermal_contrast[scene.analysed])))
    which = "the given" if scene.given_temperature else "the air's"
    findings.notes += (
        f"The thermal contrast and detection limits are for a plume at {which} {kelvin:.1f} K. The "
        f"limits are for {LIMIT_SIDE} × {LIMIT_SIDE} pixels at the scene's median contrast, "
        f"{typical:.1f} K, and rise as the contrast falls.",
    )
