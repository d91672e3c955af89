"""plumelab example: write an example scene to a folder."""

import shlex
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path

from plumelab.simulate.examples import EXAMPLES
from plumelab_app.cli.inputs import add_overwrite_option


def configure(parser: ArgumentParser) -> None:
    parser.formatter_class = RawDescriptionHelpFormatter
    parser.epilog = "examples:\n" + "\n".join(
        f"  {name:11}{recipe.summary}" for name, recipe in EXAMPLES.items()
    )
    parser.add_argument("name", choices=EXAMPLES, metavar="NAME", help="one of those below")
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="made if it does not exist")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="another landscape")
    add_overwrite_option(parser)


def run(arguments: Namespace) -> None:
    from plumelab.simulate.export import export_example
    from plumelab_app.cli.progress import progress_bar

    recipe, folder = EXAMPLES[arguments.name], arguments.folder
    with progress_bar() as monitor:
        written = export_example(
            arguments.name, folder, arguments.seed, overwrite=arguments.overwrite, monitor=monitor
        )
    chemicals = [word for name in recipe.candidates for word in ("--chemical", name)]
    command = ["plumelab", "identify", written.cube, "--library", "starter", *chemicals]
    command += ["--truth", written.truth, "--out", folder / "result.h5"]
    print(
        f"{recipe.summary}.\n"
        f"The scene is synthetic and its signatures are modelled. In {folder}:\n"
        "  cube.hdr     with the plumes\n"
        "  clean.hdr    without them, for `plumelab embed` and `plumelab sweep`\n"
        "  truth.h5     where each gas is\n"
        "  plumes.toml  the recipe\n"
        f"Try:\n  {shlex.join(map(str, command))}"
    )
