"""`plumelab convert`: any cube, with ascending wavelengths in µm and radiance in W/m²/sr/µm."""

import sys
from argparse import ArgumentParser, Namespace

from plumelab.formats.cubes import position_caveat, write_cube
from plumelab_app.cli import inputs
from plumelab_app.cli.progress import progress_bar


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("cube", metavar="CUBE")
    parser.add_argument("out", metavar="OUT", help="ending in .h5 (HDF5), .hdr (ENVI) or .tif")
    inputs.add_overwrite_option(parser)
    inputs.add_cube_options(parser)


def run(arguments: Namespace) -> None:
    cube = inputs.cube_from(arguments, arguments.cube)
    for note in filter(None, (*cube.notes, position_caveat(arguments.out, cube.georeference))):
        print(note, file=sys.stderr)
    with progress_bar() as monitor:
        written = write_cube(arguments.out, cube, overwrite=arguments.overwrite, monitor=monitor)
    rows, cols, bands = cube.shape
    print(f"Wrote {' and '.join(map(str, written))}: {rows} × {cols} pixels, {bands} bands.")
