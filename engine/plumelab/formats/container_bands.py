"""Finding an image's wavelengths, band widths and good bands among a container's arrays."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np

from plumelab.formats.reading import text_of
from plumelab.formats.units import axis_unit_in
from plumelab.formats.variables import Container, Variable, numbers_in

CENTRES = re.compile(
    r"(?i)wave|lambda|micron|cent(re|er)|^(wl|wvl|wv|wav|wn|nu|freq\w*|bands?)(_|s?$)"
)
WIDTHS = re.compile(r"(?i)fwhm|width")
GOOD = re.compile(r"(?i)^(good_(wavelengths|bands)|bbl)$")


@dataclass(frozen=True, eq=False)
class BandVariable:
    name: str
    values: np.ndarray
    unit: str = ""
    variation: float = 0.0  # across the detector's columns, in band spacings
    rivals: tuple[str, ...] = ()  # other lists, which suit the image as well


def band_list(
    container: Container, image: Variable, kind: re.Pattern[str], *lengths: int
) -> BandVariable | None:
    """The list of this kind nearest to `image`, and of one of these lengths if any is."""

    def is_kind(name: str) -> bool:
        other = kind is CENTRES and re.search(r"(?i)fwhm|width|good|unit|lat|lon", name)
        return bool(kind.search(name)) and not other

    found = []
    for attributes in (image.attributes, container.attributes):
        stated = " ".join(
            text_of(attributes[key]) for key in attributes if re.match(r"(?i)wave\w*.units?$", key)
        )
        for key in filter(is_kind, attributes):
            if (values := numbers_in(attributes[key])) is not None and len(values) in lengths:
                found.append(BandVariable(key, values, f"{stated} {key}"))
    closeness = {
        each.name: _closeness(container, image, each)
        for each in container.variables
        if each.numeric and is_kind(each.short_name)
    }
    nearest_first = sorted(
        (each for each in container.variables if closeness.get(each.name)),
        key=lambda each: closeness[each.name],
        reverse=True,
    )
    for variable in nearest_first[:16]:
        if variable.small and len(variable.shape) <= 2 and (listed := _as_list(variable)):
            found.append(listed)
    if kind is CENTRES:
        found = [each for each in found if not _is_counting(each)]
    fitting = [each for each in found if len(each.values) in lengths]
    longer = [each for each in found if len(each.values) > 1 or kind is WIDTHS]
    if not fitting:
        return next(iter(longer), None)
    best, *others = fitting
    rivals = [
        each.name
        for each in others
        if closeness.get(each.name) == closeness.get(best.name, ())
        and "wavel" in each.name.lower()
        and _differ(best.values, each.values)
    ]
    return replace(best, rivals=tuple(rivals))


def _words(variable: Variable) -> set[str]:
    words = re.findall(r"[a-z]+|\d+", variable.short_name.lower())
    return {word for word in words if not CENTRES.search(word)}


def _closeness(container: Container, image: Variable, listed: Variable) -> tuple[int, ...]:
    """Greater for a list that is likelier to be this image's; empty if it is another cube's."""
    ours, its = _words(image), _words(listed)
    named = listed.short_name in (*image.dimensions, *image.text("coordinates").split())
    theirs = {word for each in container.images(3) for word in _words(each)} - ours
    if its & theirs and not (named or its & ours):
        return ()
    folders = set(PurePosixPath(listed.name).parents) & set(PurePosixPath(image.name).parents)
    shared = bool({*listed.dimensions} & {*image.dimensions})
    wavelengths = "wavel" in listed.short_name.lower()
    return len(folders), len(its & ours), wavelengths, named, shared, -len(its)


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    """By more than a unit, or than a calibration that moves them a fraction of a band."""
    if len(one) != len(other) or len(one) < 2:
        return False
    near = np.median(abs(np.diff(one))) / 2
    return not any(np.allclose(one, other * 1e3**power, 0, near) for power in range(-3, 4))


def _is_counting(listed: BandVariable) -> bool:
    """Band numbers, or a netCDF dimension without values, rather than wavelengths."""
    values = listed.values
    whole = not listed.name.lower().rpartition("/")[2].startswith("wave") and not (values % 1).any()
    return not values.any() or (whole and values.max() < 300) or np.isnan(values).all()


def _as_list(variable: Variable) -> BandVariable | None:
    """A vector, or the median of a matrix with one spectral axis for each detector column."""
    if "not a netCDF variable" in variable.text("NAME"):
        return None
    values = np.atleast_1d(variable.values().squeeze())
    stated = variable.text("units", "Units", "unit")
    unit = axis_unit_in(stated) or axis_unit_in(variable.short_name) or stated
    if values.ndim == 1:
        return BandVariable(variable.name, values, unit)
    values = np.where(values > 0, values, np.nan)
    if np.isnan(values).all():
        return None
    changes = [np.nansum(abs(np.diff(values, axis=axis))) for axis in range(2)]
    values = values if changes[1] >= changes[0] else values.T
    values = values[np.isfinite(values).all(1)]
    if not len(values):
        return None
    middle = np.median(values, axis=0)
    spacing = np.median(abs(np.diff(middle))) or np.inf
    return BandVariable(variable.name, middle, unit, float(abs(values - middle).max() / spacing))
