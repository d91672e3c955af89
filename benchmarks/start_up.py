"""The quickest command, and the first run after installing."""

import os
import tempfile
from pathlib import Path
from unittest import mock

from benchmarks.harness import Row, command


def run():
    quickest = min(command("--help") for _ in range(5))
    yield Row("`plumelab --help`", f"{quickest.seconds:.2f} s", target="0.2 s")
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, PLUMELAB_CACHE=empty):
        first, second = (command("demo", "--out", Path(empty, f"{name}.pdf")) for name in "ab")
    measured = f"{first.seconds:.1f} s, then {second.seconds:.1f} s"
    yield Row("First `plumelab demo` to a report, compiling", measured, target="30 s")
