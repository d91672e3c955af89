"""Writing an embedded cube, marked synthetic, with its truth and the recipe that remakes it."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from plumelab import __version__
from plumelab.background.atmosphere import portable_atmosphere, resolve_atmosphere
from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, check_outputs, make_folder
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.cubes import cube_paths, write_cube
from plumelab.formats.truth import write_truth
from plumelab.model.cube import Cube
from plumelab.model.library import Library
from plumelab.model.plume import Plume
from plumelab.model.truth import Truth
from plumelab.simulate.embedded_source import embedding_choices
from plumelab.simulate.embedding import embed, without_plumes
from plumelab.simulate.examples import example
from plumelab.simulate.plume_file import EmbeddingRecord, Recipe, write_plumes


class Exported(NamedTuple):
    cube: Path
    truth: Path
    recipe: Path


def embed_recipe(cube: Cube, library: Library, recipe: Recipe) -> tuple[Cube, Truth]:
    """`embed`, with the atmosphere and the seed that the recipe records."""
    how = recipe.embedding
    air = resolve_atmosphere(without_plumes(cube), how.atmosphere, how.air_temperature)
    return embed(cube, library, recipe.plumes, air, how.seed)


def export_embedded(
    path: StrPath,
    cube: Cube,
    library: Library,
    plumes: Iterable[Plume],
    *,
    atmosphere: StrPath = "scene",
    air_temperature: float | None = None,
    seed: int = 0,
    truth_path: StrPath | None = None,
    recipe_path: StrPath | None = None,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> Exported:
    """Embed the plumes and write the cube, in the format that its suffix names, block by block.

    The truth and the recipe go beside it, as <stem>.truth.h5 and <stem>.recipe.toml, unless
    paths are given. Every output is checked before any is written.
    """
    path = Path(path)
    exported = Exported(
        path,
        Path(truth_path or path.with_name(f"{path.stem}.truth.h5")),
        Path(recipe_path or path.with_name(f"{path.stem}.recipe.toml")),
    )
    source = portable_atmosphere(atmosphere)
    inputs = [*inputs, *cube.files, *library.files, source]
    check_outputs([*cube_paths(path), *exported[1:]], overwrite=overwrite, inputs=inputs)
    if seed < 0:
        raise PlumelabError("The seed cannot be negative.")

    monitor.step("Embedding")
    air = resolve_atmosphere(without_plumes(cube), source, air_temperature)
    embedded, truth = embed(cube, library, plumes, air, seed)
    if not (choices := embedding_choices(embedded)):
        raise PlumelabError("There is no plume to embed.")
    record = EmbeddingRecord(
        **asdict(choices),
        cube=str(cube.files[0]) if cube.files else "",
        bad_bands=tuple(band + 1 for band in cube.bad_bands),
        plumelab_version=__version__,
    )
    write_cube(path, embedded, overwrite=overwrite, monitor=monitor)
    write_truth(exported.truth, truth, overwrite=overwrite)
    write_plumes(exported.recipe, embedded.plumes, record, overwrite=overwrite)
    return exported


def export_example(
    name: str, folder: StrPath, seed: int = 0, *, overwrite: bool = False, monitor: Monitor = SILENT
) -> Exported:
    """Write clean.hdr, cube.hdr (the same with plumes), truth.h5 and plumes.toml."""
    monitor.step("Simulating the scene")
    made = example(name, seed)
    folder = make_folder(folder)
    check_outputs(cube_paths(folder / "clean.hdr"), overwrite=overwrite)
    exported = export_embedded(
        folder / "cube.hdr",
        made.cube,
        made.library,
        made.plumes,
        atmosphere=made.atmosphere,
        air_temperature=made.air_temperature,
        truth_path=folder / "truth.h5",
        recipe_path=folder / "plumes.toml",
        overwrite=overwrite,
        monitor=monitor,
    )
    write_cube(folder / "clean.hdr", made.cube, overwrite=overwrite, monitor=monitor)
    return exported
