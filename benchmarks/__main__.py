"""Run the named benchmarks, or all of them, and print a Markdown table for each."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from benchmarks.harness import COLUMNS, print_table

NAMES = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name != "harness" and not module.name.startswith("_")
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    for name in parser.parse_args().names or NAMES:
        print(f"\n## {name}\n")
        module = importlib.import_module(f"benchmarks.{name}")
        print_table(getattr(module, "COLUMNS", COLUMNS), module.run())
