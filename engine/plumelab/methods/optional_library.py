"""The problem of a method that uses no signature, for which a library only helps the screening."""

from functools import cached_property

import numpy as np

from plumelab.background.screening import Suspects, library_suspects
from plumelab.methods.candidates import Candidates, NothingToSearchFor, candidates_on
from plumelab.methods.problem import Problem

_WIDTHS = (1 / 128, 1 / 40)  # of the spectral range: a Q branch, and a heavy molecule's band


class ProblemWithOptionalLibrary(Problem):
    @cached_property
    def candidates(self) -> Candidates:
        note = "There was no library, so no gas was searched for by name."
        try:
            if self.library:
                return candidates_on(self.library.signatures, self.bands)
        except NothingToSearchFor as cause:
            note = str(cause)
        nothing = np.zeros((len(self.bands), 0))
        return Candidates((), nothing, nothing.astype(bool), {}, (note,))

    @cached_property
    def screening(self) -> Suspects:
        """Without candidates, single absorption bands all along the range stand in for the gases.

        Plumes left in the background would raise the threshold until they hardly passed it.
        """
        if self.spectra:
            return super().screening
        along, shapes = np.linspace(0, 1, len(self.bands)), []
        for width in np.unique(np.maximum(_WIDTHS, 0.5 / len(along))):
            centres = np.arange(width, 1, 2 * width)[:, None]
            shapes.append(np.exp(-0.5 * np.square((along - centres) / width)))
        passed = self.atmosphere.transmittance if self.atmosphere else 1
        signatures, pool = np.vstack(shapes) * passed, self._background_pool
        found = library_suspects(self.data, signatures, self.air_contrast, pool, self.monitor)
        return found._replace(strength=np.zeros(0))
