"""A project's cube with its edits applied: what the window shows and what runs are given."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.cube import Cube
from plumelab.model.layers import Layers
from plumelab.model.names import name_key
from plumelab.model.truth import Truth
from plumelab.project.record import CubeReference, Project, fingerprint
from plumelab.simulate.regions import region_mask

if TYPE_CHECKING:
    from plumelab.model.library import Library


def open_reference(reference: CubeReference) -> tuple[Cube, CubeReference]:
    """The cube, and the reference brought up to date with what was found on disk."""
    if reference.example:
        from plumelab.simulate.examples import example

        return example(reference.example).cube, reference
    from plumelab.formats.cubes import open_cube

    cube = open_cube(reference.path, reference.options)
    return cube, msgspec.structs.replace(
        reference, options=cube.options, fingerprint=fingerprint(cube.files)
    )


@dataclass(eq=False)
class Scene:
    """Made by `Scene.of`. Its fields are free to read; its methods may read files and pixels."""

    project: Project
    opened: Cube  # as its file has it
    loaded: "Library | None"  # likewise
    plain: Cube  # with the project's bad bands, but no embedded plume
    library: "Library | None"  # with the project's choice of sources
    # Not `cached_property`, whose lock in Python 3.11 is shared by all instances.
    _embedding: tuple[Cube, Truth | None] | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, project: Project, opened: Cube, loaded: "Library | None", like: "Scene | None" = None
    ) -> "Scene":
        """What has not changed is shared with `like`, and so is not computed again."""
        bad_bands = opened.bad_bands if project.bad_bands is None else project.bad_bands
        if like and like.opened is opened and like.plain.bad_bands == bad_bands:
            plain = like.plain
        else:
            kept = tuple(band for band in bad_bands if 0 <= band < len(opened.bands))
            plain = replace(opened, bad_bands=kept)
        if like and like.loaded is loaded and like.project.sources == project.sources:
            library = like.library
        else:
            library = loaded and with_sources(loaded, project.sources)
        scene = cls(project, opened, loaded, plain, library)
        if like and like.pixels_key == scene.pixels_key:
            scene._embedding = like._embedding
        return scene

    def __getstate__(self) -> dict[str, Any]:
        # A worker needs neither the unedited forms nor pixels that it can work out again.
        return vars(self) | {"opened": self.plain, "loaded": None, "_embedding": None}

    @property
    def shape(self) -> tuple[int, int]:
        return self.plain.shape[:2]

    @property
    def pixels_key(self) -> tuple[object, ...]:
        """Equal for two scenes whose pixels are the same."""
        plumes, physics = self.project.plumes, (id(self.library), self.project.embedding_used)
        return self.plain, plumes, physics if plumes else None

    @property
    def candidates(self) -> "Library":
        """The ticked chemicals."""
        if not self.library:
            raise PlumelabError("There is no library yet. Add a folder or file of signatures.")
        if self.project.ticked is None:
            return self.library
        known = set(self.library.names)
        if not (names := [name for name in self.project.ticked if name in known]):
            raise PlumelabError("No chemical is ticked. Tick at least one in the library.")
        return self.library.select(names)

    def candidates_for(self, method: str) -> "Library":
        """An empty library, if there is none to be had and the method uses no signature."""
        from plumelab.methods.table import find_method
        from plumelab.model.library import Library

        absent = not self.library or self.project.ticked == ()
        return Library() if absent and not find_method(method).needs_library else self.candidates

    @property
    def has_region(self) -> bool:
        return bool(self.project.region or self.project.region_file)

    @property
    def plume_library(self) -> "Library":
        """With the sources that the plumes are embedded from."""
        if not self.library:
            raise PlumelabError("The plumes cannot be embedded without their library.")
        return with_sources(self.library, self.project.embedding_used.signatures)

    def atmosphere(self) -> Atmosphere:
        """That which the plumes are embedded through."""
        from plumelab.background.atmosphere import resolve_atmosphere

        how = self.project.embedding_used
        return resolve_atmosphere(self.plain, how.atmosphere, how.air_temperature)

    def cube(self) -> Cube:
        """With the plumes embedded."""
        return self._embedded()[0]

    def cube_or_plain(self) -> Cube:
        """For a view that leaves it to another to say why the plumes cannot be embedded."""
        try:
            return self.cube()
        except PlumelabError:
            return self.plain

    def truth(self) -> Truth | None:
        """Of the truth file and the embedded plumes together."""
        embedded = self._embedded()[1]
        if not self.project.truth_file:
            return embedded
        from plumelab.formats.truth import read_truth, read_truth_mask
        from plumelab.results.confusion import check_truth

        path, gas = self.project.truth_file, self.project.truth_gas
        grid = self.shape, self.plain.georeference
        stored = (
            read_truth_mask(path, gas, *grid)
            if gas
            else _in_result(path, "truth") or read_truth(path, *grid)
        )
        try:
            check_truth(stored, self.shape)
        except PlumelabError as error:
            raise PlumelabError(f"{path}: {error}") from error
        return _combined(stored, embedded) if embedded else stored

    def region(self) -> np.ndarray | None:
        if self.project.region:
            return region_mask(self.project.region, self.shape)
        return self._mask_from(self.project.region_file, "region")

    def allowed_background(self) -> np.ndarray | None:
        """The pixels the background may be taken from; None if the project does not limit them."""
        mask = self._mask_from(self.project.background_file, "allowed_background")
        for edit in self.project.background_edits:
            # A first stroke that allows pixels means "only these".
            mask = np.full(self.shape, not edit.allowed) if mask is None else mask
            mask = np.where(region_mask(edit.region, self.shape), edit.allowed, mask)
        return mask

    def _mask_from(self, path: str, part: str) -> np.ndarray | None:
        if not path:
            return None
        if (mask := _in_result(path, part)) is not None:
            if mask.shape != self.shape:
                raise PlumelabError(f"{path} was made on a cube of another size.")
            return mask
        from plumelab.formats.masks import read_mask

        return read_mask(path, self.shape, self.plain.georeference)

    def _embedded(self) -> tuple[Cube, Truth | None]:
        if not self.project.plumes:
            return self.plain, None
        if self._embedding is None:
            from plumelab.simulate.embedding import embed

            plumes, seed = self.project.plumes, self.project.embedding_used.seed
            self._embedding = embed(self.plain, self.plume_library, plumes, self.atmosphere(), seed)
        return self._embedding


def _in_result(path: str, part: str) -> Any:
    """A mask or the truth that a result file holds; None for a file of another kind."""
    from plumelab.results.result_file import is_result, load_result

    if not is_result(path):
        return None
    if (stored := getattr(load_result(path), part)) is None:
        raise PlumelabError(f"{path} is a result that holds no {part.replace('_', ' ')}.")
    return stored


def with_sources(library: "Library", sources: dict[str, str]) -> "Library":
    """A choice that the library no longer offers is passed over."""
    known = set(library.names)
    for name, which in sources.items():
        if name in known and which in (entry.source for entry in library.chemical(name).entries):
            library = library.with_source(name, which)
    return library


def _combined(first: Truth, second: Truth) -> Truth:
    names = {name_key(name): name for name in (*first.chemicals, *second.chemicals)}
    order = list(names)

    def merged(one: Layers, other: Layers) -> Layers:
        layers = Layers((*one.shape[:2], len(names)), one.dtype)
        for truth, part in ((first, one), (second, other)):
            for index, patches in part.patches.items():
                place = order.index(name_key(truth.chemicals[index]))
                layers.patches.setdefault(place, []).extend(patches)
        return layers

    later_id = second.plume_id + int(first.plume_id.max())
    amounts = first.column_density, second.column_density
    return Truth(
        tuple(names.values()),
        merged(first.present, second.present),
        np.where(second.plume_id > 0, later_id, first.plume_id),
        merged(amounts[0], amounts[1]) if amounts[0] and amounts[1] else None,
    )
