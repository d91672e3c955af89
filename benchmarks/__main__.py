"""Run the named benchmarks, or all of them, and print a Markdown table for each."""

import argparse
import importlib
import inspect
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
    parser.add_argument("--seeds", type=int, help="how many, for a benchmark that lets you choose")
    arguments = parser.parse_args()
    for name in arguments.names or NAMES:
        print(f"\n## {name}\n")
        module = importlib.import_module(f"benchmarks.{name}")
        chosen = arguments.seeds and "seeds" in inspect.signature(module.run).parameters
        rows = module.run(seeds=arguments.seeds) if chosen else module.run()
        print_table(getattr(module, "COLUMNS", COLUMNS), rows)
