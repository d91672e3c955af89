"""plumelab sweep: detection limits, measured by embedding."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from plumelab.core.errors import PlumelabError, Stopped
from plumelab.methods.table import METHODS
from plumelab.model.plume import Plume, Profile, Shape
from plumelab_app.cli import inputs
from plumelab_app.cli.campaigns import add_place_options
from plumelab_app.cli.settings import add_settings, settings_from

if TYPE_CHECKING:
    from plumelab.campaigns.sweep_plan import SweepPlan
    from plumelab.model.library import Library


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("cube", metavar="CUBE", help="a cube without plumes")
    inputs.add_library_options(parser)
    inputs.add_output_options(parser, "the sweep file (HDF5), which `plumelab report` accepts")
    parser.add_argument("--report", type=Path, metavar="FILE", help="also write .pdf or .html")
    parser.add_argument("--figure", type=Path, metavar="FILE", help="also write .png, .svg or .pdf")
    parser.add_argument("--table", type=Path, metavar="FILE.csv", help="also write the rates")

    grid = parser.add_argument_group("what is tried")
    grid.add_argument("--gas", metavar="NAME", help="to embed; needed if there are several")
    grid.add_argument(
        "--method",
        dest="methods",
        action="append",
        choices=METHODS,
        metavar="NAME",
        help=f"may repeat (default: auto). One of: {', '.join(METHODS)}",
    )
    several = {"nargs": "+", "action": "extend", "type": float}
    for option, metavar, text in (
        ("--amounts", "PPM_M", "at the densest point (default: around the predicted limit)"),
        ("--contrasts", "KELVIN", "plume minus ground (default: -5)"),
    ):
        grid.add_argument(option, metavar=metavar, help=text, **several)  # type: ignore[arg-type]
    places = grid.add_mutually_exclusive_group()
    places.add_argument("--positions", type=int, metavar="N", help="at random (default: 10)")
    places.add_argument(
        "--at", nargs=2, action="append", type=float, metavar=("ROW", "COL"), help="may repeat"
    )

    plume = parser.add_argument_group("the plume")
    plume.add_argument("--shape", choices=get_args(Shape), help="default: ellipse")
    plume.add_argument(
        "--size", nargs=2, type=float, metavar=("ROWS", "COLS"), help="default: 15 21"
    )
    plume.add_argument("--angle", type=float, metavar="DEGREES", help="anticlockwise")
    plume.add_argument(
        "--vertex",
        dest="vertices",
        nargs=2,
        action="append",
        type=float,
        metavar=("ROW", "COL"),
        help="a corner of a polygon; repeat it for each",
    )
    plume.add_argument("--profile", choices=get_args(Profile), help="default: uniform")
    plume.add_argument("--plume-seed", type=int, metavar="N", help="of a turbulent profile")
    plume.add_argument("--blur", type=float, metavar="PIXELS", help="by the optics (default: 0)")

    judging = parser.add_argument_group("what counts")
    judging.add_argument(
        "--coverage",
        type=float,
        metavar="SHARE",
        help="of a plume's core, to find it (default: 0.5)",
    )
    judging.add_argument(
        "--target-rate", type=float, metavar="SHARE", help="that defines the limit (default: 0.9)"
    )
    judging.add_argument(
        "--context-pixels",
        type=int,
        metavar="N",
        help="of a long cube, analysed around each plume (default: 150000)",
    )
    add_place_options(parser)
    add_settings(parser, METHODS, choose_method=False)
    inputs.add_bad_bands_option(parser)
    inputs.add_cube_options(parser)


def run(arguments: Namespace) -> None:
    from plumelab.campaigns import sweep_report
    from plumelab.campaigns.sweep import run_sweep
    from plumelab.campaigns.sweep_file import save_sweep
    from plumelab.reports.figures import save_figure
    from plumelab.reports.gas_report import write_report
    from plumelab.reports.tables import write_csv
    from plumelab_app.cli.progress import progress_bar

    settings, library = settings_from(arguments), inputs.library_from(arguments)
    cube = inputs.cube_from(arguments, arguments.cube)
    plan = _plan(arguments, library)
    _check_outputs(arguments, [*cube.files, *library.files, Path(settings.atmosphere)])
    with progress_bar() as monitor:
        sweep = run_sweep(
            cube,
            library,
            plan,
            settings,
            processes=arguments.processes,
            scheduler=arguments.scheduler,
            monitor=monitor,
        )
    save_sweep(sweep, arguments.out, overwrite=arguments.overwrite)
    if arguments.table:
        write_csv(sweep_report.rate_table(sweep), arguments.table, overwrite=arguments.overwrite)
    if arguments.figure:
        save_figure(sweep_report.figure(sweep), arguments.figure, overwrite=arguments.overwrite)
    if arguments.report:
        write_report([], arguments.report, sweeps=[sweep], overwrite=arguments.overwrite)
    # After the files, which a reader that closes the pipe early must not cost.
    cautions = [f"Caution: {caution}" for caution in sweep.cautions()]
    print(*cautions, *sweep.notes, sep="\n")
    print(f"At a rate of {100 * plan.target_rate:g}%:", *sweep.headlines(), sep="\n  ")
    print(f"Wrote {', '.join(map(str, _outputs(arguments)))}", file=sys.stderr)
    if not sweep.complete:
        raise Stopped("Stopped; the trials that had finished were kept.")


def _plan(arguments: Namespace, library: "Library") -> "SweepPlan":
    from msgspec.structs import replace

    from plumelab.campaigns.sweep_plan import SweepPlan

    def given(fields: tuple[str, ...]) -> dict:
        values = {name: getattr(arguments, name, None) for name in fields}
        return {name: value for name, value in values.items() if value is not None}

    if not arguments.gas and len(library) != 1:
        raise PlumelabError(f"Name the gas to embed with --gas: the library has {len(library)}.")
    arguments.gas = arguments.gas or library.names[0]
    arguments.positions = arguments.at or arguments.positions
    if arguments.vertices and arguments.shape not in (None, "polygon"):
        raise PlumelabError(f"--vertex describes a polygon, and --shape is {arguments.shape}.")
    arguments.shape = "polygon" if arguments.vertices else arguments.shape
    plan = SweepPlan(**given(SweepPlan.__struct_fields__))
    # --seed is the setting, not the plume's field of the same name.
    fields = given(Plume.__struct_fields__) | {"seed": arguments.plume_seed or 0}
    return replace(plan, plume=replace(plan.plume, **fields)).checked()


def _outputs(arguments: Namespace) -> list[Path]:
    return list(filter(None, (arguments.out, arguments.table, arguments.figure, arguments.report)))


def _check_outputs(arguments: Namespace, sources: list[Path]) -> None:
    """All of them before the sweep, which may take hours."""
    from plumelab.core.files import check_outputs
    from plumelab.reports.document import check_report_path
    from plumelab.reports.figures.saving import FIGURE_FORMATS

    check_outputs(_outputs(arguments), overwrite=arguments.overwrite, inputs=sources)
    if arguments.report:
        check_report_path(arguments.report, overwrite=True)
    if arguments.figure and arguments.figure.suffix.lower()[1:] not in FIGURE_FORMATS:
        raise PlumelabError(f"Cannot write {arguments.figure}: a figure is .png, .svg or .pdf.")
