"""A result's tables and figures by name, and its own display."""

from base64 import b64encode
from dataclasses import replace
from html import escape
from typing import TYPE_CHECKING

from plumelab.reports import summary
from plumelab.reports.catalogue import make
from plumelab.reports.figures import FIGURES
from plumelab.reports.tables import TABLES, Table
from plumelab.reports.tables.findings import plume_rows
from plumelab.results.result import Result

if TYPE_CHECKING:
    import matplotlib.figure


def result_table(result: Result, name: str = "plumes") -> Table:
    """One of the tables that `plumelab export` writes."""
    # Only a method that looks for plumes may show none: from another it would read as an all-clear.
    if name == "plumes" and not result.plumes and result.column_density is not None:
        return replace(plume_rows(result), note=summary.headline(result))
    return make(TABLES, name, [result])


def result_figure(result: Result, name: str = "findings") -> "matplotlib.figure.Figure":
    """One of the figures that `plumelab export` writes."""
    from plumelab.reports.drawing.page import drawn

    return drawn(make(FIGURES, name, [result]))


def result_line(result: Result) -> str:
    found = summary.shortened(summary.findings(result), 3)
    cautions = [f"Caution: {caution}" for caution in summary.cautions(result)]
    title = f"Result of {summary.method_title(result)} on {result.provenance.cube_name}"
    return "\n  ".join([f"<{title}: {summary.headline(result)}", *found, *cautions]) + ">"


def result_html(result: Result) -> str:
    from plumelab.reports.drawing.page import screen_png

    picture = b64encode(screen_png(result_figure(result))).decode()
    return (
        f'<pre style="white-space: pre-wrap">{escape(summary.result_summary(result))}</pre>'
        + (result_table(result)._repr_html_() if result.plumes else "")
        + f'<img alt="Map of the findings" src="data:image/png;base64,{picture}">'
    )
