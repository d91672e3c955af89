"""Every feature through Python, the command line and the window, at three sizes, with a new seed.

`python -m benchmarks.features --help` shows how to time only some.
"""

import json
import re
import secrets
import subprocess
import sys
import tempfile

ROUTES = ("python", "command", "window", "peer")
COLUMNS = ("Seconds: tiny, usual, tenfold", "Python", "Command", "Window", "Peer")


def _brief(seconds: float) -> str:
    return f"{seconds:.0f}" if seconds >= 9.95 else f"{max(seconds, 1e-4):#.2g}".rstrip(".")


def run(match: str = "", sizes=("tiny", "usual", "tenfold"), routes=ROUTES, seed=None):
    from benchmarks.features.table import FEATURES

    features = [each for each in FEATURES if re.search(match, each.name)]
    seed = secrets.randbelow(10**6) if seed is None else seed
    cells = {(each.name, route): [] for each in features for route in ROUTES}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for route in routes:
                print(f"Seed {seed}, {size}, {route}", file=sys.stderr)
                words = "-m", "benchmarks.features.timing", route, folder, size, str(seed)
                output = subprocess.check_output(
                    [sys.executable, *words, *(each.name for each in features)]
                )
                for name, seconds in json.loads(output.splitlines()[-1]).items():
                    cells[name, route].append(_brief(seconds))
    for feature in features:
        *ours, peer = (", ".join(cells[feature.name, route]) for route in ROUTES)
        yield feature.name, *ours, peer and f"{feature.peer[0]}: {peer}"
