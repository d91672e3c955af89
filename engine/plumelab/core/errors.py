"""Errors whose message is meant for the user, and is shown without a traceback."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType


class PlumelabError(Exception):
    """Something the user can put right. The message names the file, if any, and the cause."""


class ChoiceNeeded(PlumelabError):
    """A file can be read in several ways; `option` is the `OpenOptions` field that says how."""

    def __init__(self, question: str, option: str, choices: Sequence[str] = ()) -> None:
        super().__init__(question, option, tuple(choices))
        self.question, self.option, self.choices = question, option, tuple(choices)

    def __str__(self) -> str:
        among = f" (one of: {', '.join(self.choices)})" if self.choices else ""
        return f"{self.question} Settle it with {self._spelled()}{among}."

    def _spelled(self) -> str:
        return f"--{self.option.replace('_', '-')}"


class KeywordNeeded(ChoiceNeeded):
    """The same question, put to a script."""

    def _spelled(self) -> str:
        return f"`{self.option}=`"


class CannotResume(PlumelabError):
    """A saved run was made from other inputs or settings."""


class Stopped(PlumelabError):
    """The user stopped the work before there was anything to keep."""


def optional_module(name: str) -> ModuleType:
    """Import a package that comes with Plumelab's extra of the same name."""
    try:
        return import_module(name)
    except ImportError as error:
        raise PlumelabError(
            f"This needs {name}: install it, or Plumelab with its `{name}` extra."
        ) from error


def explain_failure(error: BaseException) -> str | None:
    """A message for a failure that is not a bug in Plumelab; None if it may be one."""
    if isinstance(error, PlumelabError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Try a region, fewer chemicals or fewer chains."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    return None
