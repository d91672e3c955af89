"""A document of headings, text, cautions, tables and figures, written as PDF or one-file HTML.

Both templates receive the same plain values, so no text is ever read as markup.
"""

import base64
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import plumelab
from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, atomic_output, check_output
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.wording import printable
from plumelab.reports.plots import Figure
from plumelab.reports.table_layout import laid_out
from plumelab.reports.tables.table import Table
from plumelab_resources import resource


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    new_page: bool = False


@dataclass(frozen=True)
class Text:
    text: str
    strong: bool = False
    small: bool = False


@dataclass(frozen=True)
class Caution:
    """Set apart, so that it cannot be missed."""

    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    compact: bool = False  # small, in two columns


@dataclass(frozen=True)
class FactList:
    """Names with their values, of which the empty ones are left out."""

    items: Sequence[tuple[str, str]]
    compact: bool = False  # small, in three columns


@dataclass(frozen=True)
class Code:
    text: str


Block = Heading | Text | Caution | Bullets | FactList | Code | Table | Figure


@dataclass
class Document:
    title: str
    subtitle: str = ""
    blocks: list[Block] = field(default_factory=list)

    def add(self, *blocks: Block | None) -> None:
        """Append blocks, passing over None, which stands for a part that does not apply."""
        self.blocks += [block for block in blocks if block is not None]

    def section(
        self, title: str, *blocks: Block | None, level: int = 1, new_page: bool = False
    ) -> None:
        """Append a heading and its blocks, unless there are none."""
        if any(block is not None for block in blocks):
            self.add(Heading(title, level, new_page), *blocks)


def check_report_path(
    path: StrPath, *, overwrite: bool = False, inputs: Iterable[StrPath] = ()
) -> Path:
    if Path(path).suffix.lower() not in _WRITERS:
        raise PlumelabError(f"Cannot write {path}: a report's name must end in .pdf or .html.")
    return check_output(path, overwrite=overwrite, inputs=inputs)


def write_document(
    document: Document,
    path: StrPath,
    *,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> Path:
    """The suffix of `path` chooses the format."""
    path = check_report_path(path, overwrite=overwrite, inputs=inputs)
    written = _WRITERS[path.suffix.lower()](_content(document, monitor))
    with atomic_output(path) as partial:
        partial.write_bytes(written)
    return path


def page_images(document: Document, dpi: int = 96, monitor: Monitor = SILENT) -> list[bytes]:
    """Each page of the PDF as a PNG image, for a preview."""
    pages = _typeset(_content(document, monitor), format="png", ppi=dpi)
    return pages if isinstance(pages, list) else [pages]


def _content(document: Document, monitor: Monitor) -> dict[str, Any]:
    blocks = []
    for done, block in enumerate(document.blocks):
        monitor.step("Drawing the report", done / len(document.blocks))
        blocks.append({"kind": type(block).__name__.lower(), **_plain(block)})
    monitor.step("Typesetting the report")
    return {
        "title": printable(document.title),
        "subtitle": printable(document.subtitle),
        "maker": f"Plumelab {plumelab.__version__}",
        "blocks": blocks,
    }


def _plain(block: Block) -> dict[str, Any]:
    match block:
        case Figure():
            from plumelab.reports.drawing.page import svg_parts

            return {"caption": printable(block.caption), "parts": svg_parts(block)}
        case Table():
            return laid_out(block)
        case Bullets():
            return {"entries": [printable(item) for item in block.items], "compact": block.compact}
        case FactList():
            entries = [[printable(name), printable(value)] for name, value in block.items if value]
            return {"entries": entries, "compact": block.compact}
        case Code():
            return {"lines": [printable(line) for line in block.text.split("\n")]}
        case _:
            return vars(block) | {"text": printable(block.text)}


def _typeset(content: dict[str, Any], **options: Any) -> Any:
    import matplotlib
    import typst

    return typst.compile(
        resource("reports", "report.typ"),
        # The window's own font, and matplotlib's for the symbols that it lacks.
        font_paths=[resource("interface"), Path(matplotlib.get_data_path(), "fonts", "ttf")],
        sys_inputs={"content": json.dumps(content, ensure_ascii=False)},
        **options,
    )


def _html(content: dict[str, Any]) -> bytes:
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    template = resource("reports", "report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(content).encode()


_WRITERS: dict[str, Callable[[dict[str, Any]], bytes]] = {
    ".pdf": _typeset,
    ".html": _html,
    ".htm": _html,
}
