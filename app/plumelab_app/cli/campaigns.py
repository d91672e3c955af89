"""The options that `batch` and `sweep` share."""

from argparse import ArgumentParser


def add_place_options(parser: ArgumentParser) -> None:
    place = parser.add_argument_group("where it runs").add_mutually_exclusive_group()
    place.add_argument(
        "--processes",
        type=int,
        metavar="N",
        help="local worker processes; 0 uses this one (default: one per core, at most 8)",
    )
    place.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="an existing Dask cluster, whose workers have Plumelab and see the same files",
    )
