"""The command that repeats a sweep."""

from collections.abc import Iterable

import numpy as np

from plumelab.campaigns.sweep_plan import SweepPlan
from plumelab.campaigns.sweep_result import Sweep
from plumelab.model.settings import Settings
from plumelab.reports.command_words import (
    Words,
    command_text,
    cube_options,
    library_options,
    option,
    setting_options,
)


def replay_command(sweep: Sweep) -> str:
    """For a POSIX shell. CUBE and LIBRARY stand for inputs that were in memory."""
    plan, plume, defaults = sweep.plan, sweep.plan.plume, SweepPlan(gas="")
    if plume.shape == "polygon":
        shape = [_numbers("--vertex", vertex) for vertex in plume.vertices]
    else:
        shape = [option("shape", plume.shape), _numbers("--size", plume.size)]
        shape += [_numbers("--angle", [plume.angle])] if plume.angle else []
    parts = [
        ("plumelab", "sweep", sweep.cube_files[0].path if sweep.cube_files else "CUBE"),
        *cube_options(sweep.cube_files, sweep.open_options, sweep.bad_bands),
        *library_options(sweep.library_paths, sweep.candidates),
        option("gas", plan.gas),
        *(option("method", method) for method in plan.methods),
        _numbers("--amounts", plan.amounts),
        _numbers("--contrasts", plan.contrasts),
        *shape,
        option("profile", plume.profile),
        *([option("plume_seed", plume.seed)] if plume.seed else []),
        *([_numbers("--blur", [plume.blur])] if plume.blur else []),
        *(_numbers("--at", site.centre) for site in sweep.sites),
        *(
            option(name, getattr(plan, name))
            for name in ("coverage", "target_rate", "context_pixels")
            if getattr(plan, name) != getattr(defaults, name)
        ),
        *setting_options(
            sweep.settings, [name for name in Settings.__struct_fields__ if name != "method"]
        ),
        option("out", "replay-sweep.h5"),
    ]
    return command_text(parts, wrapped=True)


def _numbers(flag: str, values: Iterable[float]) -> Words:
    """Without exponents: argparse takes -1e-05 for an option."""
    return (flag, *(np.format_float_positional(value, trim="-") for value in values))
