"""Running a sampler until it converges, is stopped, or reaches its last sweep."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from plumelab.core.errors import CannotResume
from plumelab.core.monitor import Monitor
from plumelab.methods.bayesian.priors.spatial import PERIOD
from plumelab.methods.bayesian.sampling.counts import warm_up_for
from plumelab.methods.bayesian.sampling.sampler import Sampler
from plumelab.model.findings import Convergence, Findings
from plumelab.model.settings import Settings
from plumelab.scoring.convergence import judge


class SamplerDriver:
    """`maps` makes findings of (M, pixels) inclusion probabilities and most probable mixtures."""

    def __init__(
        self,
        sampler: Sampler,
        settings: Settings,
        maps: Callable[[np.ndarray, np.ndarray], Findings],
        monitor: Monitor,
        resume: Findings | None,
    ) -> None:
        self._sampler, self._settings, self._maps, self._monitor = sampler, settings, maps, monitor
        self._names: list[str] = []
        self._history = np.empty((0, settings.chains, 0))  # (trace, chain, room for sweeps)
        if resume and resume.sampler_state:
            if not resume.traces.keys() >= set(sampler.monitored):
                raise CannotResume("Cannot resume: the saved run sampled other chemicals.")
            sampler.restore(resume.sampler_state)
            self._record(resume.traces, 0)
        self._convergence = self._judge(sampler.monitored)

    def run(self, checkpoint: Callable[[Callable[[], Findings]], None]) -> Findings:
        sampler, monitor, settings = self._sampler, self._monitor, self._settings
        while not self._done() and not (monitor.stop_requested and sampler.sweeps):
            done = sampler.sweeps
            self._record(sampler.advance(self._last_sweep - done), done)
            if _is_checked(sampler.sweeps):
                self._convergence = self._judge(sampler.monitored)
            monitor.offer(self._view)
            checkpoint(self._findings)
            # Effective draws grow in proportion to the sweeps, which gives the time remaining.
            draws = [each.effective_draws for each in self._convergence.diagnostics]
            rate = min(filter(None, draws), default=0) / max(self._convergence.sweeps, 1)
            expected = max(settings.min_sweeps, settings.target_draws / rate if rate else 0)
            monitor.progress(
                "Sampling", min(0.95, sampler.sweeps / min(expected, self._last_sweep))
            )
        return self._findings()

    @property
    def _last_sweep(self) -> int:
        return self._settings.max_sweeps

    def _done(self) -> bool:
        sweeps = self._sampler.sweeps
        long_enough = sweeps >= self._settings.min_sweeps and _is_checked(sweeps)
        return sweeps >= self._last_sweep or (long_enough and self._convergence.converged)

    def _record(self, rows: dict[str, np.ndarray], first: int) -> None:
        block = np.array(list(rows.values()))
        end = first + block.shape[2]
        if end > self._history.shape[2]:
            grown = np.empty((*block.shape[:2], 2 * end))
            if first:
                grown[..., :first] = self._history[..., :first]
            self._names, self._history = list(rows), grown
        self._history[..., first:end] = block
        self._monitor.trace(rows)

    def _traces(self) -> dict[str, np.ndarray]:
        return dict(zip(self._names, self._history[..., : self._sampler.sweeps], strict=True))

    def _judge(self, names: list[str]) -> Convergence:
        settings = self._settings
        return judge(
            {name: draws for name, draws in self._traces().items() if name in names},
            self._sampler.monitored,
            warm_up_for(self._sampler.sweeps),
            settings.target_rhat,
            settings.target_draws,
        )

    def _view(self) -> Findings:
        counts = self._sampler.counts
        maps = self._maps(counts.inclusion(), counts.most_probable())
        return replace(maps, convergence=self._convergence)

    def _findings(self) -> Findings:
        return replace(
            self._view(),
            convergence=self._judge(self._names),
            traces=self._traces(),
            sampler_state=self._sampler.state(),
        )


def _is_checked(sweeps: int) -> bool:
    """Checks come at fixed sweeps, so that a resumed run stops where an unbroken one would."""
    return sweeps % max(PERIOD, warm_up_for(sweeps) // 5) == 0
