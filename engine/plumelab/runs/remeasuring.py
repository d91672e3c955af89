"""Measuring one outline of a result again, with whatever the analyst has fixed."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import Monitor
from plumelab.core.threads import use_threads
from plumelab.methods.auto.describe import describe
from plumelab.methods.auto.regions import judged_region, measured_region
from plumelab.methods.auto.results import plume_findings
from plumelab.methods.auto.verdict import Judged
from plumelab.model.cube import Cube
from plumelab.model.findings import Findings, Mixture, PlumeFinding
from plumelab.model.library import Library
from plumelab.model.review import Given
from plumelab.results.result import Result
from plumelab.runs.explain import Surroundings, surroundings


class Measured(NamedTuple):
    finding: PlumeFinding  # placed on the result's pixels and bands
    maps: Findings  # of this plume alone, on a part of the image
    chemicals: tuple[str, ...]  # the layers of those maps
    origin: tuple[int, int]  # of that part


def remeasure(
    result: Result,
    cube: Cube,
    library: Library,
    mask: np.ndarray,
    given: Given,
    earlier: tuple[str, ...],
    monitor: Monitor,
) -> Measured:
    """Always as a plume: if the judgement sees no gas in it, it keeps its `earlier` gases."""
    if cube.shape[:2] != mask.shape:
        raise PlumelabError(f"This result was not made from {cube.name}, which has another size.")
    settings = result.settings.updated(
        method="auto",
        preset="default",
        plume_temperature=given.temperature or result.settings.plume_temperature,
    )
    with use_threads(settings.threads):
        near = surroundings(cube, library.select(result.chemicals), mask, result, settings, monitor)
        _require_same_pixels(result, near)
        monitor.step("Measuring the plume")
        scene, footprint, problem = near.scene, near.footprint, near.problem
        own = judged = judged_region(scene, footprint)
        names = given.gases if given.gases is not None else None if own.is_gas else earlier
        if unseen := set(names or ()) - set(problem.chemicals):
            raise PlumelabError(f"The bands here do not show {min(unseen)}.")
        if names:
            gases = tuple(map(problem.chemicals.index, names))
            judged = measured_region(scene, footprint, gases, own)
        elif names is not None:
            reason = "The analyst holds it to be gas, and names none."
            doubt = f" The method's verdict: {own.reason}" * (not own.is_gas)
            judged = Judged(own.scene, footprint, "unidentified", reason + doubt, own.retrieval)
        maps = plume_findings([judged], problem.spectra, scene.data.shape, scene.thermal)
        finding = maps.plumes[0]
        if names and own.gases != judged.gases:
            finding = _overruled(finding, describe(own, problem.spectra).finding, names)
            maps.inclusion = None  # a choice is not a probability
    cube.require_unchanged()

    def on_bands(spectrum: tuple[float, ...]) -> tuple[float, ...]:
        """A part of a large cube may have other usable bands than the whole."""
        wanted, known = result.bands.wavelength, problem.bands.wavelength
        return spectrum and tuple(np.interp(wanted, known, spectrum).tolist())

    finding = replace(finding, observed=on_bands(finding.observed), fitted=on_bands(finding.fitted))
    origin = near.window[0].start, near.window[1].start
    return Measured(near.placed(finding), maps, problem.chemicals, origin)


def _overruled(finding: PlumeFinding, own: PlumeFinding, names: tuple[str, ...]) -> PlumeFinding:
    """The chosen mixture comes first, but with the probability that the data give it."""
    chances = {frozenset(each.chemicals): each for each in own.mixtures}
    chosen = chances.pop(frozenset(names), None)
    first = Mixture(names, chosen.probability if chosen else 0.0)
    return replace(
        finding, mixtures=(first, *chances.values()), inclusion=own.inclusion, alternatives={}
    )


def _require_same_pixels(result: Result, near: Surroundings) -> None:
    then, now = result.backdrop[near.window], near.problem.data.backdrop
    # The mean over other bands is another number.
    tolerance = 1e-4 if len(result.bands) == len(near.problem.bands) else 0.1
    known = np.isfinite(then) & np.isfinite(now)
    if not np.allclose(then[known], now[known], tolerance, 0):
        raise PlumelabError(
            f"This result was not made from {near.problem.cube.name} as it is now. Run it again."
        )
