"""Commands that start and control runs."""

from collections.abc import Callable

from plumelab.methods.table import find_method
from plumelab_app.gui.shell.commands.command import Command
from plumelab_app.gui.state.run import ProjectRun
from plumelab_app.gui.state.session import Session
from plumelab_app.gui.state.tasks import Status


def run_commands(session: Session) -> dict[str, Command]:
    runs, sweeps = session.runs, session.sweeps

    def on_current(
        text: str,
        do: Callable[[ProjectRun], object],
        applies: Callable[[ProjectRun], object],
        key: str = "",
        symbol: str = "",
        tip: str = "",
        short_text: str = "",
    ) -> Command:
        return Command(
            text,
            lambda: runs.current and do(runs.current),
            lambda: runs.current and applies(runs.current),
            key,
            symbol,
            tip,
            short_text=short_text,
        )

    def status(run: ProjectRun) -> Status | None:
        return run.task.status if run.task else None

    def find() -> None:
        scene = session.document.require_scene()
        if not scene.library and find_method(scene.project.settings.method).needs_library:
            session.notifier.wanted.emit("library")
        runs.launch()

    def resume(run: ProjectRun) -> None:
        run.task.resume() if run.task and run.active else runs.resume(run)

    return {
        "run": Command(
            "&Find plumes",
            find,
            lambda: session.document.scene,
            "Ctrl+Return F5",
            "play",
            "Run the chosen method on the whole cube, with the ticked gases",
        ),
        "run-region": Command(
            "Run on the &region",
            lambda: runs.launch(on_region=True),
            lambda: session.document.scene and session.document.scene.has_region,
            "Ctrl+Shift+Return",
            "play-box-outline",
            "Run the chosen method on the drawn region alone, keeping it out of the background",
        ),
        "run-found": on_current(
            "Refine the plumes that were found",
            lambda run: runs.launch(first_pass=run),
            lambda run: (
                session.document.scene and not run.active and run.final and run.final.has_alarms
            ),
            tip="Run the chosen method on this run's plumes alone, against a new background",
            short_text="Refine plumes",
        ),
        "tick-found": on_current(
            "Tick only the gases that this run found",
            lambda run: session.editing.tick(run.gases_found, only=True),
            lambda run: session.document.scene and run.gases_found,
            tip="Make them the candidates of the next run",
        ),
        "pause": on_current(
            "&Pause",
            lambda run: run.task.pause() if run.task else None,
            lambda run: status(run) == Status.RUNNING,
            "F6",
            "pause",
        ),
        "resume": on_current(
            "Res&ume",
            resume,
            lambda run: status(run) == Status.PAUSED or (session.document.scene and run.can_resume),
            "F7",
            "play-outline",
            "Carry on from where it paused, stopped or crashed",
        ),
        "stop": on_current(
            "&Stop and keep",
            runs.stop,
            lambda run: run.active,
            "F8",
            "stop",
            "A sampler keeps what it has. Press again to stop at once.",
        ),
        "extend": on_current(
            "&Extend",
            runs.extend,
            lambda run: session.document.scene and run.can_extend,
            symbol="fast-forward-outline",
            tip="Sample for as long again",
        ),
        "repeat": on_current(
            "Run again on this scene", runs.repeat, lambda run: session.document.scene
        ),
        "remove-run": on_current(
            "Remove this run", runs.remove, lambda run: True, symbol="trash-can-outline"
        ),
        "remove-sweep": Command(
            "Remove this sweep",
            lambda: sweeps.remove(sweeps.current) if sweeps.current else None,
            lambda: sweeps.current,
        ),
    }
