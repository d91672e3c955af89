"""plumelab report: results as a PDF or one HTML file."""

import sys
from argparse import ArgumentParser, Namespace

from plumelab.reports.options import APPENDIX, SECTIONS
from plumelab_app.cli.inputs import add_output_options
from plumelab_app.cli.report_options import add_byline_options, report_options


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="+", metavar="RESULT.h5", help="results, which are compared, and sweeps"
    )
    add_output_options(parser, "the report: .pdf or .html")
    group = add_byline_options(parser)
    group.add_argument(
        "--without",
        action="append",
        default=[],
        choices=[*SECTIONS, "appendix"],
        metavar="SECTION",
        help=f"leave out {', '.join(SECTIONS)} or appendix; may repeat",
    )
    group.add_argument("--full-paths", action="store_true", help="give the inputs' folders")


def run(arguments: Namespace) -> None:
    from plumelab.campaigns.sweep_file import is_sweep, load_sweep
    from plumelab.reports.document import check_report_path
    from plumelab.reports.gas_report import write_report
    from plumelab.results.result_file import load_result
    from plumelab_app.cli.progress import progress_bar

    check_report_path(arguments.out, overwrite=arguments.overwrite, inputs=arguments.results)
    unwanted = {*arguments.without, *APPENDIX * ("appendix" in arguments.without)}
    sections = [name for name in SECTIONS if name not in unwanted]
    with progress_bar() as monitor:
        monitor.step("Reading results")
        sweep_files = [path for path in arguments.results if is_sweep(path)]
        result_files = [path for path in arguments.results if path not in sweep_files]
        write_report(
            [load_result(path) for path in result_files],
            arguments.out,
            options=report_options(arguments, sections=sections, full_paths=arguments.full_paths),
            sweeps=[load_sweep(path) for path in sweep_files],
            result_files=result_files,
            overwrite=arguments.overwrite,
            monitor=monitor,
        )
    print(f"Wrote {arguments.out}", file=sys.stderr)
