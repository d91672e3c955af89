"""Lists of bands as people type them, such as "1-3, 40". They count from 1; the code from 0."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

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


def spans_of(bands: Iterable[int]) -> list[range]:
    """The runs of neighbours among ascending bands."""
    runs = groupby(enumerate(bands), lambda pair: pair[1] - pair[0])
    return [range(run[0][1], run[-1][1] + 1) for run in (list(pairs) for _, pairs in runs)]


def spans_text(bands: Iterable[int]) -> str:
    return ", ".join(
        f"{span.start + 1}-{span.stop}" if len(span) > 1 else f"{span.stop}"
        for span in spans_of(bands)
    )
