"""What `identify` and `detect` share: their inputs, checkpoints and summary."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plumelab.core.errors import CannotResume, PlumelabError, Stopped
from plumelab.methods.table import find_method
from plumelab_app.cli import inputs
from plumelab_app.common.analysis import load_draws, run_analysis

if TYPE_CHECKING:
    import numpy as np

    from plumelab.model.cube import Cube
    from plumelab.model.truth import Truth
    from plumelab.results.result import Result

_STORED_MASKS = {"region": "region", "background": "allowed_background"}


def add_analysis_options(parser: ArgumentParser, *, needs_library: bool = True) -> None:
    parser.add_argument("cube", metavar="CUBE")
    inputs.add_library_options(parser, required=needs_library)
    inputs.add_output_options(parser, "the result file (HDF5)")
    parser.add_argument("--truth", metavar="FILE", help="score against this truth, or a result's")
    parser.add_argument(
        "--region",
        metavar="MASK",
        help="analyse only these pixels: a mask image, RESULT.h5 for what that run found, "
        "or RESULT.h5:region for the region it was given",
    )
    parser.add_argument(
        "--background-mask",
        metavar="MASK",
        help="take the background only from these pixels: a mask image, or RESULT.h5:background",
    )
    inputs.add_bad_bands_option(parser)
    parser.add_argument(
        "--plumes", metavar="PLUMES.toml", help="embed these first, and score against them"
    )
    inputs.add_cube_options(parser)


def analyse(arguments: Namespace) -> None:
    from plumelab.core.files import check_output
    from plumelab.reports.summary import result_summary
    from plumelab_app.cli.progress import progress_bar
    from plumelab_app.cli.settings import settings_from

    settings, out = settings_from(arguments), arguments.out
    if not arguments.library and find_method(settings.method).needs_library:
        raise PlumelabError(f"Detector {settings.method} needs signatures: give --library.")
    cube = inputs.cube_from(arguments, arguments.cube)
    library = inputs.library_from(arguments)
    named = [arguments.truth, arguments.plumes, settings.atmosphere, *library.paths]
    named += [
        _split_mask(mask)[0] for mask in (arguments.region, arguments.background_mask) if mask
    ]
    named += [*cube.files, *(signature.path for signature in library.signatures)]
    check_output(out, overwrite=arguments.overwrite, inputs=filter(None, named))
    truth = _read_truth(arguments.truth, cube) if arguments.truth else None
    if arguments.plumes:
        from plumelab.simulate.export import embed_recipe
        from plumelab.simulate.plume_file import read_recipe

        cube, embedded = embed_recipe(cube, library, read_recipe(arguments.plumes))
        truth = truth or embedded
    with progress_bar() as monitor:
        region = _read_mask(arguments.region, cube)
        allowed = _read_mask(arguments.background_mask, cube)
        given: dict[str, Any] = {"region": region, "background_mask": allowed, "truth": truth}
        run = partial(run_analysis, cube, library, settings, monitor=monitor, **given)
        if first_pass := getattr(arguments, "first_pass", None):
            result = run(first_pass=first_pass)
            if monitor.stop_requested:
                raise Stopped("Stopped; nothing was written.")
        else:
            result = _run_or_resume(run, arguments)
        result.save(out, overwrite=arguments.overwrite)
    print(result_summary(result))
    print(f"Wrote {out}", file=sys.stderr)


def _run_or_resume(run: "partial[Result]", arguments: Namespace) -> "Result":
    """A checkpoint beside the output is picked up unasked, since the result is the same."""
    checkpoint = arguments.out.with_name(f"{arguments.out.stem}.checkpoint.h5")
    resume = getattr(arguments, "resume", None)
    try:
        result = run(checkpoint=checkpoint, resume=_earlier_run(resume, checkpoint))
    except CannotResume as error:
        if resume:
            raise
        if not arguments.overwrite:
            advice = f"{checkpoint} holds that unfinished run; --overwrite discards it."
            raise PlumelabError(f"{error} {advice}") from error
        result = run(checkpoint=checkpoint)
    if run.keywords["monitor"].stop_requested and result.sampler_state:
        raise Stopped(f"Stopped. The draws so far are in {checkpoint}; the same command goes on.")
    if run.keywords["monitor"].stop_requested and result.settings.method == "auto":
        raise Stopped("Stopped; nothing was written.")  # a script would take it for a whole survey
    return result


def _earlier_run(resume: Path | None, checkpoint: Path) -> "Result | None":
    if not resume and not checkpoint.exists():
        return None
    earlier = load_draws(resume or checkpoint)
    print(f"Carrying on from {resume or checkpoint}", file=sys.stderr)
    return earlier


def _read_truth(path: str, cube: "Cube") -> "Truth":
    from plumelab.formats.truth import read_truth
    from plumelab.results.result_file import is_result, load_result

    grid = cube.shape, cube.georeference
    truth = load_result(path).truth if is_result(path) else read_truth(path, *grid)
    if truth is None:
        raise PlumelabError(f"{path} is a result with no truth in it.")
    return truth


def _split_mask(text: str) -> tuple[str, str]:
    path, _, part = text.rpartition(":")
    return (path, part) if part in _STORED_MASKS else (text, "")


def _read_mask(text: str | None, cube: "Cube") -> "np.ndarray | None":
    if text is None:
        return None
    from plumelab.formats.masks import read_mask
    from plumelab.results.result_file import is_result, load_result
    from plumelab.runs.two_stage import found_region

    path, part = _split_mask(text)
    if part:
        if (mask := getattr(load_result(path), _STORED_MASKS[part])) is None:
            raise PlumelabError(f"{path} was run without a {part} mask.")
        return mask
    if is_result(path):
        return found_region(load_result(path))
    return read_mask(path, cube.shape, cube.georeference)
