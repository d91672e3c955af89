"""Plume files: TOML with a [[plume]] table for each plume.

A recipe is a plume file that also says, in an [embedding] table, how the plumes were embedded.
"""

import json
from collections.abc import Iterable
from typing import Annotated, Any, get_args

import msgspec
import numpy as np
import tomli_w

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, atomic_output, check_output
from plumelab.formats.reading import read_text
from plumelab.model.plume import Plume, Profile, Shape
from plumelab.simulate.embedding import check_plume, naming_plume

VERSION = 2


class EmbeddingRecord(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The first three decide the values. The rest only record where things came from."""

    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    atmosphere: str = "scene"
    air_temperature: float | None = None
    cube: str = ""
    bad_bands: tuple[int, ...] = ()  # counted from 1
    libraries: tuple[str, ...] = ()
    signatures: dict[str, str] = {}
    plumelab_version: str = ""


class Recipe(msgspec.Struct, frozen=True):
    plumes: tuple[Plume, ...]
    embedding: EmbeddingRecord


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    version: int = VERSION
    plume: list[dict[str, Any]] = []
    embedding: EmbeddingRecord = EmbeddingRecord()


def read_plumes(path: StrPath) -> tuple[Plume, ...]:
    return read_recipe(path).plumes


def read_recipe(path: StrPath) -> Recipe:
    text = read_text(path)
    try:
        tables = msgspec.toml.decode(text)
        if isinstance(version := tables.get("version"), int) and version > VERSION:
            raise PlumelabError(f"It is of version {version}, from a newer Plumelab.")
        if isinstance(tables.get("plume"), dict):
            raise PlumelabError("Each plume starts with [[plume]], in double brackets.")
        document = msgspec.convert(tables, _Document)
        if not document.plume:
            raise PlumelabError("It has no [[plume]] table.")
        plumes = tuple(_plume(number, table) for number, table in enumerate(document.plume, 1))
    except msgspec.MsgspecError as error:
        raise PlumelabError(f"{path} is not a plume file: {error}.") from error
    except PlumelabError as error:
        raise PlumelabError(f"{path}: {error}") from error
    return Recipe(plumes, document.embedding)


def _plume(number: int, table: dict[str, Any]) -> Plume:
    with naming_plume(number, str(table.get("name", ""))):
        for key, choices in (("shape", get_args(Shape)), ("profile", get_args(Profile))):
            if isinstance(word := table.get(key), str):
                table = table | {key: word.lower()}
                if table[key] not in choices:
                    raise PlumelabError(f'`{key}` is "{word}", not one of {", ".join(choices)}')
        try:
            plume = msgspec.convert(table, Plume)
        except msgspec.ValidationError as error:
            raise PlumelabError(str(error).replace("`$.", "`")) from error
        # A key that the shape would ignore, or a default for its position, is surely a slip.
        needed = ["vertices"] if plume.shape == "polygon" else ["centre", "size"]
        ignored = ["centre", "size", "angle"] if plume.shape == "polygon" else ["vertices"]
        if slips := [key for key in ignored if np.any(table.get(key, 0))]:
            raise PlumelabError(f'shape "{plume.shape}" takes no `{slips[0]}`')
        if missing := [key for key in needed if key not in table]:
            raise PlumelabError(f'shape "{plume.shape}" needs `{missing[0]}`')
        if not (plume.chemicals or (plume.leak and plume.leak.rates)):
            raise PlumelabError("it holds no chemicals")
        check_plume(plume)
    return plume


def write_plumes(
    path: StrPath,
    plumes: Iterable[Plume],
    embedding: EmbeddingRecord | None = None,
    *,
    overwrite: bool = False,
) -> None:
    path = check_output(path, overwrite=overwrite)
    plumes = tuple(plumes)
    # Older releases can read a file that needs nothing newer.
    newer = any(
        plume.profile == "turbulent"
        or any((plume.source_temperature, plume.blur, plume.seed, plume.leak))
        for plume in plumes
    )
    parts = [
        "# Plumelab plumes. Positions are [row, column]; amounts are ppm·m; temperatures kelvin.\n"
        f"version = {VERSION if newer else 1}\n"
    ]
    if embedding:
        parts.append(tomli_w.dumps({"embedding": _filled(embedding)}))
    for plume in plumes:
        fields = _filled(plume)
        for key in ("seed", "blur"):
            if not fields[key]:
                del fields[key]
        for key in ("centre", "size", "angle") if plume.shape == "polygon" else ("vertices",):
            fields.pop(key, None)
        # tomli-w gives each number of a list its own line, and a recipe is there to be edited.
        points = [key for key in ("centre", "size", "vertices") if key in fields]
        lists = "".join(f"{key} = {json.dumps(fields.pop(key))}\n" for key in points)
        rest = tomli_w.dumps({"plume": fields}).removeprefix("[plume]\n")
        parts.append(f"[[plume]]\n{lists}{rest}")
    with atomic_output(path) as partial:
        partial.write_text("\n".join(parts), "utf-8")


def _filled(record: msgspec.Struct) -> dict[str, Any]:
    fields = msgspec.to_builtins(record, enc_hook=lambda value: value.tolist())
    return {key: value for key, value in fields.items() if value not in (None, "", (), [])}
