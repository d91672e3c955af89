"""Numbers and lists as people read them."""

import math
import re
from collections.abc import Callable, Iterable
from itertools import groupby

# Control characters and halves of surrogate pairs, which XML and UTF-8 cannot carry.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def number(value: float, digits: int = 3) -> str:
    """`value` to `digits` significant figures, with an exponent only if it is huge or tiny."""
    if value == 0 or not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{digits}g}".replace("-", "−")
    rounded = float(f"{value:.{digits}g}")
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(rounded))))
    text = f"{rounded:,.{decimals}f}"
    return (text.rstrip("0").rstrip(".") if decimals else text).replace("-", "−")


def bound(value: float, rounding: Callable[[float], int]) -> str:
    """Two figures, by `math.floor` or `math.ceil`, so that a limit is never flattered."""
    if not 0 < value < math.inf:
        return number(value)
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return number(rounding(round(value / unit, 6)) * unit, 2)


def percent(share: float) -> str:
    """A probability that never rounds to certainty."""
    if share > 0.99:
        return ">99%"
    return "<1%" if share < 0.01 else f"{share:.0%}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Iterable[str], conjunction: str = "and", most: int = 8) -> str:
    """The words as in "a, b and c". Those beyond `most` are counted."""
    items = list(words)
    if len(items) > most + 1:
        items[most:] = [counted(len(items) - most, "other")]
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def spans_of(bands: Iterable[int]) -> list[range]:
    """The runs of neighbours among ascending bands."""
    runs = groupby(enumerate(bands), lambda pair: pair[1] - pair[0])
    return [range(run[0][1], run[-1][1] + 1) for run in (list(pairs) for _, pairs in runs)]


def spans_text(bands: Iterable[int]) -> str:
    """Bands 0, 1, 2 and 6 as people count them: "1–3, 7"."""
    return ", ".join(
        f"{span.start + 1}–{span.stop}" if len(span) > 1 else f"{span.stop}"
        for span in spans_of(bands)
    )
