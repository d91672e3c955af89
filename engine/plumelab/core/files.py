"""Writing files so that nothing is lost: never over an input, never half-written."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from plumelab.core.errors import PlumelabError

StrPath = str | os.PathLike[str]


def cache_folder(*parts: str) -> Path:
    """Where rebuildable files live. `PLUMELAB_CACHE` moves it."""
    return Path(os.environ.get("PLUMELAB_CACHE") or user_cache_path("plumelab"), *parts)


def check_output(path: StrPath, *, overwrite: bool, inputs: Iterable[StrPath] = ()) -> Path:
    """Refuse, before any work is done, an output that would fail or destroy something."""
    path = Path(path)
    if path.is_dir():
        raise PlumelabError(f"{path} is a folder; name a file to write.")
    if path.exists():
        if not path.is_file():
            raise PlumelabError(f"{path} is not an ordinary file; name a file to write.")
        if any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise PlumelabError(f"{path} is an input, and inputs are never overwritten.")
        if not overwrite:
            raise PlumelabError(f"{path} already exists. Use --overwrite to replace it.")
        if not os.access(path, os.W_OK):
            raise PlumelabError(f"Cannot write {path}: the file is read-only.")
    if not path.parent.is_dir():
        raise PlumelabError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise PlumelabError(f"Cannot write {path}: the folder {path.parent} is read-only.")
    return path


def check_outputs(
    paths: Sequence[Path], *, overwrite: bool, inputs: Sequence[StrPath] = ()
) -> None:
    """`check_output` for several files, which must also differ from each other."""
    seen = set()
    for path in paths:
        check_output(path, overwrite=overwrite, inputs=inputs)
        if path.resolve() in seen:
            raise PlumelabError(f"Two different outputs would both be written to {path}.")
        seen.add(path.resolve())


def make_folder(folder: StrPath) -> Path:
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PlumelabError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    return Path(folder)


@contextmanager
def atomic_output(path: StrPath) -> Iterator[Path]:
    """Yield a temporary name beside `path`, which becomes `path` only if the block succeeds."""
    path = Path(path)
    # The stem is cut so that the temporary name fits wherever the real one does.
    partial = path.with_name(f".{path.stem[:40]}.{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        # A private file stays private. There may be no earlier file, or a disk without modes.
        with suppress(OSError):
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise PlumelabError(f"Cannot write {path}: {cause}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def file_stamp(path: Path) -> tuple[int, int] | None:
    """Size and time of writing, which show a change without reading the file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def sha256(path: StrPath) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
