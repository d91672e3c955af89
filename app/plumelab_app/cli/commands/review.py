"""plumelab review: edit a result's plumes, or give it a wind."""

import argparse
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from plumelab.core.errors import PlumelabError
from plumelab.model.emission import RATE_SETTINGS
from plumelab.model.settings import Settings
from plumelab_app.cli.inputs import add_output_options
from plumelab_app.common.setting_fields import setting_fields

if TYPE_CHECKING:
    import numpy as np

    from plumelab.project.review import Review

# Each option's values, how many there may be, and its help.
_EDITS: dict[str, tuple[tuple[str, ...], int | str, str]] = {
    "confirm": (("ID", "ID"), "+", "mark these plumes confirmed"),
    "doubt": (("ID", "ID"), "+", "mark them doubtful"),
    "reject": (("ID", "ID"), "+", "take them out of the findings"),
    "promote": (("CANDIDATE", "GAS"), "+", "make a plume of a candidate, counted from 1"),
    "add": (("MASK",), 1, "make a plume of a mask image"),
    "redraw": (("ID", "MASK"), 2, "give it this outline"),
    "split": (("ID", "MASK"), 2, "its pixels in the mask become another plume"),
    "merge": (("ID", "ID"), "+", "into the first by number"),
    "name": (("ID", "TEXT"), 2, "such as the stack's"),
    "comment": (("ID", "TEXT"), 2, "for the report"),
    "gases": (("ID", "GAS"), "+", "measure it as these gases; with none, it is unidentified"),
    "temperature": (("ID", "KELVIN"), 2, "measure it at this temperature"),
    "source": (("ID", "ROW", "COLUMN"), 3, "place its source"),
    "heading": (("ID", "DEGREES"), 2, "where it travels, clockwise from the image's top"),
    "carry-over": (("EARLIER.h5",), 1, "repeat the edits of another run on this cube"),
    "reset": ((), 0, "go back to the method's own answer"),
}


class _InOrder(argparse.Action):
    def __call__(self, _parser: Any, arguments: Namespace, values: Any, option: Any = "") -> None:
        arguments.edits = [*arguments.edits, (self.const, values)]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT.h5")
    add_output_options(parser, "the reviewed result (HDF5)")
    parser.add_argument("--cube", help="if it has moved since the run")
    parser.add_argument("--library", metavar="PATH", help="if it has moved since the run")
    edits = parser.add_argument_group("edits, made in the order given")
    for name, (values, count, text) in _EDITS.items():
        shown: dict[str, Any] = {"metavar": values or None, "nargs": count, "help": text}
        edits.add_argument(
            f"--{name}", action=_InOrder, dest="edits", default=[], const=name, **shown
        )
    rates = parser.add_argument_group("emission rates")
    for field in setting_fields(Settings):
        if field.name in RATE_SETTINGS:
            option, text = field.name.replace("_", "-"), field.description.replace("%", "%%")
            rates.add_argument(f"--{option}", type=float, metavar="X", help=text)


def run(arguments: Namespace) -> None:
    from plumelab.core.files import check_output
    from plumelab.project.review import Review
    from plumelab.reports.summary import result_summary
    from plumelab_app.cli.progress import progress_bar

    # Writing over the result itself loses nothing: the method's own answer is kept in it.
    read = [values[-1] for name, values in arguments.edits if name in ("add", "redraw", "split")]
    read += filter(None, (arguments.cube, arguments.library))
    check_output(arguments.out, overwrite=arguments.overwrite, inputs=read)
    with progress_bar() as monitor:
        review = Review(arguments.result, arguments.cube, arguments.library, monitor)
        for name, values in arguments.edits:
            try:
                _make(review, name, values)
            except PlumelabError as error:
                asked = " ".join([f"--{name}", *values])
                raise PlumelabError(f"{arguments.result}, {asked}: {error}") from error
    given = {name: getattr(arguments, name) for name in RATE_SETTINGS}
    result = review.result.with_rates(**{k: v for k, v in given.items() if v is not None})
    result.save(arguments.out, overwrite=arguments.overwrite)
    print(result_summary(result))
    print(f"Wrote {arguments.out}", file=sys.stderr)


def _make(review: "Review", name: str, values: Sequence[str]) -> None:
    if name == "reset":
        review.reset()
    elif name == "carry-over":
        for edit in review.carry_over(values[0]):
            print(f"Not carried over: {edit.text}", file=sys.stderr)
    elif name == "add":
        review.add(_mask(review, values[0]))
    elif name == "merge":
        review.merge(*map(_whole, values))
    elif name in ("confirm", "doubt", "reject"):
        for value in values:
            getattr(review, name)(_whole(value))
    else:
        _change(review, name, _whole(values[0]), values[1:])


def _change(review: "Review", name: str, plume: int, values: Sequence[str]) -> None:
    fixed = next((each.given for each in review.result.plumes if each.id == plume), None)
    match name:
        case "promote":
            review.promote(plume - 1, values or None)
        case "redraw" | "split":
            getattr(review, name)(plume, _mask(review, values[0]))
        case "name" | "comment":
            getattr(review, name)(plume, values[0])
        case "gases":
            review.set_gases(plume, values)
        case "temperature":
            review.set_temperature(plume, _number(values[0]))
        case "source":
            place = _number(values[0]), _number(values[1])
            review.set_source(plume, place, fixed.heading if fixed else None)
        case "heading":
            review.set_source(plume, fixed.source if fixed else None, _number(values[0]))


def _mask(review: "Review", path: str) -> "np.ndarray":
    from plumelab.formats.masks import read_mask

    return read_mask(path, review.result.analysed.shape, review.result.provenance.georeference)


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise PlumelabError(f"{text!r} is not a plume's or candidate's number.")
    return int(text)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise PlumelabError(f"{text!r} is not a number.") from None
