"""One report on a whole batch: every source with its amounts, then each cube's map and limits."""

from collections.abc import Sequence
from pathlib import Path

from plumelab.campaigns.batch_summary import BatchRow
from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.wording import counted
from plumelab.reports import site_pages, summary
from plumelab.reports.colours import GasColours, gases_of, using
from plumelab.reports.document import (
    Bullets,
    Caution,
    Document,
    Text,
    check_report_path,
    write_document,
)
from plumelab.reports.folders import distinct_names, without_any_folder
from plumelab.reports.options import ReportOptions
from plumelab.results.result_file import load_result

REPORT_NAME = "summary.pdf"
_TITLE = "Batch report"
_MOST_MAPS = 24  # each is held in memory until it is drawn


def write_batch_report(
    rows: Sequence[BatchRow],
    path: StrPath,
    *,
    options: ReportOptions | None = None,
    overwrite: bool = False,
    monitor: Monitor = SILENT,
) -> Path:
    """Of `run_batch`'s rows, as PDF or HTML. An earlier batch's PDF is replaced without asking."""
    options, inputs = options or ReportOptions(), [row.cube for row in rows]
    overwrite = overwrite or _is_ours(Path(path))
    check_report_path(path, overwrite=overwrite, inputs=inputs)
    details, colours = Document(""), GasColours()
    sources, headlines, unknown, cautions, maps = [], [], [], dict[str, None](), 0
    for done, (name, row) in enumerate(zip(distinct_names(inputs), rows, strict=True)):
        monitor.step("Reading results", done / len(rows))
        try:
            if row.result is None:
                raise PlumelabError(row.plain_error or "The batch was stopped first.")
            result = load_result(row.result)
        except PlumelabError as error:
            unknown.append(f"Nothing is known of {name}. {without_any_folder(str(error))}")
            continue
        cautions |= dict.fromkeys(summary.cautions(result))
        headlines.append(f"{name}: {summary.headline(result)}")
        sources.append((name, site_pages.source_rows(result), site_pages.rate_notes(result)))
        mapped = maps < _MOST_MAPS and bool(result.alarms().any())
        maps, colours = maps + mapped, GasColours(gases_of(result), colours.chosen)
        notes = [*site_pages.plume_lines(result), *site_pages.run_notes(result)]
        end: site_pages.Blocks = (
            [Text("Notes", strong=True), Bullets(notes, compact=True)] if notes else []
        )
        with using(colours):
            page = site_pages.first_page(result, with_map=mapped, end=end)
        own = map(Caution, summary.cautions(result))
        details.section(name, *own, *page, new_page=mapped or not details.blocks)

    about = f"{len(headlines):,} of {counted(len(rows), 'cube')} analysed"
    document = Document(options.title(_TITLE), options.byline(about))
    document.add(*map(Caution, [*unknown, *cautions]), *site_pages.paragraphs(options.comments))
    document.add(
        Bullets(headlines) if headlines else None, site_pages.sources_of(sources, grouped=True)
    )
    document.add(*details.blocks)
    return write_document(document, path, overwrite=overwrite, inputs=inputs, monitor=monitor)


def _is_ours(path: Path) -> bool:
    """By the title in its metadata."""
    try:
        return path.is_file() and f'">{_TITLE}'.encode() in path.read_bytes()
    except OSError:
        return False
