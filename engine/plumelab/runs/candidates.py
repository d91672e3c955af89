"""Which of a library's chemicals a sensor can see, and tell apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plumelab.errors import PlumelabError
from plumelab.physics.response import band_average
from plumelab.scene.bands import Bands
from plumelab.scene.signature import Signature
from plumelab.scoring.similarity import cosines

_SAME_DIRECTION = 1e-8  # 1 − cos²; files of one spectrum differ by less, through their rounding


class Candidates(NamedTuple):
    signatures: tuple[Signature, ...]
    absorption: np.ndarray  # (bands, chemicals), per ppm·m
    notes: tuple[str, ...]  # on those left out


def candidates_on(signatures: Sequence[Signature], bands: Bands) -> Candidates:
    if not signatures:
        raise PlumelabError("No chemical is chosen.")
    absorption = band_average(signatures, bands)
    covered = np.isfinite(absorption).all(0)
    visible = covered & (absorption != 0).any(0)
    span = f"{bands.wavelength[0]:.4g}–{bands.wavelength[-1]:.4g} µm"
    faults = []
    if not covered.all():
        ranges = [
            f"{each.name} ({1e4 / each.wavenumber[-1]:.4g}–{1e4 / each.wavenumber[0]:.4g} µm)"
            for each, covers in zip(signatures, covered, strict=True)
            if not covers
        ]
        faults.append(f"signatures that do not cover the cube's bands, {span}: {_some(ranges)}")
    if blank := [signatures[index].name for index in np.flatnonzero(covered & ~visible).tolist()]:
        faults.append(f"signatures with no absorption in {span}: {_some(blank)}")
    if not visible.any():
        raise PlumelabError(f"The library has only {'; and '.join(faults)}.")
    return Candidates(
        tuple(signatures[index] for index in np.flatnonzero(visible).tolist()),
        absorption[:, visible],
        tuple(f"Not searched for, as {fault}." for fault in faults),
    )


def check_distinct(chemicals: Sequence[str], signatures: np.ndarray) -> None:
    if len(signatures) < 3:
        raise PlumelabError(
            f"{len(signatures)} usable bands cannot tell gases apart; 3 is the least."
        )
    twins = np.argwhere(np.triu(1 - cosines(signatures) ** 2 < _SAME_DIRECTION, 1))
    if len(twins):
        pairs = [f"{chemicals[first]} and {chemicals[second]}" for first, second in twins]
        raise PlumelabError(
            f"The cube's bands cannot tell these signatures apart: {_some(pairs)}. "
            "Choose only one of each pair."
        )


def _some(names: list[str], most: int = 12) -> str:
    more = f", and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
