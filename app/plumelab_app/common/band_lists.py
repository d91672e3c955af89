"""Lists of bands as people type them, such as "1-3, 40". They count from 1; the code from 0."""

import re
from collections.abc import Sequence

from plumelab.core.errors import PlumelabError


def parse_spans(text: str) -> list[range]:
    spans = []
    for part in re.sub(r"\s*[-–]\s*", "-", text).replace(",", " ").split():
        if not (ends := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)):
            raise PlumelabError(f"“{part}” is not a band, or a range of bands such as 7-9.")
        spans.append(range(int(ends[1]) - 1, int(ends[2] or ends[1])))
    return spans


def bands_in(spans: Sequence[range], count: int) -> tuple[int, ...]:
    """In order, for a cube of `count` bands."""
    if not all(0 <= span.start < span.stop <= count for span in spans):
        raise PlumelabError(f"Bad bands are ascending numbers from 1 to {count}.")
    return tuple(sorted({band for span in spans for band in span}))
