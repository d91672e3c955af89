"""Where the bundle's programs start."""

import os
import runpy
import sys

from plumelab_app.cli.main import main

if __name__ == "__main__":
    # A program without a console has no standard streams on Windows.
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:
            setattr(sys, stream, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
    # The engine starts this program, as it would start Python, to try out HDF5 files.
    if sys.argv[1:] == ["-P", "-m", "plumelab.formats.hdf5_trial"]:
        runpy.run_module(sys.argv[-1], run_name="__main__")
    else:
        sys.exit(main())
