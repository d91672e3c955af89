"""Regions of an image, and simulated plumes that fill them."""

from typing import Literal

import msgspec

Shape = Literal["rectangle", "ellipse", "polygon", "wind"]
Profile = Literal["uniform", "gaussian", "turbulent"]
MOST_BLUR = 10.0  # pixels


class Region(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A shape in pixel coordinates, (row, column), whole numbers being pixel centres.

    A polygon is given by `vertices` alone. Other shapes fill a box of `size` about `centre`,
    turned by `angle` degrees anticlockwise as seen on screen. A wind-blown plume starts at the
    middle of the box's left side and widens to the right.
    """

    shape: Shape = "rectangle"
    centre: tuple[float, float] = (0.0, 0.0)
    size: tuple[float, float] = (0.0, 0.0)
    angle: float = 0.0
    vertices: tuple[tuple[float, float], ...] = ()


class Leak(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a wind along a plume's box, from left to right, carries."""

    rates: dict[str, float]  # kg/h
    wind: float  # m/s
    pixel_size: float  # metres


class Plume(Region, frozen=True, kw_only=True):
    """`chemicals` maps names to ppm·m at the densest point."""

    chemicals: dict[str, float] = {}
    profile: Profile = "uniform"
    temperature: float | None = None  # kelvin; by default 5 K warmer than the air
    name: str = ""
    source_temperature: float | None = None  # kelvin at the densest point, if not `temperature`
    seed: int = 0  # of a turbulent profile's eddies
    blur: float = 0.0  # the optics' standard deviation, in pixels
    leak: Leak | None = None  # more gases, by their rates; embedding turns them into `chemicals`
