"""Each plume's source and emission rates, from a result's maps alone.

The rate is the integrated mass enhancement of a stretch of the plume over the time that the wind
takes to cross it, which is also the mean of the fluxes through its sections (Varon and others,
Atmos. Meas. Tech. 11, 5673).
"""

import dataclasses
import math
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import listed
from plumelab.model.cube import Georeference
from plumelab.model.emission import RATE_SETTINGS, Emission, GasEmission, IntervalEstimate
from plumelab.model.findings import LIMIT_SIDE, Amount, PlumeFinding
from plumelab.model.settings import Settings
from plumelab.model.synonyms import molar_mass
from plumelab.physics import flux
from plumelab.results.result import Result
from plumelab.results.sources import (
    REACH,
    Course,
    Gas,
    Point,
    direction_of,
    find_source,
    heading_of,
    long_axis,
)

WIND_ERROR = 0.1  # of the speed, unless given: an anemometer on the site
_NINETY_PERCENT = 1.645  # standard deviations
_STRETCH = (0.15, 0.8)  # of the length: a source is opaque or hot, and the far end is lost in noise
_SECTIONS = 16
_UNKNOWN_COURSE_ERROR = 0.4  # relative, where the wind's direction is a guess
_HIGHEST_EDGE = 0.4  # of the centre line; past this the unseen fringe cannot be estimated
_UNSTEADY = 2.0  # ratio of the fluxes in the two halves of the stretch
_ALIKE = 0.6  # cosine between two spectra's bands
_CALM = 2.0  # m/s


class RateInputs(NamedTuple):
    pixel_size: float | None  # metres
    wind: float | None  # m/s
    wind_error: float = WIND_ERROR  # of the speed
    aspect: float = 1.0  # a pixel's height over its width; `pixel_size` is their geometric mean


def conditions_of(result: Result, pixel: Point | None = None) -> RateInputs:
    """At a pixel, by default the middle one."""
    rows, cols = result.analysed.shape
    place = result.provenance.georeference
    return conditions_for(result.settings, place, pixel or (rows / 2, cols / 2))


def conditions_for(settings: Settings, place: Georeference | None, pixel: Point) -> RateInputs:
    """A typed pixel size prevails over a range, and that over the map."""
    size, wind, aspect = settings.pixel_size, settings.wind, 1.0
    if size is None and settings.plume_range and settings.ifov:
        size = settings.plume_range * settings.ifov / 1000
    # Reading a coordinate system takes a fifth of a run, so it waits for a wind.
    if size is None and place and wind:
        from plumelab.formats.position import pixel_size

        with suppress(PlumelabError):
            sides = pixel_size(place, *pixel)
            if sides and 0 < math.prod(sides) < math.inf:
                size, aspect = math.sqrt(math.prod(sides)), sides[0] / sides[1]
    given = settings.wind_error
    return RateInputs(size, wind, WIND_ERROR if given is None or not wind else given / wind, aspect)


def with_rates(result: Result, **settings: float | None) -> Result:
    """With every plume's source and rates worked out, after any change to `RATE_SETTINGS`."""
    if others := settings.keys() - RATE_SETTINGS:
        raise PlumelabError(
            f"Without a new run, only {listed(RATE_SETTINGS)} can change; not {listed(others)}."
        )
    if settings:
        original = result.original and with_rates(result.original, **settings)
        changed = result.settings.updated(**settings)
        result = dataclasses.replace(result, settings=changed, original=original)
    plumes = tuple(
        with_emission(result, plume, conditions_of(result, plume.centre)) for plume in result.plumes
    )
    return dataclasses.replace(result, plumes=plumes)


def with_emission(result: Result, plume: PlumeFinding, conditions: RateInputs) -> PlumeFinding:
    """One of the result's plumes, with its source and its rates under these conditions."""
    # The outline's box spares a search of a whole flight line for each plume.
    corners = np.vstack(plume.outline or ([(0, 0), result.analysed.shape],)).clip(0).astype(int)
    window = tuple(map(slice, corners.min(0), corners.max(0) + 1))
    if result.plume_id is None or not (mask := result.plume_id[window] == plume.id).any():
        return plume
    rows, cols = np.nonzero(mask)
    places = rows + window[0].start + 1j * (cols + window[1].start)
    layers = result.column_density or result.coefficients
    maps = {
        name: np.abs(layers.plane(result.chemicals.index(name))[window][mask], dtype=float)
        for name in plume.gases
        if layers
    }
    # Each gas counts alike, however weakly it absorbs.
    shares = [each / each.mean() for each in maps.values() if each.any()]
    gas = Gas(places, np.sum(shares, 0) + 1e-6 if shares else np.ones(len(places)))
    source, heading, note = course = _course(gas, plume, result)
    plume = replace(plume, source=source, heading=heading, source_note=note)
    scaled = plume.amounts if result.column_density else ()
    measured = {name: values for name, values in maps.items() if name in scaled and values.any()}
    return replace(plume, emission=_emission(result, plume, gas, course, measured, conditions))


def rate_limits(result: Result) -> dict[str, float]:
    """kg/h: the leak that keeps a square plume of the limit's side filled to the limit."""
    size, wind, _, aspect = conditions_of(result)
    if not (size and wind) or result.from_version_1:
        return {}
    size *= math.sqrt(max(aspect, 1 / aspect))  # the wind may blow either way
    return {
        name: flux.kg_per_hour(flux.carried(limit * LIMIT_SIDE, size, wind), mass)
        for name, limit in result.negatives().limits.items()
        if (mass := _molar_mass(result, name))
    }


def _molar_mass(result: Result, name: str) -> float | None:
    return result.provenance.chemicals[name].molar_mass or molar_mass(name)


def _course(gas: Gas, plume: PlumeFinding, result: Result) -> Course:
    source, heading = plume.given.source, plume.given.heading
    if source:
        aimed = heading_of(gas.centre - complex(*source)) if heading is None else heading
        return Course(source, aimed)
    traces = partial(_traces, plume, result.rejected)
    if heading is None:
        return find_source(gas, result.analysed, None, traces)
    found = find_source(gas, result.analysed, direction_of(heading), traces)
    return found._replace(heading=heading)


def _traces(plume: PlumeFinding, rejected: tuple[PlumeFinding, ...], near: complex) -> np.ndarray:
    """The outlines of rejected candidates nearby that show the plume's bands, with either sign."""

    def bands(spectrum: tuple[float, ...]) -> np.ndarray:
        sharp = np.convolve(spectrum, np.eye(9)[4] - 1 / 9, "valid")  # the ground's is smooth
        return sharp / (np.linalg.norm(sharp) or 1)

    rings = [
        ring
        for each in rejected
        if abs(complex(*each.centre) - near) < REACH and not each.former_id
        if len(each.observed) == len(plume.fitted) > 0
        if abs(bands(each.observed) @ bands(plume.fitted)) > _ALIKE
        for ring in each.outline
    ]
    return np.vstack([np.zeros((0, 2)), *rings]) @ np.array([1, 1j])


class _Sections(NamedTuple):
    """A plume cut across the wind. Lengths are in pixels."""

    places: np.ndarray  # each pixel's distance downwind + its distance across × 1j
    direction: complex
    edges: np.ndarray
    start: float  # of the stretch
    stop: float

    @classmethod
    def of(cls, gas: Gas, course: Course) -> "_Sections":
        direction = long_axis(gas)[0] if course.heading is None else direction_of(course.heading)
        places = gas.along(complex(*course.source) if course.source else gas.centre, direction)
        near, far = np.quantile(places.real, [0.0, 0.99]) + np.array([-0.5, 0.5])
        if course.source is None:
            places, near, far = places - near, 0, far - near
        # A source may be put upwind of the first gas seen, but gas upwind of it is not its own.
        near = max(near, 0) if far > 1 else near
        count = int(np.clip((far - near) / 2, 1, _SECTIONS))
        start, stop = (near + share * (far - near) for share in _STRETCH)
        return cls(places, direction, np.linspace(near, far, count + 1), start, stop)

    def mean(self, amounts: np.ndarray, start: float, stop: float) -> float:
        """The sum across the wind, averaged between two distances."""
        ahead = self.places.real
        inside = np.minimum(ahead + 0.5, stop) - np.maximum(ahead - 0.5, start)
        return float(amounts @ inside.clip(0) / (stop - start))

    def profile(self, amounts: np.ndarray) -> np.ndarray:
        spans = zip(self.edges, self.edges[1:], strict=False)
        return np.array([self.mean(amounts, *span) for span in spans])

    @property
    def distances(self) -> np.ndarray:
        return (self.edges[1:] + self.edges[:-1]) / 2

    def seen_share(self, amounts: np.ndarray) -> float:
        """Of a Gaussian section, the part inside an outline that ends where this one does."""
        cuts, shares = np.rint(self.places.real), []
        for cut in np.unique(cuts[(cuts >= self.start) & (cuts <= self.stop)]):
            values = amounts[cuts == cut][np.argsort(self.places.imag[cuts == cut])]
            peak = math.sqrt(2) * (values @ values) / values.sum()
            edges = np.clip(values[[0, -1]] / peak, 1e-9, _HIGHEST_EDGE)
            shares.append(sum(math.erf(math.sqrt(-math.log(edge))) for edge in edges) / 2)
        return float(np.mean(shares)) if shares else 1.0


def _emission(
    result: Result,
    plume: PlumeFinding,
    gas: Gas,
    course: Course,
    maps: dict[str, np.ndarray],
    conditions: RateInputs,
) -> Emission:
    size, wind, wind_error, aspect = conditions
    mapped = result.provenance.georeference and not wind
    masses = {name: _molar_mass(result, name) for name in maps}
    missing = (
        *["the wind speed"] * (wind is None),
        *["the pixel size"] * (size is None and not mapped),
        *["the gas's name"] * (not plume.gases),
        *(f"an amount of {name} in ppm·m" for name in plume.gases if name not in maps),
        *(f"the molar mass of {name}" for name, mass in masses.items() if not mass),
    )
    if size is None:
        return Emission(wind=wind, missing=missing)
    sections = _Sections.of(gas, course)
    # Metres a pixel along the wind.
    step = (
        size * math.hypot(sections.direction.real * aspect, sections.direction.imag) / aspect**0.5
    )
    within = (sections.distances >= sections.start) & (sections.distances <= sections.stop)
    seen = 1.0 if course.heading is None else sections.seen_share(gas.amounts)
    # The amount's own interval already allows for its faint fringe.
    errors = [wind_error, _UNKNOWN_COURSE_ERROR * (course.heading is None)]
    air = result.atmosphere.air_temperature if result.atmosphere else flux.REFERENCE_KELVIN
    litres, gases = flux.litres_per_mole(air), {}
    for name, amounts in maps.items():
        moles, mass = float(amounts.sum()) * flux.MOLES_PER_PPM_M * size**2, masses[name]
        gases[name] = GasEmission(volume=moles * litres, mass=mass and moles * mass / 1000)
        section = sections.mean(amounts, sections.start, sections.stop)
        if wind and section > 0:
            profile, per_section = (
                sections.profile(amounts),
                flux.carried(1 / seen, size**2 / step, wind),
            )
            # Gusts only move gas along, so puffs cancel except at the stretch's two ends.
            gusts = profile[within].std() / section * math.sqrt(2) / within.sum()
            error = math.hypot(*errors, gusts)
            flow = _estimate(section * per_section, plume.amounts[name], error)
            gases[name] = replace(
                gases[name],
                flow=flow.times(litres),
                rate=flow.times(flux.kg_per_hour(1, mass)) if mass else None,
                flux=tuple((profile * per_section * litres).tolist()),
            )
    rated = wind and any(each.flow for each in gases.values())
    return Emission(
        pixel_size=size,
        wind=wind,
        area=len(gas.places) * size**2,
        length=float(sections.edges[-1]) * step if course.source and sections.stop > 0 else None,
        gases=gases,
        distances=tuple((sections.distances * step).tolist()),
        stretch=(float(sections.start * step), float(sections.stop * step)),
        missing=missing,
        notes=_cautions(sections, gas, course, wind) if wind and rated else (),
    )


def _estimate(value: float, amount: Amount, error: float) -> IntervalEstimate:
    """The amount's own interval, widened by an independent relative `error`."""

    def reach(ratio: float) -> float:
        return math.exp(math.hypot(math.log(ratio), _NINETY_PERCENT * error))

    low = value / reach(amount.mean / amount.low) if amount.low > 0 else 0.0
    return IntervalEstimate(value, low, amount.high and value * reach(amount.high / amount.mean))


def _cautions(sections: _Sections, gas: Gas, course: Course, wind: float) -> tuple[str, ...]:
    middle = (sections.start + sections.stop) / 2
    near = sections.mean(gas.amounts, sections.start, middle)
    far = sections.mean(gas.amounts, middle, sections.stop)
    cautions = []
    if course.heading is None:
        cautions.append(
            "It shows no source, so the rate supposes a steady wind along its length. A puff or a "
            "pool of gas has no rate."
        )
    if np.average(sections.places.real < 0, weights=gas.amounts) > 0.25:
        cautions.append("Much of it lies upwind of its source. Check the source and the heading.")
    elif max(near, far) > _UNSTEADY * min(near, far):
        cautions.append(
            f"The flux {'rises' if far > near else 'falls'} more than twofold along it. The leak "
            "may be unsteady or not the only one, or the temperature may be wrong."
        )
    if wind < _CALM:
        cautions.append(f"Below {_CALM:g} m/s the wind is too fitful for a dependable rate.")
    return tuple(cautions)
