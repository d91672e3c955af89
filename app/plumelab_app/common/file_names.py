"""Names for outputs that the user has not named."""

from itertools import count
from pathlib import Path


def unused_path(stem: Path, suffix: str = "") -> Path:
    """The first of "stem", "stem-2", "stem-3" and so on that does not exist."""
    paths = (Path(f"{stem}{f'-{n}' if n > 1 else ''}{suffix}") for n in count(1))
    return next(path for path in paths if not path.exists())
