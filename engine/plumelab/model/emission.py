"""How much gas a plume holds, and how fast its source gives it off."""

import msgspec

RATE_SETTINGS = ("wind", "wind_error", "pixel_size", "plume_range", "ifov")
"""Settings that change rates and nothing else, so that they need no new run."""


class IntervalEstimate(msgspec.Struct, frozen=True):
    """A value with its 90% interval."""

    value: float
    low: float
    high: float | None  # None where the data set no upper limit

    def times(self, factor: float) -> "IntervalEstimate":
        return IntervalEstimate(
            self.value * factor, self.low * factor, self.high and self.high * factor
        )


class GasEmission(msgspec.Struct, frozen=True, kw_only=True):
    """One gas of a plume. What is None is explained by `Emission.missing`."""

    volume: float  # litres of the pure gas inside the outline, at the air's temperature
    mass: float | None = None  # kg inside the outline
    flow: IntervalEstimate | None = None  # litres a second, at the air's temperature
    rate: IntervalEstimate | None = None  # kg/h
    flux: tuple[float, ...] = ()  # litres a second, through a section at each of `distances`


class Emission(msgspec.Struct, frozen=True, kw_only=True):
    pixel_size: float | None = None  # metres, as used
    wind: float | None = None  # m/s, as used
    area: float | None = None  # m²
    length: float | None = None  # metres from the source to the far end
    gases: dict[str, GasEmission] = {}  # empty without a pixel size, or without amounts
    distances: tuple[float, ...] = ()  # metres from the source
    stretch: tuple[float, float] | None = None  # the distances that the rates rest on
    missing: tuple[str, ...] = ()  # what a rate still needs, such as "the wind speed"
    notes: tuple[str, ...] = ()  # cautions, in sentences
