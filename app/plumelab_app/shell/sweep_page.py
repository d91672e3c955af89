"""Hosts the detection-limit study: tells it of the scene, and keeps its sweeps in the project."""

from contextlib import suppress

from plumelab.campaigns.sweep_result import Sweep
from plumelab.errors import PlumelabError
from plumelab_app.panel import Actions, Panel
from plumelab_app.panels.sweep import SweepPanel
from plumelab_app.state.session import Session
from plumelab_app.widgets.controls import column


class SweepPage(Panel):
    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__(session, actions)
        self.study = SweepPanel(session.tasks)
        self.study.sweep_finished.connect(self._keep)
        self._abandoned = False
        self.setLayout(column(self.study))
        self.follow(session.scene_changed, session.selection.shape_changed, session.sweep_changed)
        session.started.connect(self._stop_study)

    def refresh(self) -> None:
        session, scene, candidates = self.session, self.session.scene, None
        with suppress(PlumelabError):
            candidates = scene.candidates if scene else None
        cube = scene.plain if scene else None
        self.study.set_scene(cube, candidates, session.project.settings, session.selection.plume)
        latest = session.sweeps[-1] if session.sweeps else None
        if not self.study.busy and self.study.sweep is not latest:
            self.study.show_sweep(latest)

    def shutdown(self) -> None:
        self.study.shutdown()

    def _keep(self, sweep: Sweep) -> None:
        abandoned, self._abandoned = self._abandoned, False
        if not abandoned:
            self.session.add_sweep(sweep)
        self.invalidate()

    def _stop_study(self) -> None:
        """A study of the last project's cube must not end up in this one."""
        self._abandoned = self.study.busy
        self.study.shutdown()
