"""Running a sampler until it converges, is stopped, or reaches its last sweep."""

from dataclasses import replace

import numpy as np

from plumelab.core.errors import CannotResume
from plumelab.methods.bayesian.evidence.conditional import ConditionalOdds
from plumelab.methods.bayesian.sampling.posterior import posterior_findings
from plumelab.methods.bayesian.sampling.sampler import PriorType, Sampler
from plumelab.methods.bayesian.sampling.tally import warm_up_for
from plumelab.methods.problem import Problem
from plumelab.model.findings import Convergence, Findings
from plumelab.scoring.convergence import judge

_ROUND = 10  # sweeps; every check is at a multiple of it


def sample(problem: Problem, evidence: ConditionalOdds, prior_type: PriorType) -> Findings:
    problem.monitor.step("Starting the chains")
    return _Run(problem, evidence.chemicals, Sampler(problem, evidence, prior_type)).finish()


class _Run:
    def __init__(self, problem: Problem, chemicals: np.ndarray, sampler: Sampler) -> None:
        self._problem, self._chemicals, self._sampler = problem, chemicals, sampler
        self._names: list[str] = []
        self._history = np.empty((0, problem.settings.chains, 0))  # (trace, chain, room for sweeps)
        if problem.resume and problem.resume.sampler_state:
            if not problem.resume.traces.keys() >= set(sampler.monitored):
                raise CannotResume("Cannot resume: the saved run sampled other chemicals.")
            sampler.restore(problem.resume.sampler_state)
            self._record(problem.resume.traces, 0)
        self._verdict = self._judge(sampler.monitored)

    def finish(self) -> Findings:
        sampler, monitor, settings = self._sampler, self._problem.monitor, self._problem.settings
        while not self._done() and not (monitor.stop_requested and sampler.sweeps):
            done = sampler.sweeps
            self._record(
                sampler.advance(min(_ROUND - done % _ROUND, self._last_sweep - done)), done
            )
            if _is_checked(sampler.sweeps):
                self._verdict = self._judge(sampler.monitored)
            monitor.offer(self._view)
            self._problem.checkpoint(self._findings)
            # Effective draws grow in proportion to the sweeps, which gives the time remaining.
            draws = [each.effective_draws for each in self._verdict.diagnostics]
            rate = min(filter(None, draws), default=0) / max(self._verdict.sweeps, 1)
            expected = max(settings.min_sweeps, settings.target_draws / rate if rate else 0)
            monitor.progress(
                "Sampling", min(0.95, sampler.sweeps / min(expected, self._last_sweep))
            )
        return self._findings()

    @property
    def _last_sweep(self) -> int:
        return self._problem.settings.max_sweeps

    def _done(self) -> bool:
        sweeps = self._sampler.sweeps
        long_enough = sweeps >= self._problem.settings.min_sweeps and _is_checked(sweeps)
        return sweeps >= self._last_sweep or (long_enough and self._verdict.converged)

    def _record(self, rows: dict[str, np.ndarray], first: int) -> None:
        block = np.array(list(rows.values()))
        end = first + block.shape[2]
        if end > self._history.shape[2]:
            grown = np.empty((*block.shape[:2], 2 * end))
            if first:
                grown[..., :first] = self._history[..., :first]
            self._names, self._history = list(rows), grown
        self._history[..., first:end] = block
        self._problem.monitor.trace(rows)

    def _traces(self) -> dict[str, np.ndarray]:
        return dict(zip(self._names, self._history[..., : self._sampler.sweeps], strict=True))

    def _judge(self, names: list[str]) -> Convergence:
        settings = self._problem.settings
        return judge(
            {name: draws for name, draws in self._traces().items() if name in names},
            self._sampler.monitored,
            warm_up_for(self._sampler.sweeps),
            settings.target_rhat,
            settings.target_draws,
        )

    def _view(self) -> Findings:
        tally = self._sampler.tally
        maps = posterior_findings(
            self._problem, self._chemicals, tally.inclusion(), tally.most_probable()
        )
        return replace(maps, convergence=self._verdict)

    def _findings(self) -> Findings:
        return replace(
            self._view(),
            convergence=self._judge(self._names),
            traces=self._traces(),
            sampler_state=self._sampler.state(),
        )


def _is_checked(sweeps: int) -> bool:
    """Checks come at fixed sweeps, so that a resumed run stops where an unbroken one would."""
    return sweeps % max(_ROUND, warm_up_for(sweeps) // 5) == 0
