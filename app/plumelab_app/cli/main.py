"""The `plumelab` command. Only the chosen command's module is imported, to start quickly."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from plumelab import __version__
from plumelab.core.errors import Stopped, explain_failure
from plumelab_app import INTERRUPTED

COMMANDS = {
    "demo": "find plumes in an example scene, in the window or, with no display, as a report",
    "example": "write an example scene to a folder",
    "info": "describe a cube",
    "convert": "write a cube in a standard layout and unit",
    "library": "list the chemicals in a signature library",
    "embed": "add simulated plumes to a cube",
    "identify": "find plumes, name their gases and measure them",
    "track": "follow plumes through the frames of one view",
    "detect": "run a classical detector",
    "review": "confirm, reject or edit a result's plumes, or give it a wind",
    "report": "write a PDF or HTML report of results",
    "export": "write a result's figures, tables and maps",
    "batch": "identify in many cubes",
    "sweep": "measure detection limits by embedding",
    "smoke": "segment smoke by autologistic regression",
}


def main(argv: Sequence[str] | None = None) -> int:
    if getattr(sys, "frozen", False):
        import multiprocessing

        multiprocessing.freeze_support()
    atexit.register(gc.freeze)  # the last collection takes a sixth of a short command's time
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows a redirected stream is not UTF-8, and has no "⁻" for "cm⁻¹".
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _parse(list(sys.argv[1:] if argv is None else argv))
        status = arguments.run(arguments) or 0
        sys.stdout.flush()
    except (KeyboardInterrupt, Stopped) as stop:
        print(f"plumelab: {str(stop) or 'Interrupted.'}", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants; keep Python's own last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if (message := explain_failure(error)) is None:
            raise
        print(f"plumelab: {message}", file=sys.stderr)
        return 1
    return status


def _parse(words: list[str]) -> argparse.Namespace:
    if words and words[0] in COMMANDS:
        name = words[0]
        module = importlib.import_module(f"plumelab_app.cli.commands.{name}")
        summary = COMMANDS[name]
        parser = argparse.ArgumentParser(
            f"plumelab {name}", description=f"{summary[0].upper()}{summary[1:]}."
        )
        parser.set_defaults(run=module.run)
        module.configure(parser)
        return parser.parse_args(words[1:])
    commands = "\n".join(f"  {name:10}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "plumelab",
        usage="plumelab [CUBE | PROJECT]\n       plumelab COMMAND [OPTIONS]",
        description="Find, name and measure gas plumes in long-wave infrared cubes.",
        epilog=f"commands:\n{commands}\n\n`plumelab COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("path", nargs="?", metavar="CUBE | PROJECT", help="open it in the window")
    parser.add_argument("--version", action="version", version=f"plumelab {__version__}")
    parser.set_defaults(run=_open_window)
    if words and not words[0].startswith("-") and not os.path.lexists(words[0]):
        parser.error(f"{words[0]} is neither a file nor a command ({', '.join(COMMANDS)})")
    return parser.parse_args(words)


def _open_window(arguments: argparse.Namespace) -> int:
    from plumelab_app.gui.launch import launch

    return launch(arguments.path)
