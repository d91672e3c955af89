"""Files shipped with Plumelab."""

from pathlib import Path


def resource(*parts: str) -> Path:
    """The path of a shipped file or folder."""
    return Path(__file__).parent.joinpath(*parts)
