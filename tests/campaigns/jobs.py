"""Jobs that misbehave, in a module that worker processes can import."""

import os
import time

from plumelab.campaigns import batch
from plumelab.core.errors import PlumelabError

_do_cube = batch._do_cube


def scaled(factor, job, monitor):
    match job:
        case "crash":
            os._exit(7)
        case "refuse":
            raise PlumelabError("No.")
        case "bug":
            return 1 / 0
        case "hang":
            time.sleep(100)
        case ("crash once", marker):
            if not marker.exists():
                marker.touch()
                os._exit(7)
            return "recovered"
    return factor * job


def crash_on_poison(inputs, job, monitor):
    if job[0].stem == "poison":
        os._exit(7)
    return _do_cube(inputs, job, monitor)
