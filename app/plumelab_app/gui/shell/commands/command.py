"""One entry of the table of commands."""

from collections.abc import Callable
from dataclasses import dataclass

Test = Callable[[], object]


@dataclass(frozen=True)
class Command:
    text: str
    run: Callable[[], object]
    enabled: Test = lambda: True
    key: str = ""
    icon: str = ""
    tip: str = ""
    checked: Test | None = None
    short_text: str = ""  # for a button that has no icon
    everywhere: bool = False  # also while the smoke workspace is on show
