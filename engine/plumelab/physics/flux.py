"""From column densities to moles, litres and kilograms, and from those to a leak's rate."""

_GAS_CONSTANT, _ATMOSPHERE = 8.314462618, 101325.0  # J/mol/K, Pa
REFERENCE_KELVIN = 296.0
MOLES_PER_PPM_M = 1e-6 * _ATMOSPHERE / (_GAS_CONSTANT * REFERENCE_KELVIN)
"""Over a square metre. Signatures are per ppm·m at 296 K and 1 atm, so an amount counts molecules
whatever the plume's own temperature and pressure are."""


def litres_per_mole(kelvin: float) -> float:
    """At 1 atm."""
    return 1e3 * _GAS_CONSTANT * kelvin / _ATMOSPHERE


def carried(section: float, pixel_size: float, wind: float) -> float:
    """Moles a second through a section across the wind, whose pixels' ppm·m sum to `section`."""
    return section * MOLES_PER_PPM_M * pixel_size * wind


def kg_per_hour(moles_a_second: float, molar_mass: float) -> float:
    return moles_a_second * molar_mass * 3.6
