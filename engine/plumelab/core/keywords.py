"""Showing a function's `**options` to `help` and to completion, from the records they fill."""

import inspect
from collections.abc import Callable
from functools import reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

Function = TypeVar("Function", bound=Callable[..., Any])
_HEADING = "\nOther Parameters\n----------------"


def keywords_from(*records: type) -> Callable[[Function], Function]:
    """List the fields of these structs or typed dictionaries in a signature and its docstring.

    The records stay the only list of options, so a new field appears here by itself.
    """

    def decorate(function: Function) -> Function:
        shown, lines = _named(function), []
        for record in records:
            defaults = record()
            for name, hint in get_type_hints(record, include_extras=True).items():
                if name not in shown:
                    shown[name] = inspect.Parameter(
                        name,
                        inspect.Parameter.KEYWORD_ONLY,
                        default=getattr(defaults, name, None),
                        annotation=_plain(hint),
                    )
                    lines += [f"{name}\n    {text}."] if (text := _description(hint)) else []
        return _showing(function, shown, "\n".join(lines))

    return decorate


def arguments_of(callee: Callable[..., Any], without: str) -> Callable[[Function], Function]:
    """For a function that hands its keywords to `callee`: list them too, all but one."""

    def decorate(function: Function) -> Function:
        shown = _named(function)
        for name, parameter in _named(callee).items():
            if name != without:
                shown.setdefault(name, parameter.replace(kind=parameter.KEYWORD_ONLY))
        return _showing(function, shown, (callee.__doc__ or "").partition(f"{_HEADING}\n")[2])

    return decorate


def _named(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters
    return {name: each for name, each in parameters.items() if each.kind != each.VAR_KEYWORD}


def _showing(function: Function, shown: dict[str, inspect.Parameter], text: str) -> Function:
    signature = inspect.signature(function).replace(parameters=list(shown.values()))
    vars(function)["__signature__"] = signature
    function.__doc__ = f"{inspect.getdoc(function)}\n{_HEADING}\n{text}"
    return function


def _plain(hint: Any) -> Any:
    """The type without the limits and descriptions that are attached to it."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _plain(parts[0])
    if origin in (Union, UnionType):
        return reduce(or_, map(_plain, parts))
    return origin[tuple(map(_plain, parts))] if origin is dict else hint


def _description(hint: Any) -> str:
    for about in getattr(hint, "__metadata__", ()):
        if isinstance(about, str):
            return about
        if about.description:
            return f"{about.title}: {about.description}"
    return ""
