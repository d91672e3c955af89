"""plumelab detect"""

from argparse import ArgumentParser

from plumelab.methods.table import DETECTORS
from plumelab_app.cli.analysis import add_analysis_options, analyse
from plumelab_app.cli.settings import add_settings, describe

run = analyse


def configure(parser: ArgumentParser) -> None:
    add_analysis_options(parser, needs_library=False)
    parser.add_argument(
        "--detector",
        dest="method",
        required=True,
        choices=DETECTORS,
        metavar="NAME",
        help=describe(DETECTORS),
    )
    add_settings(parser, DETECTORS, choose_method=False)
