"""plumelab identify"""

from argparse import ArgumentParser
from pathlib import Path

from plumelab.methods.table import IDENTIFIERS, METHODS
from plumelab_app.cli.analysis import add_analysis_options, analyse
from plumelab_app.cli.settings import add_settings

run = analyse


def configure(parser: ArgumentParser) -> None:
    add_analysis_options(parser)
    add_settings(parser, IDENTIFIERS)
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--first-pass",
        choices=METHODS,
        metavar="NAME",
        help="run this method first, then --method on the region that it finds",
    )
    start.add_argument(
        "--resume",
        type=Path,
        metavar="RESULT.h5",
        help="carry on a sampler's run; raise --min-sweeps to extend it",
    )
