"""Starting or resuming a run of one or two stages, for the command line and the window alike."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from plumelab.core.errors import PlumelabError

if TYPE_CHECKING:
    from plumelab.model.cube import Cube
    from plumelab.model.library import Library
    from plumelab.model.settings import Settings
    from plumelab.results.result import Result


def load_draws(path: Path) -> "Result":
    """A checkpoint or result that a sampler can go on from."""
    from plumelab.results.result_file import load_result

    earlier = load_result(path)
    if not earlier.sampler_state:
        raise PlumelabError(f"{path} is not a sampler's run, so cannot go on.")
    return earlier


def run_analysis(
    cube: "Cube",
    library: "Library",
    settings: "Settings",
    *,
    first_pass: "Result | str | None" = None,
    resume: "Result | None" = None,
    **options: Any,
) -> "Result":
    """`identify`, or `two_stage` after a `first_pass`. `options` are those that both take."""
    from plumelab.runs.pipeline import identify

    if first_pass and not resume:
        from plumelab.runs.two_stage import two_stage

        return two_stage(cube, library, settings, first=first_pass, **options)
    if first_pass and resume:
        # The masks that the second stage took from its first pass are stored with its draws.
        options |= {"region": resume.region, "background_mask": resume.allowed_background}
    return identify(cube, library, settings, resume=resume, **options)
