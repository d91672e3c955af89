"""From a judged candidate to what the user is told about it."""

from collections.abc import Sequence
from typing import NamedTuple

import contourpy
import numpy as np
from msgspec.structs import replace

from plumelab.background.maps import dilated
from plumelab.methods.auto.amounts import amount_maps, measure
from plumelab.methods.auto.identification import average_of
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.verdict import Judged, doubt
from plumelab.model.findings import Mixture, PlumeFinding
from plumelab.model.signature import Signature

_MOST_MIXTURES = 6
_WORTH_LISTING = 1e-3
_NOT_RULED_OUT = 0.02


class Description(NamedTuple):
    finding: PlumeFinding
    inclusion: dict[int, float]
    amounts: dict[int, np.ndarray]  # for each gas named, its map on the footprint's window


def describe(judged: Judged, signatures: Sequence[Signature]) -> Description:
    scene, footprint, retrieval = judged.scene, judged.footprint, judged.retrieval
    rows, cols = np.nonzero(footprint.mask)
    if retrieval and judged.gases:
        average, fit = retrieval.identification.fitter.average, retrieval.identification.fit
        observed = average.offset + average.total * scene.clutter.mean - fit.ground
        # A few hundredths of a kelvin in the ground would show as a gap between the two curves.
        signal, warming = fit.signal, scene.model.source_slope(fit.temperature)
        observed -= warming * ((observed - signal) @ warming) / (warming @ warming)
    else:
        average = average_of(scene, footprint)
        observed = signal = average.offset - average.total * _surroundings(scene, footprint)
    # Over warm and cold ground at once, the mean spectrum has the sign of the greater part.
    sign = -1 if average.total < 0 else 1
    finding = PlumeFinding(
        id=0,
        area=footprint.area,
        centre=(footprint.origin[0] + float(rows.mean()), footprint.origin[1] + float(cols.mean())),
        outline=_rings(footprint),
        signal_to_noise=float(np.linalg.norm(signal @ scene.clutter.whitening(average.pixels))),
        identified=bool(judged.gases) or judged.verdict == "nothing",
        verdict=judged.verdict,
        reason=judged.reason,
        observed=tuple((sign * observed).tolist()),
    )
    if not finding.identified:
        return Description(finding, {}, {})
    if retrieval is None:
        nothing = replace(finding, mixtures=(Mixture((), 1.0),), fitted=(0.0,) * len(signal))
        return Description(nothing, {}, {})
    identification = retrieval.identification

    def names(gases: Sequence[int]) -> tuple[str, ...]:
        return tuple(signatures[gas].name for gas in gases)

    ranked = identification.ranking.probabilities(doubt(scene))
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
    best = identification.fit.gases if judged.gases else ()
    finding = replace(
        finding,
        mixtures=tuple(Mixture(names(gases), probability) for gases, probability in listed),
        inclusion=dict(zip(names(list(inclusion)), inclusion.values(), strict=True)),
        alternatives={
            signatures[gas].name: names(rivals) for gas in best if (rivals := _rivals(gas, ranked))
        },
        fitted=tuple((identification.fit.signal * sign * bool(best)).tolist()),
    )
    if not best:
        return Description(finding, inclusion, {})
    if not scene.thermal:
        fit, fitter = identification.fit, identification.fitter
        contrast = sign * fitter.contrast(fit.temperature, fit.ground).mean()
        maps = amount_maps(scene, footprint, fit, fitter) * contrast
        return Description(finding, inclusion, dict(zip(best, maps, strict=True)))

    measured = measure(retrieval)
    unscaled = [gas for gas in best if not signatures[gas].quantitative]
    finding = replace(
        finding,
        amounts={
            signatures[gas].name: amount
            for gas, amount in zip(best, measured.amounts, strict=True)
            if gas not in unscaled
        },
        temperature=measured.temperature,
        source_temperature=measured.source_temperature,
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
        gas: each * (gas not in unscaled) for gas, each in zip(best, measured.maps, strict=True)
    }
    return Description(finding, inclusion, amounts)


def _surroundings(scene: SceneModel, footprint: Footprint) -> np.ndarray:
    """The mean radiance in a ring about it, minus the background's."""
    window, wide = footprint.with_margin(5, scene.data.shape)
    ring = wide & ~dilated(footprint.on(window).mask, 2) & scene.data.valid[window]
    return scene.weighted_sum(window, ring / max(ring.sum(), 1))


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
