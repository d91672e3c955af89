"""Keeping the names of folders, which often hold a user's name, out of what is handed on."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath

from plumelab.core.files import StrPath

_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:[/\\]")
# From the root to the last slash. A folder's name may hold spaces, but not the end of a clause.
_FOLDERS = re.compile(
    r"(?<![^\s'\"(“])(?:[A-Za-z]:)?[/\\](?:(?:(?!\.\w* |[,;:] | /)[^/\\])+[/\\])+"
)


def file_name(text: str) -> str:
    """The last part of an absolute path, of any system. Other text is left as it is."""
    return PureWindowsPath(text).name if _ABSOLUTE.match(text) else text


def distinct_names(files: Sequence[StrPath]) -> list[str]:
    """Each file's name, with as many of its folders as tell different files apart."""
    paths, depth = [Path(file) for file in files], 1
    while len({path.parts[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return [str(Path(*path.parts[-depth:])) for path in paths]


def without_any_folder(message: str) -> str:
    """For one of our own messages, in which anything that looks like a path is one."""
    return _FOLDERS.sub("", message)


def without_folders(text: str, paths: Iterable[StrPath]) -> str:
    """A sentence in which these files, and their neighbours, go by their names alone."""
    folders = {path.removesuffix(file_name(path)) for path in map(str, paths)}
    for folder in sorted(folders, key=len, reverse=True):
        text = text.replace(folder, "") if len(folder) > 1 else text
    return text
