"""plumelab export: a result's figures, tables, maps and plume outlines."""

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from plumelab.core.errors import PlumelabError
from plumelab_app.cli.inputs import add_output_options

if TYPE_CHECKING:
    from plumelab.core.monitor import Monitor
    from plumelab.results.result import Result


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", metavar="RESULT.h5", help="several are compared")
    what = parser.add_argument_group("what to export").add_mutually_exclusive_group(required=True)
    what.add_argument("--list", action="store_true", help="print the names that apply")
    what.add_argument("--figure", metavar="NAME", help="as .png, .svg or .pdf; a plot's as .csv")
    what.add_argument("--table", metavar="NAME", help="as .csv")
    what.add_argument("--map", metavar="NAME", help="as .tif (GeoTIFF) or .hdr (ENVI)")
    what.add_argument(
        "--plumes", action="store_true", help="outlines and sources: .geojson, .gpkg or .kml"
    )
    what.add_argument("--recipe", action="store_true", help="the simulated plumes, as .toml")
    what.add_argument("--replay", action="store_true", help="print the command that repeats it")
    what.add_argument("--all", action="store_true", help="everything, into the folder --out")
    add_output_options(parser, "the file to write; its suffix is the format", required=False)
    look = parser.add_argument_group("figures")
    look.add_argument("--width", type=float, metavar="MM", help="170 unless given")
    look.add_argument("--height", type=float, metavar="MM", help="as the panels need, unless given")
    look.add_argument("--font-size", type=float, metavar="POINTS", help="7.5 unless given")
    look.add_argument("--letters", action="store_true", help="letter the panels (a), (b), …")
    formats = parser.add_argument_group("formats for --all")
    formats.add_argument("--figure-format", choices=("png", "svg", "pdf"), default="png")
    formats.add_argument("--map-format", choices=("tif", "hdr"), default="tif")


def run(arguments: Namespace) -> None:
    from plumelab.reports.replay import replay_command
    from plumelab.results.result_file import load_result
    from plumelab_app.cli.progress import progress_bar

    prints = arguments.list or arguments.replay
    if prints == bool(arguments.out):
        raise PlumelabError(
            "This prints, so takes no --out." if prints else "Say where, with --out."
        )
    results = [load_result(path) for path in arguments.results]
    if arguments.list:
        _list(results)
    elif arguments.replay:
        print(*map(replay_command, results, arguments.results), sep="\n")
    else:
        with progress_bar() as monitor:
            _write(results, arguments, monitor)
        print(f"Wrote {arguments.out}", file=sys.stderr)


def _list(results: "list[Result]") -> None:
    from plumelab.reports.catalogue import available
    from plumelab_app.common.exports import KINDS, catalogue

    for kind in KINDS:
        entries = catalogue(kind)
        for name in available(entries, results):
            print(f"{f'--{kind} {name}':28}{entries[name].title}")


def _write(results: "list[Result]", arguments: Namespace, monitor: "Monitor") -> None:
    from plumelab.formats.cubes import position_caveat
    from plumelab.reports.catalogue import input_files
    from plumelab.reports.exports import export_all, export_plumes, export_recipe
    from plumelab.reports.plots import FigureStyle
    from plumelab_app.common.exports import KINDS, only_result, unplaced_note, write_entry

    out, inputs = arguments.out, [*arguments.results, *input_files(results)]
    safety = {"overwrite": arguments.overwrite, "inputs": inputs}
    look = {name: getattr(arguments, name) for name in ("width", "height", "font_size")}
    if look := {name: value for name, value in look.items() if value is not None} | (
        {"letters": True} if arguments.letters else {}
    ):
        if not (arguments.all or arguments.figure):
            raise PlumelabError("--width, --height, --font-size and --letters are for figures.")
        safety["style"] = FigureStyle(**look)
    if arguments.all:
        formats = {"figure_format": arguments.figure_format, "map_format": arguments.map_format}
        export_all(results, out, monitor=monitor, **formats, **safety)
    elif arguments.plumes:
        export_plumes(only_result(results), out, monitor=monitor, **safety)
        if note := unplaced_note(results[0], out):
            print(note, file=sys.stderr)
    elif arguments.recipe:
        export_recipe(only_result(results), out, **safety)
    else:
        kind = next(kind for kind in KINDS if getattr(arguments, kind) is not None)
        write_entry(kind, getattr(arguments, kind), results, out, monitor=monitor, **safety)
        if kind == "map" and (note := position_caveat(out, results[0].provenance.georeference)):
            print(note, file=sys.stderr)
