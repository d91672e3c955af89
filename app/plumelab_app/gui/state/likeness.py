"""Which of the library's gases this cube's bands can hardly tell apart, or do not cover."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from plumelab.project.scene import Scene
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.threads import Latest, Threads

LOOK_ALIKE = 0.85  # cosine after whitening
_BATCH = 16


class Likeness(QObject):
    changed = Signal()

    def __init__(self, document: OpenProject, threads: Threads) -> None:
        super().__init__(document)
        self._document = document
        self.alike: dict[str, dict[str, float]] = {}  # the most alike first
        self.uncovered: set[str] = set()
        self._key: object = None
        self._job = Latest(threads)

    def refresh(self) -> None:
        """Called once the image is on show, so as not to delay it."""
        scene = self._document.scene
        if (key := scene and (scene.plain, scene.library)) != self._key:
            self._key = key
            self._job.cancel()
            self._show(({}, set()))
            if scene and scene.library:
                # A cube with no usable data has no look-alikes; a run will say what is wrong.
                self._job.request(lambda: _compare(scene), self._show, lambda error: None)

    def _show(self, found: tuple[dict[str, dict[str, float]], set[str]]) -> None:
        self.alike, self.uncovered = found
        self.changed.emit()


def _compare(scene: Scene) -> tuple[dict[str, dict[str, float]], set[str]]:
    from plumelab.background.survey import survey
    from plumelab.physics.response import band_average

    assert scene.library
    seen, library, names = survey(scene.plain), scene.library, scene.library.names
    bands = scene.plain.bands[seen.good]
    absorption = np.hstack(
        [
            band_average([library[name] for name in names[start : start + _BATCH]], bands)
            for start in range(0, len(names), _BATCH)
        ]
    )
    covered = np.isfinite(absorption).all(0)
    whitened = seen.background.whitening @ np.nan_to_num(absorption)
    whitened /= np.maximum(np.linalg.norm(whitened, axis=0), 1e-300)
    cosine = np.abs(whitened.T @ whitened)
    np.fill_diagonal(cosine, 0)
    alike = {
        name: {names[n]: float(row[n]) for n in np.argsort(-row)[:8] if row[n] >= LOOK_ALIKE}
        for name, row in zip(names, cosine, strict=True)
        if row.max() >= LOOK_ALIKE
    }
    return alike, {name for name, whole in zip(names, covered, strict=True) if not whole}
