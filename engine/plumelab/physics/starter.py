"""The starter library: spectra modelled from band positions and strengths, not measured."""

from functools import cache

import msgspec
import numpy as np

from plumelab.model.signature import CHART_UNCERTAINTY, Signature
from plumelab.physics.planck import SECOND_CONSTANT
from plumelab_resources import resource

# One km/mol in cm⁻¹ per ppm·m: cm per km, over Avogadro's number, times molecules/cm² per ppm·m.
_AREA_PER_STRENGTH = 1e5 / 6.02214e23 * 2.479e15
_THERMAL_ENERGY = 296 / (SECOND_CONSTANT / 1e4)  # kT in cm⁻¹
_FIRST, _LAST, _STEP = 650.0, 1500.0, 0.125
_HIGHEST_ROTATION = 16


def bell(axis: np.ndarray, centre: float, width: float) -> np.ndarray:
    """A Gaussian of height one and the given full width at half maximum."""
    return np.exp(-np.minimum(4 * np.log(2) * ((axis - centre) / width) ** 2, 60))


def _line(offset: np.ndarray, width: float) -> np.ndarray:
    """A Lorentzian of unit area."""
    return width / (2 * np.pi) / (offset**2 + width**2 / 4)


class _Band(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A band whose lines merge: one peak, or a Q branch between P and R branches."""

    centre: float
    strength: float
    width: float
    split: float = 0.0
    q: float = 1.0

    def shape(self, wavenumber: np.ndarray) -> np.ndarray:
        offset = wavenumber - self.centre
        core = bell(offset, 0, self.width) * np.sqrt(4 * np.log(2) / np.pi) / self.width
        peak = 0.8 * core + 0.2 * _line(offset, self.width)
        if not self.split:
            return peak
        # The classical rotor's envelope |x|·exp(−x²/2), which peaks at x = ±1.
        scaled = np.minimum(np.abs(offset) / (self.split / 2), 12)
        return self.q * peak + (1 - self.q) * scaled * np.exp(-(scaled**2) / 2) / self.split


class _Rotor(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A parallel band of a symmetric top with three hydrogens, resolved into its lines."""

    centre: float
    strength: float
    width: float
    ground: tuple[float, float, float]
    upper: tuple[float, float, float]

    def shape(self, wavenumber: np.ndarray) -> np.ndarray:
        total, axial = np.tril_indices(_HIGHEST_ROTATION)  # the quantum numbers J and K
        start = _rotational_energy(self.ground, total, axial)
        degeneracy = np.where(axial % 3, 1, 2) * np.where(axial, 2, 1)
        population = degeneracy * np.exp(-start / _THERMAL_ENERGY)
        honl_london = {
            -1: (total**2 - axial**2) / np.maximum(total, 1),
            0: (2 * total + 1) * axial**2 / np.maximum(total * (total + 1), 1),
            1: ((total + 1) ** 2 - axial**2) / (total + 1),
        }
        ends = [_rotational_energy(self.upper, total + jump, axial) for jump in honl_london]
        position = (self.centre + np.array(ends) - start).ravel()
        weight = position * (population * np.array(list(honl_london.values()))).ravel()
        return _broadened(wavenumber, position, weight, self.width)


class _SphericalTop(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A triply degenerate band of a tetrahedral molecule. Triples are for branches P, Q and R."""

    centre: float
    strength: float
    width: float
    rotation: float  # B
    coriolis: float  # ζ
    shrinkage: tuple[float, float, float]  # each manifold's shift, per J(J+1) of the upper state
    splitting: tuple[float, float, float]  # its tetrahedral splitting, likewise

    def shape(self, wavenumber: np.ndarray) -> np.ndarray:
        spacing = 2 * self.rotation * (1 - self.coriolis)
        positions, weights = [], []
        for total in range(_HIGHEST_ROTATION + 3):
            pattern, spin_weight = _tetrahedral_levels(total)
            population = spin_weight * np.exp(
                -self.rotation * total * (total + 1) / _THERMAL_ENERGY
            )
            branches = zip((-1, 0, 1), self.shrinkage, self.splitting, strict=True)
            for jump, shrinkage, splitting in branches:
                upper = total + jump
                if total or jump > 0:
                    running = jump * max(total, upper)  # m: −J in P, 0 in Q, J + 1 in R
                    shift = upper * (upper + 1) * (shrinkage + splitting * pattern)
                    positions.append(self.centre + spacing * running + shift)
                    weights.append(population * (2 * upper + 1) * positions[-1])
        shape = _broadened(wavenumber, np.hstack(positions), np.hstack(weights), self.width)
        return shape / (shape.sum() * _STEP)  # lines this narrow are coarsely sampled


def _tetrahedral_levels(total: int) -> tuple[np.ndarray, np.ndarray]:
    """How a level J splits, from −⅔ to 1 at large J, and each state's nuclear-spin weight.

    The pattern is the spectrum of Jx⁴ + Jy⁴ + Jz⁴. With four hydrogens, levels of species A, E
    and F weigh 5, 2 and 3, and hold 1, 2 and 3 of these states.
    """
    axial = np.arange(-total, total + 1.0)
    raising = np.diag(np.sqrt(total * (total + 1) - axial[1:] * axial[:-1]), 1)
    components = ((raising + raising.T) / 2, (raising - raising.T) / 2, np.diag(axial))
    levels = np.linalg.eigvalsh(sum(np.linalg.matrix_power(each, 4) for each in components))
    single = (np.abs(levels - levels[:, None]) < 1e-7).sum(1) == 1
    return (levels - levels.mean()) / (0.4 * max(total * (total + 1), 1) ** 2), 1 + 4 * single


def _broadened(
    wavenumber: np.ndarray, position: np.ndarray, weight: np.ndarray, width: float
) -> np.ndarray:
    """Lorentzian lines whose areas are their shares of `weight`."""
    sticks = np.bincount(
        np.searchsorted(wavenumber, position - _STEP / 2), weight, len(wavenumber) + 1
    )
    wings = _line(np.arange(-200, 201) * _STEP, width)
    return np.convolve(sticks[:-1] / weight.sum(), wings, "same")


def _rotational_energy(
    constants: tuple[float, float, float], total: np.ndarray, axial: np.ndarray
) -> np.ndarray:
    """B·J(J+1) + (C − B)·K² − D·(J(J+1) − K²)², in cm⁻¹."""
    across, along, distortion = constants
    tumbling = total * (total + 1) - axial**2
    return across * tumbling + along * axial**2 - distortion * tumbling**2


class _Gas(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    description: str
    formula: str
    cas: str
    uncertainty: float = CHART_UNCERTAINTY
    bands: tuple[_Band, ...] = ()
    rotors: tuple[_Rotor, ...] = ()
    spherical_tops: tuple[_SphericalTop, ...] = ()


class _StarterFile(msgspec.Struct, frozen=True):
    gas: tuple[_Gas, ...]


@cache
def starter_signatures() -> tuple[Signature, ...]:
    """Thirteen gases between 650 and 1500 cm⁻¹, each marked as modelled."""
    text = resource("spectra", "starter.toml").read_bytes()
    wavenumber = np.arange(_FIRST, _LAST + _STEP / 2, _STEP)
    wavenumber.flags.writeable = False
    signatures = []
    for gas in msgspec.toml.decode(text, type=_StarterFile).gas:
        parts: tuple[_Band | _Rotor | _SphericalTop, ...] = (
            *gas.bands,
            *gas.rotors,
            *gas.spherical_tops,
        )
        absorption = np.sum([part.strength * part.shape(wavenumber) for part in parts], axis=0)
        absorption *= _AREA_PER_STRENGTH
        absorption.flags.writeable = False
        signatures.append(
            Signature(
                gas.name,
                wavenumber,
                absorption,
                source=f"Starter library, modelled: {gas.description}",
                formula=gas.formula,
                cas=gas.cas,
                modelled=True,
                uncertainty=gas.uncertainty,
            )
        )
    return tuple(signatures)
