"""The options that commands share for their cubes, libraries and outputs."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from plumelab.core.errors import PlumelabError
from plumelab_app.common.band_lists import bands_in, parse_spans

if TYPE_CHECKING:
    from plumelab.core.files import StrPath
    from plumelab.model.cube import Cube, OpenOptions
    from plumelab.model.library import Library


def add_bad_bands_option(parser: ArgumentParser) -> None:
    def spans(text: str) -> list[range]:
        try:
            return [] if text == "none" else parse_spans(text)
        except PlumelabError as error:
            raise ArgumentTypeError(str(error)) from None

    parser.add_argument(
        "--bad-bands",
        type=spans,
        metavar="LIST",
        help="bands to leave out in place of the file's list, from 1: such as 1,7-9, or none",
    )


def add_cube_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the cube (needed only where the file does not say)")
    group.add_argument("--array", metavar="NAME", help="the dataset or variable with the spectra")
    group.add_argument(
        "--band-axis", type=int, metavar="0|1|2", help="which axis of that array is the bands"
    )
    group.add_argument(
        "--wavelengths",
        metavar="FIRST:LAST|FILE",
        help="evenly spaced band centres, or a text file of centres and, optionally, widths",
    )
    group.add_argument("--wavelength-unit", metavar="um|nm|cm-1", help="the unit of the centres")
    group.add_argument(
        "--radiance-unit",
        metavar="UNIT",
        help="such as W/m2/sr/um, microflick, W/m2/sr/cm-1, K, or none for other kinds of cube",
    )
    group.add_argument(
        "--line-shape",
        choices=("gaussian", "sinc"),
        help="each band's response: sinc for an interferometer (default: the file's, or gaussian)",
    )


def options_from(arguments: Namespace) -> "OpenOptions":
    from plumelab.model.cube import OpenOptions

    return OpenOptions(**{name: getattr(arguments, name) for name in OpenOptions.__struct_fields__})


def cube_from(arguments: Namespace, path: "StrPath") -> "Cube":
    """With `--bad-bands` applied, for the commands that take it."""
    from dataclasses import replace

    from plumelab.formats.cubes import open_cube

    cube = open_cube(path, options_from(arguments))
    if (spans := getattr(arguments, "bad_bands", None)) is None:
        return cube
    return replace(cube, bad_bands=bands_in(spans, len(cube.bands)))


def add_library_options(parser: ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "--library",
        action="append",
        required=required,
        metavar="PATH",
        help="a signature file or folder, or 'starter' for the modelled examples; may repeat",
    )
    add_chemical_options(parser)


def add_chemical_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--chemical",
        action="append",
        default=[],
        metavar="NAME",
        help="a candidate, by name, formula or CAS number; may repeat (default: all)",
    )
    parser.add_argument(
        "--source",
        action="append",
        default=[],
        metavar="NAME=SOURCE",
        help="which of a chemical's spectra to use, such as acetone=NIST; may repeat",
    )


def library_from(arguments: Namespace) -> "Library":
    """The chosen chemicals and sources. Files that were skipped are listed on standard error."""
    from plumelab.formats.libraries import load_library
    from plumelab.model.library import Library

    library = load_library(*arguments.library) if arguments.library else Library()
    for _, reason in library.skipped:
        print(f"Skipped: {reason}", file=sys.stderr)
    for choice in arguments.source:
        name, equals, source = choice.partition("=")
        if not equals:
            raise PlumelabError(
                f"--source takes NAME=SOURCE, such as acetone=NIST, not {choice!r}."
            )
        library = library.with_source(name.strip(), source.strip())
    return library.select(arguments.chemical) if arguments.chemical else library


def add_output_options(
    parser: ArgumentParser, help: str = "the file to write", *, required: bool = True
) -> None:
    parser.add_argument("--out", type=Path, required=required, metavar="PATH", help=help)
    add_overwrite_option(parser)


def add_overwrite_option(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace existing outputs")
