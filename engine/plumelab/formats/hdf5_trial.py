"""Reading an HDF5 file's strings in another process first.

On some damage the HDF5 library crashes, or loops for ever while it holds Python's lock, so that no
thread can interrupt it. One process serves every file, since starting it takes longer than a trial.
It is not started by `multiprocessing`, which would run the user's script again.
"""

import atexit
import faulthandler
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import h5py

from plumelab.formats.hdf5_access import entry_leading_outside, open_despite_lock

_PATIENCE = 5.0  # seconds for one group or dataset
_MOST_STRINGS = 2**16  # a longer dataset could be slow without being damaged
_lock = threading.Lock()


def trial_read(path: Path) -> None:
    """Raise `ValueError` if the file ends the trial process. Other faults are the reader's."""
    with _lock:
        if _process(os.getpid()).poll() is not None:
            _stop()
        process, survived = _process(os.getpid()), False
        assert process.stdin and process.stdout
        try:
            print(json.dumps([str(path.absolute()), _PATIENCE]), file=process.stdin, flush=True)
            # A process that cannot start says nothing about the file.
            began = "began\n" in process.stdout
            survived = "ended\n" in process.stdout
        finally:
            if not survived:
                _stop()
    if began and not survived:
        raise ValueError("it is damaged: the HDF5 library hangs or crashes on it")


@cache
def _process(_owner: int) -> "subprocess.Popen[str]":
    """By the owner's process id, so that a forked copy starts its own."""
    atexit.register(_stop)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _stop() -> None:
    with suppress(OSError), _process(os.getpid()) as process:
        process.kill()
    _process.cache_clear()
    atexit.unregister(_stop)


def _read_strings(path: Path, patience: float) -> None:
    def wind_watchdog() -> None:
        faulthandler.dump_traceback_later(patience, exit=True)  # it needs no lock of Python's

    def read(_name: str, item: h5py.HLObject) -> None:
        wind_watchdog()
        for key in item.attrs:
            with suppress(Exception):
                item.attrs[key]
        with suppress(Exception):
            strings = isinstance(item, h5py.Dataset) and item.dtype.hasobject
            if strings and item.size <= _MOST_STRINGS:
                item[()]

    wind_watchdog()
    with open_despite_lock(path) as file:
        if not entry_leading_outside(file):
            read("/", file)
            file.visititems(read)


if __name__ == "__main__":
    for request in sys.stdin:
        name, seconds = json.loads(request)
        print("began", flush=True)
        with suppress(Exception):
            _read_strings(Path(name), seconds)
        faulthandler.cancel_dump_traceback_later()
        print("ended", flush=True)
