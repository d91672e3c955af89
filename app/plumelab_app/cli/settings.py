"""A command-line option for each field of `Settings`."""

import argparse
from collections.abc import Mapping
from typing import Any

from msgspec import inspect

from plumelab.methods.table import IDENTIFIERS, Method
from plumelab.model.settings import Settings
from plumelab_app.common.setting_fields import setting_fields


def add_settings(
    parser: argparse.ArgumentParser,
    methods: Mapping[str, Method] = IDENTIFIERS,
    *,
    choose_method: bool = True,
) -> None:
    """Add the options that any of `methods` reads and, unless told not to, `--method`."""
    if choose_method:
        parser.add_argument(
            "--method", choices=methods, metavar="NAME", help=f"{describe(methods)} (default: auto)"
        )
    options = parser.add_argument_group("settings")
    for field in setting_fields(Settings):
        users = [name for name, method in methods.items() if field.group in method.setting_groups]
        if not users:
            continue
        text = f"{field.title}: {field.description}"
        if field.default not in (None, "", inspect.NODEFAULT) and field.default is not False:
            text += f" (default: {field.default})"
        if len(users) < len(methods):
            text += f" [{', '.join(users)}]"
        options.add_argument(
            f"--{field.name.replace('_', '-')}",
            help=text.replace("%", "%%"),
            **parsing(field.kind),
        )


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = {name: getattr(arguments, name, None) for name in Settings.__struct_fields__}
    given["alpha0"] = dict(given["alpha0"] or ())
    return Settings().updated(**{name: value for name, value in given.items() if value is not None})


def describe(methods: Mapping[str, Method]) -> str:
    return "; ".join(f"{name}: {method.summary}" for name, method in methods.items())


def parsing(kind: inspect.Type) -> dict[str, Any]:
    match kind:
        case inspect.UnionType(types=[value, _none]):
            return parsing(value)
        case inspect.BoolType():
            return {"action": "store_true", "default": None}
        case inspect.LiteralType(values=values):
            return {"choices": values}
        case inspect.DictType():
            return {"action": "append", "type": _name_and_number, "metavar": "CHEMICAL=X"}
        case inspect.IntType():
            return {"type": int, "metavar": "N"}
        case inspect.FloatType():
            return {"type": float, "metavar": "X"}
    return {"metavar": "TEXT"}


def _name_and_number(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        return name, float(number)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected CHEMICAL=NUMBER, not {text!r}") from None
