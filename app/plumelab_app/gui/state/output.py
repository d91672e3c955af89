"""A run's findings, live or final, with summaries too slow to compute on the window's thread."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from plumelab.core.wording import number, percent
from plumelab.model.findings import Findings
from plumelab.reports import summary
from plumelab.reports.colours import gases_of
from plumelab.results.confusion import Score
from plumelab.results.result import Result

_BACKDROP_PIXELS = 2**18


@dataclass(frozen=True, eq=False)
class RunOutput:
    findings: Findings  # a Result once the run has ended
    chemicals: tuple[str, ...]
    modelled: frozenset[str]
    areas: dict[int, int]  # pixels called, by chemical; the largest first
    score: Score | None
    backdrop: np.ndarray  # every `backdrop_step`th pixel; NaN where there is no valid one
    backdrop_step: int
    headline: str = ""
    gases: tuple[str, ...] = ()  # of a finished run, in the order that they choose colours

    @classmethod
    def of(
        cls,
        findings: Findings,
        chemicals: tuple[str, ...],
        modelled: frozenset[str],
        score: Score | None,
        backdrop: np.ndarray,
    ) -> "RunOutput":
        step = math.ceil(math.sqrt(backdrop.size / _BACKDROP_PIXELS))
        areas = summary.gas_areas(findings)
        return cls(findings, chemicals, modelled, areas, score, backdrop[::step, ::step], step)

    @classmethod
    def final(cls, result: Result) -> "RunOutput":
        modelled = frozenset(summary.modelled_names(result))
        output = cls.of(result, result.chemicals, modelled, result.score, result.backdrop)
        return replace(output, headline=summary.headline(result), gases=tuple(gases_of(result)))

    @property
    def result(self) -> Result | None:
        return self.findings if isinstance(self.findings, Result) else None

    @property
    def shape(self) -> tuple[int, int]:
        return self.findings.present.shape[:2]

    @property
    def has_alarms(self) -> bool:
        plume_id = self.findings.plume_id
        return bool(self.areas) or (plume_id is not None and bool(plume_id.any()))

    def label(self, index: int) -> str:
        return summary.gas_label(self.chemicals[index], self.modelled)

    def describe_pixel(self, pixel: tuple[int, int], most: int = 2) -> list[str]:
        """The gases called there, each with its amount or else its probability, and any doubt."""
        findings, texts = self.findings, []
        for index in np.flatnonzero(findings.present.at(*pixel))[:most]:
            texts.append(self.label(index))
            if findings.column_density:
                texts[-1] += f" {number(findings.column_density.at(*pixel)[index], 2)} ppm·m"
            elif findings.inclusion:
                texts[-1] += f" {percent(findings.inclusion.at(*pixel)[index])}"
        here = 0 if findings.plume_id is None else findings.plume_id[pixel]
        return texts + [
            summary.verdict_text(plume)
            for plume in findings.plumes
            if plume.id == here and summary.verdict_of(plume) != "named"
        ]

    def mixture_label(self, chemicals: Sequence[str]) -> str:
        return short_label(chemicals, self.modelled)


def short_label(chemicals: Sequence[str], modelled: Collection[str]) -> str:
    """A mixture's name that says "modelled" once if it is true of every gas."""
    if len(chemicals) > 1 and all(name in modelled for name in chemicals):
        return f"{summary.mixture_label(chemicals)} (modelled)"
    return summary.mixture_label(chemicals, modelled)


def starred_label(chemicals: Sequence[str], modelled: Collection[str]) -> str:
    """A short name, with modelled gases starred. The view must explain the star."""
    starred = (summary.gas_label(name) + "*" * (name in modelled) for name in chemicals)
    return " + ".join(starred) or "no gas"
