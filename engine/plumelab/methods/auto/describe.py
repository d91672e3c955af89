"""From a patch to what the user is told about it."""

from collections.abc import Sequence
from typing import NamedTuple

import contourpy
import numpy as np
from msgspec.structs import replace

from plumelab.methods.auto.amounts import measure
from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.scene import Footprint, Scene
from plumelab.runs.findings import Mixture, PlumeFinding
from plumelab.scene.signature import Signature

_MOST_MIXTURES = 6
_WORTH_LISTING = 1e-3
_NOT_RULED_OUT = 0.02


class Description(NamedTuple):
    finding: PlumeFinding
    inclusion: dict[int, float]
    amounts: dict[int, float]  # for each gas named; times the footprint's profile, the map


def describe(scene: Scene, signatures: Sequence[Signature], patch: Patch) -> Description:
    footprint, naming = patch.footprint, patch.naming
    rows, cols = np.nonzero(footprint.mask)
    whitening = scene.clutter.whitening(footprint.area if naming is None else naming.average.pixels)
    finding = PlumeFinding(
        id=0,
        area=footprint.area,
        centre=(footprint.origin[0] + float(rows.mean()), footprint.origin[1] + float(cols.mean())),
        outline=_rings(footprint),
        signal_to_noise=float(np.linalg.norm(patch.signal @ whitening)),
        identified=patch.identified,
        observed=tuple(patch.observed(scene).tolist()),
    )
    if naming is None or not patch.identified:
        note = "No mixture in the library explains this spectrum."
        return Description(replace(finding, notes=(note,)), {}, {})

    def names(gases: Sequence[int]) -> tuple[str, ...]:
        return tuple(signatures[gas].name for gas in gases)

    ranked = naming.ranking.probabilities()
    inclusion: dict[int, float] = {}
    for gases, probability in ranked:
        for gas in gases:
            inclusion[gas] = min(inclusion.get(gas, 0) + probability, 1.0)
    inclusion = {
        gas: p
        for gas, p in sorted(inclusion.items(), key=lambda item: -item[1])
        if p >= _WORTH_LISTING
    }
    listed = [
        pair
        for rank, pair in enumerate(ranked[:_MOST_MIXTURES])
        if rank < 2 or pair[1] >= _WORTH_LISTING
    ]
    best = ranked[0][0]
    finding = replace(
        finding,
        mixtures=tuple(Mixture(names(gases), probability) for gases, probability in listed),
        inclusion=dict(zip(names(list(inclusion)), inclusion.values(), strict=True)),
        alternatives={
            signatures[gas].name: names(rivals) for gas in best if (rivals := _rivals(gas, ranked))
        },
        fitted=tuple((naming.fit.signal * bool(best)).tolist()),
    )
    if not best:
        return Description(finding, inclusion, {})
    if not scene.thermal:
        fit = naming.fit
        contrast = naming.ranking.fitter.contrast(fit.temperature, fit.ground).mean()
        return Description(finding, inclusion, dict(zip(best, fit.amounts * contrast, strict=True)))

    measured = measure(scene, footprint, naming)
    unscaled = [gas for gas in best if not signatures[gas].quantitative]
    finding = replace(
        finding,
        amounts={
            signatures[gas].name: amount
            for gas, amount in zip(best, measured.amounts, strict=True)
            if gas not in unscaled
        },
        temperature=measured.temperature,
        temperature_basis=measured.basis,
        contrast=measured.contrast,
        notes=(
            *measured.notes,
            *(
                f"No amount for {name}: its signature has no absolute scale."
                for name in names(unscaled)
            ),
        ),
    )
    amounts = {
        gas: 0.0 if gas in unscaled else float(amount)
        for gas, amount in zip(best, measured.fit.amounts, strict=True)
    }
    return Description(finding, inclusion, amounts)


def _rivals(gas: int, ranked: list[tuple[tuple[int, ...], float]]) -> list[int]:
    """The gases that take this one's place in mixtures that the data allow."""
    best, chances = ranked[0][0], {}  # type: ignore[var-annotated]
    for gases, probability in ranked:
        if gas not in gases:
            for other in set(gases) - set(best):
                chances[other] = chances.get(other, 0) + probability
    return sorted(
        (other for other in chances if chances[other] >= _NOT_RULED_OUT),
        key=lambda other: -chances[other],
    )


def _rings(footprint: Footprint) -> tuple[tuple[tuple[float, float], ...], ...]:
    contours = contourpy.contour_generator(z=np.pad(footprint.mask, 1).astype(float)).lines(0.5)
    rings = []
    for contour in contours:
        points = np.asarray(contour)[:, ::-1] + footprint.origin - 1
        turns = np.abs(np.diff(points, 2, axis=0)).sum(1) > 0
        rings.append(tuple(map(tuple, points[np.r_[True, turns, True]].tolist())))
    return tuple(rings)
