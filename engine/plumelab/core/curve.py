"""A curve that a method reports as it works, and keeps with its findings."""

import msgspec


class Curve(msgspec.Struct, frozen=True):
    """A line to plot, such as BIC against a penalty. `chosen` marks a value of x."""

    x_label: str
    y_label: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    chosen: float | None = None
    log_x: bool = False
