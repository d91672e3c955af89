"""Where the bundle's programs start."""

import os
import sys

from plumelab_app.cli.main import main

if __name__ == "__main__":
    # A program without a console has no standard streams on Windows.
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:
            setattr(sys, stream, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
    sys.exit(main())
