"""Errors whose message is meant for the user, and is shown without a traceback."""

from collections.abc import Sequence


class PlumelabError(Exception):
    """Something the user can put right. The message names the file, if any, and the cause."""


class ChoiceNeeded(PlumelabError):
    """A file can be read in more than one way; `option` is the `OpenOptions` field that says how."""

    def __init__(self, question: str, option: str, choices: Sequence[str] = ()) -> None:
        super().__init__(question, option, tuple(choices))
        self.question, self.option, self.choices = question, option, tuple(choices)

    def __str__(self) -> str:
        among = f" (one of: {', '.join(self.choices)})" if self.choices else ""
        return f"{self.question} Settle it with --{self.option.replace('_', '-')}{among}."


class Stopped(PlumelabError):
    """The user stopped the work before there was anything to keep."""
