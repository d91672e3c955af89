"""Which of a library's chemicals a sensor can see, and tell apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.model.bands import Bands
from plumelab.model.signature import Signature
from plumelab.physics.response import Response, covered_bands
from plumelab.scoring.similarity import cosines

_SAME_DIRECTION = 1e-8  # 1 − cos²; files of one spectrum differ by less, through their rounding
_FEWEST_BANDS = 3  # that can tell one gas from another
_FAINTEST_WING = 1e-4  # of a signature's own peak
_DRIFT = 0.02  # of its peak; a measured baseline may wander so far
_FEATURELESS = 0.05  # of that wander, that a smooth curve leaves over


class Candidates(NamedTuple):
    signatures: tuple[Signature, ...]
    absorption: np.ndarray  # (bands, chemicals), per ppm·m; what was not measured counts as zero
    covered: np.ndarray  # (bands, chemicals), true where the signature spans the band
    left_out: dict[str, str]  # the other gases, each with a reason to follow "not searched for: "
    notes: tuple[str, ...]  # on those searched for over only part of the range


class NothingToSearchFor(PlumelabError):
    """The bands can see none of the library's gases."""


def candidates_on(signatures: Sequence[Signature], bands: Bands) -> Candidates:
    if not signatures:
        raise PlumelabError("No chemical is chosen.")
    absorption = Response.of(bands).band_absorption(signatures)
    covered = np.column_stack([covered_bands(each.wavenumber, bands) for each in signatures])
    kept, left_out, faults, partial = [], {}, [], []
    for index, signature in enumerate(signatures):
        name, covers = signature.name, covered[:, index]
        if reason := _why_left_out(signature, bands[covers], absorption[covers, index], len(bands)):
            left_out[name] = reason
            faults.append(f"{name} ({_span(1e4 / signature.wavenumber[[-1, 0]])}), as {reason}")
            continue
        kept.append(index)
        if not covers.all():
            partial.append(f"{name} ({covers.sum()} of {len(bands)} bands)")
    if not kept:
        raise NothingToSearchFor(
            f"No gas can be searched for in {_span(bands.wavelength)}: {_some(faults, 4, '; ')}."
        )
    note = (
        "Searched for over only part of the range, and taken not to absorb where the signature "
        f"was not measured: {_some(partial)}."
    )
    return Candidates(
        tuple(signatures[index] for index in kept),
        absorption[:, kept],
        covered[:, kept],
        left_out,
        (note,) if partial else (),
    )


def _why_left_out(signature: Signature, covered: Bands, absorption: np.ndarray, bands: int) -> str:
    """Empty for a candidate. `absorption` is on the `covered` ones of so many `bands`."""
    partial = len(covered) < bands
    if partial and len(covered) < _FEWEST_BANDS:
        count = f"only {len(covered)}" if len(covered) else "none"
        return f"its signature covers {count} of the cube's bands"
    # Cut off at its ends, a mere baseline would look like a band.
    if partial and absorption.max() <= _baseline(signature, covered):
        return "its signature shows no absorption in the bands that it covers"
    if absorption.max() <= 0 or _is_drift(signature, covered, absorption):
        return "it does not absorb in the cube's bands"
    return ""


def _is_drift(signature: Signature, bands: Bands, absorption: np.ndarray) -> bool:
    """Whether it is both faint and smooth. Enough of such a "gas" would explain any surface or sky,
    and a limit for it would rest on nothing."""
    size = np.abs(absorption).max()
    if len(bands) < _FEWEST_BANDS or size > _DRIFT * signature.absorption.max():
        return False
    smooth = np.polynomial.Legendre.fit(bands.wavenumber, absorption, min(len(bands) // 4, 6))
    return bool(np.abs(absorption - smooth(bands.wavenumber)).max() < _FEATURELESS * size)


def _baseline(signature: Signature, bands: Bands) -> float:
    """The most that noise, or the far wing of a band elsewhere, would give in these bands."""
    near = slice(*np.searchsorted(signature.wavenumber, bands.wavenumber[[-1, 0]]))
    roughness = np.abs(np.diff(signature.absorption[near], 2))
    # Twice the median second difference is 3.3 standard deviations of white noise.
    noise = 2 * np.median(roughness) if roughness.size else 0
    return float(max(noise, _FAINTEST_WING * signature.absorption.max()))


def _span(wavelength: np.ndarray) -> str:
    return f"{wavelength[0]:.4g}–{wavelength[-1]:.4g} µm"


def check_distinct(chemicals: Sequence[str], signatures: np.ndarray) -> None:
    if len(signatures) < _FEWEST_BANDS:
        raise PlumelabError(
            f"{len(signatures)} usable bands cannot tell gases apart; {_FEWEST_BANDS} is the least."
        )
    twins = np.argwhere(np.triu(1 - cosines(signatures) ** 2 < _SAME_DIRECTION, 1))
    if len(twins):
        pairs = [f"{chemicals[first]} and {chemicals[second]}" for first, second in twins]
        raise PlumelabError(
            f"The cube's bands cannot tell these signatures apart: {_some(pairs)}. "
            "Choose only one of each pair."
        )


def _some(names: list[str], most: int = 12, separator: str = ", ") -> str:
    more = f"{separator}and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + more
