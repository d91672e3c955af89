"""Files shipped with Plumelab."""

from pathlib import Path


def resource(*parts: str) -> Path:
    """The path of a shipped file or folder."""
    return Path(__file__).parent.joinpath(*parts)


def manual_folder() -> Path:
    """The manual's pages, which a build copies here from the checkout's docs."""
    shipped = resource("manual")
    return shipped if shipped.is_dir() else Path(__file__).parents[2] / "docs"
