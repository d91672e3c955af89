"""plumelab track: follow plumes through the frames of one view."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from plumelab.core.errors import Stopped
from plumelab.methods.table import METHODS
from plumelab_app.cli import inputs
from plumelab_app.cli.settings import add_settings, settings_from


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("cubes", nargs="+", metavar="CUBE", help="the frames, in order of time")
    inputs.add_library_options(parser)
    inputs.add_output_options(parser, "the folder for frame-000.h5 and so on, and tracks.csv")
    parser.add_argument(
        "--interval",
        type=float,
        metavar="SECONDS",
        help="between frames; with the pixel size, it gives speeds and rates without --wind",
    )
    parser.add_argument("--report", type=Path, metavar="REPORT.pdf|.html", help="write a report")
    parser.add_argument("--animation", type=Path, metavar="FILE.gif", help="write an animation")
    add_settings(parser, {"auto": METHODS["auto"]}, choose_method=False)
    inputs.add_cube_options(parser)


def run(arguments: Namespace) -> None:
    from msgspec.structs import asdict

    from plumelab.core.wording import printable
    from plumelab.sequences.exports import check_export, export_tracking
    from plumelab.sequences.summary import tracking_summary
    from plumelab.sequences.tracker import track
    from plumelab_app.cli.progress import progress_bar

    settings, library = settings_from(arguments), inputs.library_from(arguments)
    asked = {(".pdf", ".html"): arguments.report, (".gif",): arguments.animation}
    exports = {suffixes: path for suffixes, path in asked.items() if path}
    with progress_bar() as monitor:
        for suffixes, path in exports.items():
            later = path.parent == arguments.out and not arguments.out.exists()
            check_export(path, suffixes, overwrite=arguments.overwrite, folder_to_come=later)
        tracking = track(
            arguments.cubes,
            library,
            arguments.out,
            settings,
            interval=arguments.interval,
            overwrite=arguments.overwrite,
            monitor=monitor,
            **asdict(inputs.options_from(arguments)),
        )
    print(*map(printable, tracking_summary(tracking).splitlines()), sep="\n")
    print(f"Wrote {arguments.out}", file=sys.stderr)
    if tracking.done < len(tracking.frames):
        raise Stopped("Stopped. The frames that were done are kept.")
    for path in exports.values():
        with progress_bar() as monitor:
            export_tracking(tracking, path, overwrite=arguments.overwrite, monitor=monitor)
        print(f"Wrote {path}", file=sys.stderr)
