"""How a network's evidence on a person's trials depends on what it expects, from a few runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.models.networks.priors import session_log_priors
from yoked.models.networks.twins.twin import Network, mean_evidence

Array = NDArray[np.float64]
NEAR, FAR = (1.0,), (1.0, 2.0, 3.0, 5.0)
"""Each choice in turn gets priors of these log odds over the others. Most people need `NEAR`."""


@dataclass(frozen=True)
class Probe:
    """Evidence on the scored trials of some sessions, with no expectations.

    Its arrays end in (choices, trials), since sums over a short last axis are slow.
    """

    task: Task
    network: Network
    sessions: Sequence[Trials]
    base: Array

    names: tuple[str, ...] = ()
    """The parameters of expectation that it has."""

    def estimate(self, gain: float, rate: float) -> tuple[Array, Array, Array]:
        """Return the evidence, and its derivatives by the gain and by the log of the rate."""
        return self.base, np.zeros_like(self.base), np.zeros_like(self.base)

    def exact(self, gains: Array, rates: Array, groups: NDArray[np.intp]) -> Array:
        """Return the twins' own evidence, where each trial has the gain and rate of its group."""
        return self.base

    def is_outrun(self, gain: float, rate: float) -> bool:
        """Say whether such a twin's priors often lie well beyond those that were run."""
        return False


@dataclass(frozen=True, kw_only=True)
class _LearningProbe(Probe):
    learned: Array
    names: tuple[str, ...] = ("prior_gain",)

    def estimate(self, gain: float, rate: float) -> tuple[Array, Array, Array]:
        return self.base + gain * self.learned, self.learned, np.zeros_like(self.base)

    def exact(self, gains: Array, rates: Array, groups: NDArray[np.intp]) -> Array:
        return self.base + gains[groups] * self.learned


@dataclass(frozen=True, kw_only=True)
class _TrackingProbe(Probe):
    levels: tuple[float, ...]
    slopes: Array
    """By level and favoured choice: what the evidence gains for each log unit below that level."""
    names: tuple[str, ...] = ("prior_gain", "prior_rate")

    def estimate(self, gain: float, rate: float) -> tuple[Array, Array, Array]:
        step = 0.01
        now, faster = self._log_priors(rate), self._log_priors(rate * np.exp(step))
        shift, by_gain, by_rate = map(self._shift, (gain * now, (gain + step) * now, gain * faster))
        return self.base + shift, (by_gain - shift) / step, (by_rate - shift) / step

    def is_outrun(self, gain: float, rate: float) -> bool:
        favours = np.ptp(gain * self._log_priors(rate), axis=0)
        return bool(np.quantile(favours, 0.75) > 1.5 * self.levels[-1])

    def exact(self, gains: Array, rates: Array, groups: NDArray[np.intp]) -> Array:
        every = np.array([g * self._log_priors(r) for g, r in zip(gains, rates, strict=True)])
        log_priors = every[groups, :, np.arange(len(groups))].astype(np.float32)
        return _run(self.task, self.network, self.sessions, log_priors)

    def _log_priors(self, rate: float) -> FloatArray:
        each = [session_log_priors(s, rate).T.compress(s.scored, axis=1) for s in self.sessions]
        return np.concatenate(each, axis=1)

    def _shift(self, log_priors: FloatArray) -> Array:
        favours, starts = log_priors - log_priors.min(axis=0), (0.0, *self.levels[:-1])
        widths = (*np.diff(starts), np.inf)
        spans = [(favours - at).clip(0, width) for at, width in zip(starts, widths, strict=True)]
        return np.einsum("lft,lfct->ct", np.array(spans, float), self.slopes)


def probe(
    task: Task, network: Network, sessions: Sequence[Trials], levels: tuple[float, ...] = NEAR
) -> Probe:
    """Run a network over the sessions: once, and again for each way in which it can expect."""
    base = _run(task, network, sessions, None)
    has_answers = all("answer" in session for session in sessions)
    if task.prior is None or not has_answers or network.expectation == "none":
        return Probe(task, network, sessions, base)
    if network.expectation == "learning":
        learned = [mean_evidence(network.learned_evidence(task, s))[s.scored] for s in sessions]
        return _LearningProbe(task, network, sessions, base, learned=np.concatenate(learned).T)
    n_choices, n_trials = base.shape
    favouring = (np.eye(n_choices) - 1 / n_choices).astype(np.float32)
    runs = [
        [_run(task, network, sessions, np.tile(level * each, (n_trials, 1))) for each in favouring]
        for level in levels
    ]
    rises = np.diff([[base] * n_choices, *runs], axis=0)
    slopes = rises / np.diff([0, *levels])[:, None, None, None]
    return _TrackingProbe(task, network, sessions, base, levels=levels, slopes=slopes)


def _run(
    task: Task, network: Network, sessions: Sequence[Trials], log_priors: FloatArray | None
) -> Array:
    """Return the evidence on the scored trials, which have these priors."""
    parts, first = [], 0
    for session in sessions:
        # All trials are run, as in a replay, so that a stimulus drawn at random is the same.
        own, n_scored = None, session.scored.sum()
        if log_priors is not None:
            own = np.zeros((len(session), log_priors.shape[1]), np.float32)
            own[session.scored] = log_priors[first : first + n_scored]
        evidence = network.evidence(task, session.unanswered(), own)
        parts.append(mean_evidence(evidence)[session.scored])
        first += n_scored
    return np.ascontiguousarray(np.concatenate(parts).T)
