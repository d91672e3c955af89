"""Makes each panel from the parts of the session that it uses."""

from functools import partial

from plumelab_app.gui.panels.base import Actions, Deferred, Panel
from plumelab_app.gui.panels.catalogue import CataloguePanel
from plumelab_app.gui.panels.compare import ComparePanel
from plumelab_app.gui.panels.confusion import ConfusionPanel
from plumelab_app.gui.panels.cube import CubePanel
from plumelab_app.gui.panels.evidence import EvidencePanel
from plumelab_app.gui.panels.findings import FindingsPanel
from plumelab_app.gui.panels.library import LibraryPanel
from plumelab_app.gui.panels.plume import PlumePanel
from plumelab_app.gui.panels.review_marks import ReviewMarks
from plumelab_app.gui.panels.runs import RunsPanel
from plumelab_app.gui.panels.scene import ScenePanel
from plumelab_app.gui.panels.settings import SettingsPanel
from plumelab_app.gui.panels.signature import SignaturePanel
from plumelab_app.gui.panels.spectrum import SpectrumPanel
from plumelab_app.gui.panels.traces import TracesPanel
from plumelab_app.gui.panels.welcome import WelcomePanel
from plumelab_app.gui.shell.dialogs import Dialogs
from plumelab_app.gui.state.session import Session


class Panels:
    def __init__(self, session: Session, actions: Actions) -> None:
        self._session, self._actions = session, actions
        document, runs, selection = session.document, session.runs, session.selection
        display, editing, loader = session.display, session.editing, session.loader
        likeness, notifier = session.likeness, session.notifier
        threads, chores = session.threads, session.chores
        self.scene = ScenePanel(
            document,
            runs,
            selection,
            display,
            editing,
            loader,
            likeness,
            notifier,
            threads,
            actions,
        )
        for view in (self.scene.view, self.scene.map):
            ReviewMarks(view, session.reviewing, runs, selection)
        self.welcome = WelcomePanel(document, session.preferences, actions)
        self.library = LibraryPanel(
            document, selection, editing, loader, likeness, notifier, actions
        )
        self.spectrum = SpectrumPanel(
            document, selection, display, editing, notifier, threads, actions
        )
        self.docked: dict[str, Panel] = {
            "library": self.library,
            "cube": CubePanel(document, editing, loader, notifier, actions),
            "spectrum": self.spectrum,
            "signature": SignaturePanel(document, selection, display, likeness, threads),
            "evidence": EvidencePanel(
                document, runs, selection, display, session.reviewing, notifier, chores
            ),
            "traces": TracesPanel(document, runs, notifier, chores),
            "runs": RunsPanel(document, runs, actions),
            "findings": FindingsPanel(document, runs, selection, display, notifier, actions),
            "confusion": ConfusionPanel(document, runs, selection),
            "plume": PlumePanel(document, selection, display, editing, threads, actions),
            "settings": SettingsPanel(document, actions),
        }
        for name in ("stretch", "regions", "profile", "review"):
            self.docked[name] = Deferred(document, partial(self._make_deferred, name))

    def _make_deferred(self, name: str) -> Panel:
        from plumelab_app.gui.panels import profile, regions, review, stretch

        session, actions = self._session, self._actions
        document, display, threads = session.document, session.display, session.threads
        if name == "review":
            parts = session.runs, session.selection, session.reviewing, session.notifier
            return review.ReviewPanel(document, *parts, actions)
        if name == "stretch":
            return stretch.StretchPanel(document, display)
        if name == "profile":
            return profile.ProfilePanel(document, display, threads, actions)
        return regions.RegionsPanel(
            document,
            session.selection,
            display,
            session.editing,
            session.notifier,
            threads,
            actions,
        )

    def make_sequence_page(self, dialogs: Dialogs) -> Panel:
        from plumelab_app.gui.panels.sequence import SequencePanel
        from plumelab_app.gui.state.sequence import SequenceState

        session = self._session
        document, notifier, threads = session.document, session.notifier, session.threads
        state = SequenceState(document, notifier, threads, session.tasks, session.chores)
        return SequencePanel(document, state, notifier, threads, dialogs)

    def make_page(self, name: str) -> Panel:
        """These are made when first wanted, to keep them off the start-up path."""
        session, actions = self._session, self._actions
        document, runs, selection = session.document, session.runs, session.selection
        notifier, threads, chores = session.notifier, session.threads, session.chores
        if name == "sweep":
            from plumelab_app.gui.panels.sweep import SweepPanel

            return SweepPanel(document, session.sweeps, selection, notifier, actions)
        if name == "catalogue":
            return CataloguePanel(document, runs, threads, chores)
        return ComparePanel(document, runs, selection, session.display, notifier, threads, chores)
