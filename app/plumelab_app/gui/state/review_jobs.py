"""A review's steps, for a thread or a worker process. Nothing here may import Qt."""

from typing import TYPE_CHECKING

from plumelab.core.monitor import Monitor
from plumelab.model.review import Edit
from plumelab.project.scene import Scene
from plumelab.results.result import Result
from plumelab_app.gui.state.output import RunOutput

if TYPE_CHECKING:
    from plumelab.runs.editing import Inputs


def edited(edit: Edit, result: Result, scene: Scene | None, monitor: Monitor) -> RunOutput:
    from plumelab.runs.editing import apply_edit

    return RunOutput.final(apply_edit(result, edit, _inputs(scene), monitor))


def carried(earlier: Result, result: Result, scene: Scene | None, monitor: Monitor) -> RunOutput:
    from plumelab.runs.carrying import carry_over

    return RunOutput.final(carry_over(result, earlier, _inputs(scene), monitor)[0])


def unedited(result: Result, scene: Scene | None, monitor: Monitor) -> RunOutput:
    return RunOutput.final(result.original or result)


def _inputs(scene: Scene | None) -> "Inputs | None":
    return (scene.cube(), scene.candidates) if scene else None
