"""The survey as findings: maps, a ranked list, the rejected candidates and the negatives."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from plumelab.methods.auto.describe import describe
from plumelab.methods.auto.limits import LIMIT_SIDE, detection_limits, doubts, thermal_contrast
from plumelab.methods.auto.survey import MOST_REJECTED, PlumeSurvey
from plumelab.methods.auto.temperature import ambient
from plumelab.methods.auto.verdict import Judged
from plumelab.model.findings import Findings
from plumelab.model.layers import Layers
from plumelab.model.signature import Signature

_NOT_THERMAL = (
    "The cube is not thermal radiance, so there is no thermal contrast to turn a signal into "
    "ppm·m. Gases are named, and mapped as coefficients of the linear model."
)


def plume_findings(
    plumes: Iterable[Judged], signatures: Sequence[Signature], image: tuple[int, ...], thermal: bool
) -> Findings:
    shape = (image[0], image[1], len(signatures))
    present, inclusion, amounts = (Layers(shape, each) for each in (bool, np.float32, np.float32))
    plume_id = np.zeros(shape[:2], np.int32)
    described = [(plume.footprint, describe(plume, signatures)) for plume in plumes]
    described.sort(key=lambda pair: -pair[1].finding.signal_to_noise)
    for number, (footprint, description) in enumerate(described, 1):
        mask, origin = footprint.mask, footprint.origin
        plume_id[footprint.window][mask] = number
        for gas, probability in description.inclusion.items():
            inclusion.add(gas, mask * probability, origin)
        for gas, values in description.amounts.items():
            present.add(gas, mask, origin)
            amounts.add(gas, values, origin)
    return Findings(
        present=present,
        inclusion=inclusion,
        column_density=amounts if thermal else None,
        coefficients=None if thermal else amounts,
        plume_id=plume_id,
        plumes=tuple(replace(each.finding, id=n) for n, (_, each) in enumerate(described, 1)),
    )


def add_negatives(
    findings: Findings,
    survey: PlumeSurvey,
    signatures: Sequence[Signature],
    limits_of: Callable[..., np.ndarray] = detection_limits,
) -> None:
    scene = survey.scene
    rejected = (describe(each, signatures).finding for each in survey.rejected[:MOST_REJECTED])
    findings.rejected = tuple(sorted(rejected, key=lambda each: -each.signal_to_noise))
    unnamed = [gas for gas in range(len(signatures)) if gas not in findings.present.patches]
    if not scene.thermal:
        findings.notes += (_NOT_THERMAL,)
        reason = "the cube is not thermal radiance"
        findings.withheld_limits = {signatures[gas].name: reason for gas in unnamed}
        return
    kelvin, error, _ = ambient(scene)
    if scene.given_temperature:
        kelvin, error = scene.given_temperature, 0.5
    findings.thermal_contrast = thermal_contrast(scene, kelvin)
    free = scene.analysed & (findings.plume_id == 0)
    limits = limits_of(scene, kelvin, error, free if free.any() else scene.analysed)
    reasons = doubts(scene, list(survey.plumes.values()), survey.rejected)
    for gas in unnamed:
        name = signatures[gas].name
        if gas in reasons:
            findings.withheld_limits[name] = reasons[gas]
        elif not signatures[gas].quantitative:
            findings.withheld_limits[name] = "its signature has no absolute scale"
        elif not np.isfinite(limits[gas]):
            findings.withheld_limits[name] = "there is too little thermal contrast"
        else:
            findings.detection_limits[name] = float(limits[gas])
    findings.chosen["plume temperature for limits"] = kelvin
    which = "the given" if scene.given_temperature else "about the air's"
    findings.notes += (
        f"The thermal contrast and the limits are for a plume at {which} {kelvin:.1f} K. The "
        f"limits are for {LIMIT_SIDE} × {LIMIT_SIDE} pixels outside the plumes. A plume nearer the "
        "ground's temperature needs more.",
    )
