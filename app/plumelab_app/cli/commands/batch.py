"""plumelab batch: one analysis over many cubes."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter

from plumelab.core.errors import Stopped
from plumelab.methods.table import METHODS
from plumelab_app.cli import inputs
from plumelab_app.cli.campaigns import add_place_options
from plumelab_app.cli.report_options import add_byline_options, report_options
from plumelab_app.cli.settings import add_settings, settings_from


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("cubes", nargs="+", metavar="CUBE")
    inputs.add_library_options(parser)
    inputs.add_output_options(parser, "the folder for the results, summary.csv and summary.pdf")
    add_place_options(parser)
    add_settings(parser, METHODS)
    inputs.add_cube_options(parser)
    add_byline_options(parser).add_argument("--no-report", action="store_true", help="write no PDF")
    parser.epilog = (
        "Run it again to carry on: a result made from the same cube, signatures and settings is "
        "kept. Any other is replaced only with --overwrite."
    )


def run(arguments: Namespace) -> int:
    from plumelab.campaigns.batch import run_batch
    from plumelab.campaigns.batch_summary import SUMMARY_NAME
    from plumelab.core.wording import listed, printable
    from plumelab.reports.summary import OUTSIDE_LIBRARY, shortened
    from plumelab_app.cli.progress import progress_bar

    settings, library = settings_from(arguments), inputs.library_from(arguments)
    with progress_bar() as monitor:
        rows = run_batch(
            arguments.cubes,
            library,
            arguments.out,
            settings,
            options=inputs.options_from(arguments),
            overwrite=arguments.overwrite,
            processes=arguments.processes,
            scheduler=arguments.scheduler,
            monitor=monitor,
        )
    outcomes = [(row.result.name, row.outcome) for row in rows if row.result and row.outcome]
    for caution in dict.fromkeys(text for _, found in outcomes for text in found.cautions):
        print(f"Caution: {caution}")
    for name, found in outcomes:
        gases = f" Gases: {listed(found.gases)}." if found.gases else ""
        print(printable(f"{name}: {found.headline}{gases}"))
        for line in shortened(found.verdicts, 3):
            print(printable(f"  {line}"))
    if outcomes:
        print(f"{SUMMARY_NAME} gives each gas's limit, or why it has none. {OUTSIDE_LIBRARY}")
    for row in rows:
        if row.error:
            print(printable(f"plumelab: {row.cube} failed. {row.error}"), file=sys.stderr)
    statuses = Counter(row.status for row in rows)
    tally = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    print(f"{tally}. Wrote {arguments.out / SUMMARY_NAME}", file=sys.stderr)
    if statuses["not run"]:
        raise Stopped("Stopped. The same command carries on.")
    if not arguments.no_report:
        from plumelab.campaigns.batch_report import REPORT_NAME, write_batch_report

        with progress_bar() as monitor:
            path = write_batch_report(
                rows,
                arguments.out / REPORT_NAME,
                options=report_options(arguments),
                overwrite=arguments.overwrite,
                monitor=monitor,
            )
        print(f"Wrote {path}", file=sys.stderr)
    return int(bool(statuses["failed"]))
