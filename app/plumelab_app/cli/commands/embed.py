"""plumelab embed: add simulated plumes to a cube."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from plumelab_app.cli import inputs


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("cube", metavar="CUBE")
    inputs.add_library_options(parser)
    parser.add_argument(
        "--plumes", type=Path, required=True, metavar="PLUMES.toml", help="a plume file or recipe"
    )
    inputs.add_output_options(parser, "the new cube: .hdr (ENVI), .tif or .h5")
    parser.add_argument("--truth", metavar="TRUTH.h5", help="default: OUT's stem + .truth.h5")
    parser.add_argument("--recipe", metavar="FILE", help="default: OUT's stem + .recipe.toml")
    physics = parser.add_argument_group("physics (a recipe's own values are the defaults)")
    physics.add_argument(
        "--atmosphere",
        metavar="scene|stock|none|FILE",
        help="estimate it (default), use the stock curve for side views, or read transmittances",
    )
    physics.add_argument(
        "--air-temperature", type=float, metavar="KELVIN", help="default: from the scene"
    )
    physics.add_argument("--seed", type=int, metavar="N", help="for the noise under the plumes")
    inputs.add_bad_bands_option(parser)
    inputs.add_cube_options(parser)


def run(arguments: Namespace) -> None:
    from plumelab.background.atmosphere import resolve_atmosphere
    from plumelab.core.errors import PlumelabError
    from plumelab.simulate.embedding import plume_layers
    from plumelab.simulate.export import export_embedded
    from plumelab.simulate.plume_file import read_recipe
    from plumelab.simulate.visibility import assess
    from plumelab_app.cli.progress import progress_bar

    recipe = read_recipe(arguments.plumes)
    cube = inputs.cube_from(arguments, arguments.cube)
    library = inputs.library_from(arguments)
    source, kelvin, seed = (
        getattr(recipe.embedding if getattr(arguments, name) is None else arguments, name)
        for name in ("atmosphere", "air_temperature", "seed")
    )
    air = resolve_atmosphere(cube, source, kelvin)
    try:
        plumes, _ = plume_layers(cube, library, recipe.plumes, air)
    except PlumelabError as error:
        raise PlumelabError(f"{arguments.plumes}: {error}") from error
    with progress_bar() as monitor:
        exported = export_embedded(
            arguments.out,
            cube,
            library,
            plumes,
            atmosphere=source,
            air_temperature=kelvin,
            seed=seed,
            truth_path=arguments.truth,
            recipe_path=arguments.recipe,
            overwrite=arguments.overwrite,
            inputs=[arguments.plumes],
            monitor=monitor,
        )
    print(f"Air at {air.air_temperature:.1f} K. Atmosphere: {air.source}.")
    for number, plume in enumerate(plumes, 1):
        gases = (
            f"{amount:g} ppm·m {library[gas].label}" for gas, amount in plume.chemicals.items()
        )
        hot = (
            f", {plume.source_temperature:.1f} K at its source" if plume.source_temperature else ""
        )
        print(f"Plume {number}: {' + '.join(gases)} at {plume.temperature:.1f} K{hot}")
        print(f"  {assess(cube, library, plume, air).describe()}")
    if cube.synthetic:
        print(f"{cube.name} was already synthetic: the truth lists only the plumes added now.")
    print("Wrote {}, {} and {}".format(*exported), file=sys.stderr)
