"""Inputs and settings as the command-line options that select them, quoted for a POSIX shell."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from plumelab.core.errors import PlumelabError
from plumelab.model.cube import OpenOptions
from plumelab.model.settings import Settings
from plumelab.results.result import InputFile

Words = tuple[str, ...]  # an option with its value, which stay on one line

_ALWAYS_NAMED = 12  # this few chemicals are spelled out even if they are the whole library
_LINE = 108  # characters across a report's page


def option(name: str, value: object = True) -> Words:
    flag = f"--{name.replace('_', '-')}"
    if value is True:
        return (flag,)
    # A separate value that starts with a dash would be taken for another option.
    return (f"{flag}={value}",) if str(value).startswith("-") else (flag, str(value))


def cube_options(
    files: Sequence[InputFile], options: OpenOptions, bad_bands: Sequence[int]
) -> list[Words]:
    given = msgspec.structs.asdict(options)
    words = [option(name, value) for name, value in given.items() if value is not None]
    if bad_bands or (files and _marks_bad_bands(files[0].path, options)):
        words.append(option("bad_bands", ",".join(str(band + 1) for band in bad_bands) or "none"))
    return words


def _marks_bad_bands(path: str, options: OpenOptions) -> bool:
    from plumelab.formats.rasters import open_raster

    try:
        return bool(open_raster(path, options).bad_bands)
    except PlumelabError:
        return True  # it may, and saying "none" does no harm


def library_options(paths: Sequence[str], sources: Mapping[str, str]) -> list[Words]:
    """`sources` maps each chemical used to its source's description.

    If the library can still be read, choices that are its defaults are left unsaid.
    """
    from plumelab.formats.libraries import load_library

    try:
        chemicals = load_library(*paths).chemicals
    except PlumelabError:
        chemicals = ()
    defaults = {each.name: each.entry.source for each in chemicals}
    words = [option("library", path) for path in paths or ["LIBRARY"]]
    if len(sources) <= _ALWAYS_NAMED or list(sources) != list(defaults):
        words += [option("chemical", name) for name in sources]
    return words + [
        option("source", f"{name}={source}")
        for name, source in sources.items()
        if paths and source and source != defaults.get(name)
    ]


def setting_options(settings: Settings, names: Iterable[str]) -> list[Words]:
    """The seed, and those of the named settings that differ from their defaults."""
    words, defaults = [], Settings()
    for name in names:
        value = getattr(settings, name)
        if isinstance(value, dict):
            words += [option(name, f"{key}={each}") for key, each in value.items()]
        elif name == "seed" or (name != "threads" and value != getattr(defaults, name)):
            words.append(option(name, value))
    return words


def command_text(parts: Iterable[Words], *, wrapped: bool = False) -> str:
    """One line or, if `wrapped`, lines continued by backslashes."""
    lines: list[str] = []
    for text in map(shlex.join, parts):
        if lines and not (wrapped and len(lines[-1]) + len(text) > _LINE - 6):
            lines[-1] += f" {text}"
        else:
            lines.append(text)
    return " \\\n  ".join(lines)
