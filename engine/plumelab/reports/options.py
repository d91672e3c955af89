"""What the author of a report chooses."""

from collections.abc import Collection
from dataclasses import dataclass

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import listed

SECTIONS = {
    "plumes": "A page for each plume",
    "maps": "Maps of each gas",
    "not-gas": "Candidates that are not gas",
    "truth": "Scores against the truth",
    "diagnostics": "Appendix: sampler diagnostics",
    "thesis": "Appendix: the thesis's tables",
    "provenance": "Provenance and replay command",
}
"""Those that may be left out. Findings, doubts, limits and the analyst's changes never are."""
APPENDIX = ("diagnostics", "thesis")


@dataclass(frozen=True)
class ReportOptions:
    site: str = ""
    date: str = ""  # of the survey, as it is to be printed
    author: str = ""
    comments: str = ""
    sections: Collection[str] = tuple(SECTIONS)
    full_paths: bool = False  # folders often hold a user's name
    cautions: tuple[str, ...] = ()  # besides the results' own

    def __post_init__(self) -> None:
        if unknown := [name for name in self.sections if name not in SECTIONS]:
            raise PlumelabError(
                f"A report has no {listed(unknown, 'or')}. It has {listed(SECTIONS)}."
            )

    def title(self, kind: str) -> str:
        return f"{kind}: {self.site}" if self.site.strip() else kind

    def byline(self, *facts: str) -> str:
        parts = self.date and f"Surveyed {self.date}", self.author and f"Prepared by {self.author}"
        return "  ·  ".join(filter(None, (*parts, *facts)))
