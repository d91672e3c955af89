"""`plumelab smoke fit|predict|score|example`."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plumelab.core.files import check_output, check_outputs
from plumelab.smoke.settings import MaskCoding, SmokeSettings
from plumelab_app.cli.inputs import add_output_options
from plumelab_app.cli.progress import progress_bar
from plumelab_app.cli.settings import parsing
from plumelab_app.common.setting_fields import setting_fields

if TYPE_CHECKING:
    from plumelab.model.cube import OpenOptions
    from plumelab.reports.tables import Table
    from plumelab.smoke.dataset import LabelledImage, Role


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, purpose: str, function: Any) -> ArgumentParser:
        own = actions.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        own.set_defaults(action=function)
        return own

    fit = action("fit", "fit a model to images and their masks", _fit)
    _add_images(fit, masks=True)
    add_output_options(fit, "the model file to write")
    for role, use in (("validate", "to choose the terms and λ"), ("test", "only to be scored")):
        fit.add_argument(f"--{role}", nargs=2, metavar=("IMAGES", "MASKS"), help=f"images {use}")
    fit.add_argument(
        "--report", type=Path, metavar="PATH", help="also write a .pdf or .html report"
    )
    _add_settings(fit)

    predict = action(
        "predict", "write a mask for each image: 1 smoke, 0 clear, 255 no data", _predict
    )
    predict.add_argument("model", type=Path, metavar="MODEL")
    _add_images(predict, masks=False)
    add_output_options(predict, "the folder for the masks")
    predict.add_argument(
        "--probability", action="store_true", help="also write P(smoke), in a subfolder"
    )

    score = action("score", "print a model's errors on labelled images", _score)
    score.add_argument("model", type=Path, metavar="MODEL")
    _add_images(score, masks=True)
    add_output_options(score, "also write each image's errors as CSV", required=False)

    example = action("example", "write simulated images and masks to try the others on", _example)
    add_output_options(example, "the folder to make images/ and masks/ in")
    example.add_argument("--count", type=int, default=8, metavar="N", help="images (default: 8)")
    example.add_argument(
        "--size", type=int, default=256, metavar="N", help="pixels a side (default: 256)"
    )
    example.add_argument("--seed", type=int, default=0, metavar="N")


def run(arguments: Namespace) -> int:
    return arguments.action(arguments)


def _add_images(parser: ArgumentParser, *, masks: bool) -> None:
    parser.add_argument("images", type=Path, metavar="IMAGES_DIR", help="a folder, or one image")
    group = parser.add_argument_group("reading files (needed only where they do not say)")
    group.add_argument("--array", metavar="NAME[,NAME...]", help="the images' dataset or variables")
    group.add_argument("--band-axis", type=int, metavar="0|1|2", help="which axis is the bands")
    if not masks:
        return
    parser.add_argument("masks", type=Path, metavar="MASKS_DIR", help="masks named as their images")
    for name in ("smoke", "unknown"):
        text = f"mask values that mean {name}"
        group.add_argument(
            f"--{name}-value", type=float, nargs="+", default=(), metavar="X", help=text
        )
    group.add_argument(
        "--no-data",
        choices=("unknown", "clear", "smoke"),
        default="unknown",
        help="what a mask's no-data or transparent pixels mean (default: unknown)",
    )


def _add_settings(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    for field in setting_fields(SmokeSettings):
        how = {"action": BooleanOptionalAction} if field.default is True else parsing(field.kind)
        default = "" if field.default is None else f" (default: {str(field.default).lower()})"
        text = f"{field.title}: {field.description}{default}"
        group.add_argument(f"--{field.name.replace('_', '-')}", help=text, **how)


def _options(arguments: Namespace) -> "OpenOptions":
    from plumelab.model.cube import OpenOptions

    return OpenOptions(array=arguments.array, band_axis=arguments.band_axis)


def _labelled(
    arguments: Namespace, images: Path, masks: Path, role: "Role"
) -> "list[LabelledImage]":
    from plumelab.smoke.dataset import labelled_images

    coding = MaskCoding(
        smoke=tuple(arguments.smoke_value),
        unknown=tuple(arguments.unknown_value),
        no_data=arguments.no_data,
    )
    return labelled_images(images, masks, role, coding, _options(arguments))


def _fit(arguments: Namespace) -> int:
    from plumelab.reports.document import check_report_path
    from plumelab.smoke import summary
    from plumelab.smoke.dataset import files_of
    from plumelab.smoke.report import write_report
    from plumelab.smoke.training import fit

    given = {name: getattr(arguments, name) for name in SmokeSettings.__struct_fields__}
    settings = SmokeSettings().updated(**{k: v for k, v in given.items() if v is not None})
    images = _labelled(arguments, arguments.images, arguments.masks, "train")
    roles: tuple[Role, ...] = "validate", "test"
    for role in roles:
        if folders := getattr(arguments, role):
            images += _labelled(arguments, folders[0], folders[1], role)
    writing: dict[str, Any] = {"overwrite": arguments.overwrite, "inputs": files_of(images)}
    check_outputs([path for path in (arguments.out, arguments.report) if path], **writing)
    if arguments.report:
        check_report_path(arguments.report, **writing)
    with progress_bar() as monitor:
        model = fit(images, settings, monitor=monitor)
        model.save(arguments.out, **writing)
        if arguments.report:
            write_report(model, arguments.report, images, **writing, monitor=monitor)
    print(summary.headline(model), *model.training.notes, sep="\n")
    _print(summary.error_table(summary.scored_sets(model)))
    print(f"Wrote {arguments.out}.")
    return _status(model.training.skipped, len(images))


def _predict(arguments: Namespace) -> int:
    from plumelab.smoke.folder import predict_folder
    from plumelab.smoke.model import load_model

    model = load_model(arguments.model)
    with progress_bar() as monitor:
        outcomes = predict_folder(
            model,
            arguments.images,
            arguments.out,
            probability=arguments.probability,
            options=_options(arguments),
            overwrite=arguments.overwrite,
            inputs=[arguments.model],
            monitor=monitor,
        )
    for outcome in outcomes:
        if outcome.mask:
            print(f"{outcome.mask}: {outcome.smoke_pixels:,} smoke, {outcome.clear_pixels:,} clear")
            for caution in outcome.messages:
                print(f"Caution: {caution}", file=sys.stderr)
    return _status([found.messages[0] for found in outcomes if not found.mask], len(outcomes))


def _score(arguments: Namespace) -> int:
    from plumelab.reports.tables.table import write_csv
    from plumelab.smoke import summary
    from plumelab.smoke.dataset import files_of
    from plumelab.smoke.model import load_model
    from plumelab.smoke.training import score

    model = load_model(arguments.model)
    images = _labelled(arguments, arguments.images, arguments.masks, "test")
    inputs = [arguments.model, *files_of(images)]
    if arguments.out:
        check_output(arguments.out, overwrite=arguments.overwrite, inputs=inputs)
    with progress_bar() as monitor:
        scores, failures = score(model, images, monitor=monitor)
    if scores:
        _print(table := summary.image_table({"scored": scores}))
        _print(summary.error_table({"scored": scores}))
        if arguments.out:
            write_csv(table, arguments.out, overwrite=arguments.overwrite, inputs=inputs)
    return _status(failures, len(images))


def _example(arguments: Namespace) -> int:
    from plumelab.smoke.simulate import write_example

    with progress_bar() as monitor:
        images, masks = write_example(
            arguments.out,
            arguments.count,
            arguments.size,
            seed=arguments.seed,
            overwrite=arguments.overwrite,
            monitor=monitor,
        )
    print(f"Wrote {arguments.count} simulated images to {images} and their masks to {masks}.")
    return 0


def _print(table: "Table") -> None:
    columns = range(len(table.columns))
    lines = [table.columns, *([table.text(r, c) for c in columns] for r in range(len(table.rows)))]
    widths = [max(len(line[column]) for line in lines) for column in columns]
    sides = [">" if table.is_numeric(column) else "<" for column in columns]
    for line in lines:
        print("  ".join(f"{line[c]:{sides[c]}{widths[c]}}" for c in columns))


def _status(failures: Sequence[str], images: int) -> int:
    """The rest of the work is done, but a script must still hear that some was not."""
    for failure in failures:
        print(f"Skipped: {failure}", file=sys.stderr)
    if failures:
        print(f"plumelab: {len(failures)} of {images} images were skipped.", file=sys.stderr)
    return int(bool(failures))
