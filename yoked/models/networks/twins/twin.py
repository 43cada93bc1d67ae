"""The twin itself: a network's evidence, read out with a person's noise, bias and lapses."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Protocol, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray, lead
from yoked.core.responses.kind import Floats, Values
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.models.networks.priors import session_log_priors
from yoked.models.networks.responses import CONFIDENCE
from yoked.models.networks.twins.confidence import Criteria
from yoked.models.networks.twins.reports import Reports, Scatter

_N_LEADS = 20_000
_N_ENCODINGS = 12


class Network(Protocol):
    """A `TrainedNetwork`, as its twins see it."""

    @property
    def name(self) -> str: ...
    @property
    def number(self) -> int: ...
    @property
    def expectation(self) -> str: ...
    @property
    def prior_gain(self) -> float: ...
    @property
    def prior_rate(self) -> float | None: ...
    def with_noise(self, input_noise: float) -> Self: ...
    def with_prior(self, gain: float, rate: float | None = None) -> Self: ...
    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses: ...
    def evidence(
        self, task: Task, trials: Trials, log_priors: FloatArray | None = None
    ) -> FloatArray: ...
    def report_outputs(self, task: Task, trials: Trials, seed: int = 0) -> dict[str, Floats]: ...
    def learned_evidence(self, task: Task, trials: Trials) -> FloatArray: ...
    def response_times(
        self, evidence: FloatArray, choices: NDArray[np.intp]
    ) -> NDArray[np.float64]: ...


@dataclass(frozen=True, eq=False)
class UnfittedTwin:
    """A network that faces a person's trials as it was trained."""

    network: Network

    @property
    def name(self) -> str:
        """Becomes the `source` of its trials."""
        return self.network.name

    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Answer one session in order."""
        return self.network.respond(task, trials, rng)


@dataclass(frozen=True, eq=False)
class ReportTwin:
    """A network that makes no choice, and reports with a person's noise and lapses."""

    network: Network
    scatters: Mapping[str, Scatter]
    """By response."""

    @property
    def name(self) -> str:
        """Becomes the `source` of its trials."""
        return self.network.name

    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Answer one session."""
        return Responses.of(**_draw_reports(self.network, self.scatters, task, trials, rng))


@dataclass(frozen=True, eq=False)
class NetworkTwin:
    """A network that chooses by a softmax of ``evidence / noise + bias``, or lapses and guesses."""

    network: Network
    """With the person's prior gain and rate. Its `encode` and `dynamics` give the activity."""
    noise: float
    """The scale of the Gumbel noise on each choice's evidence."""
    bias: tuple[float, ...]
    """In log odds, for each choice."""
    p_lapse: float
    scatters: Mapping[str, Scatter] = field(default_factory=dict)
    """For each later response that has a target."""
    criteria: Criteria | None = None
    """For its confidence, if the person rated theirs."""

    @property
    def name(self) -> str:
        """Becomes the `source` of its trials."""
        return self.network.name

    def evidence(self, task: Task, trials: Trials) -> FloatArray:
        """Return the network's support for each choice, of shape (trials, steps, choices)."""
        kept = _last_run.get(trials)
        if kept is None or kept[0] is not self or kept[1] is not task:
            _last_run.clear()
            kept = _last_run[trials] = self, task, self._run(task, trials)
        return kept[2]

    def probabilities(self, task: Task, trials: Trials) -> NDArray[np.float64]:
        """Return the probability of each choice on each trial of a session."""
        evidence = mean_evidence(self.evidence(task, trials))
        return choice_probabilities(evidence, self.noise, self.bias, self.p_lapse)

    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Answer one session. One draw of noise gives a trial its choice, time and confidence."""
        evidence = self.evidence(task, trials)
        n_trials, n_steps, n_choices = evidence.shape
        offsets = self.noise * (self.bias + rng.gumbel(size=(n_trials, n_choices)))
        decided = (mean_evidence(evidence) + offsets).argmax(axis=1)
        # The offsets build up as a drift does, and have that size on average.
        growth = 2 * np.arange(1, n_steps + 1) / (n_steps + 1)
        noisy = (evidence + growth[:, None] * offsets[:, None]).astype(np.float32)
        times = self.network.response_times(noisy, decided)
        lapses = rng.random(n_trials) < self.p_lapse
        choices = np.where(lapses, rng.integers(n_choices, size=n_trials), decided)
        is_pressed = np.array([choice != task.withheld for choice in task.choices])
        columns = _draw_reports(self.network, self.scatters, task, trials, rng)
        if self.criteria:
            leads = lead(mean_evidence(evidence) + offsets, choices)
            columns[CONFIDENCE] = self.criteria.rate(leads)
        return Responses(choices, np.where(is_pressed[choices], times, np.nan), columns)

    def _run(self, task: Task, trials: Trials) -> FloatArray:
        # A copy, so that no twin of a large study holds on to a kernel.
        network, gain = copy(self.network), self.network.prior_gain
        if gain and network.prior_rate is not None:
            log_priors = session_log_priors(trials, network.prior_rate)
            return network.evidence(task, trials, gain * log_priors)
        evidence = network.evidence(task, trials)
        if gain and network.expectation == "learning":
            return evidence + gain * network.learned_evidence(task, trials)
        return evidence


_last_run: WeakKeyDictionary[Trials, tuple[NetworkTwin, Task, FloatArray]] = WeakKeyDictionary()
"""A session's probabilities and responses are asked for in turn, and so cost one run."""


def mean_outputs(network: Network, task: Task, trials: Trials) -> dict[str, Floats]:
    """Return what reports rest on: the mean outputs over whatever the encoding draws at random.

    One draw, such as of the items' places, would give errors that the person had no cause to share.
    """
    runs = [network.report_outputs(task, trials, seed) for seed in range(2)]
    if any(not np.array_equal(runs[0][name], runs[1][name]) for name in runs[0]):
        runs += [network.report_outputs(task, trials, seed) for seed in range(2, _N_ENCODINGS)]
    return {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}


def _draw_reports(
    network: Network,
    scatters: Mapping[str, Scatter],
    task: Task,
    trials: Trials,
    rng: np.random.Generator,
) -> dict[str, Values]:
    outputs = mean_outputs(copy(network), task, trials) if scatters else {}
    return {
        name: Reports(task.responses[name], outputs[name]).draw(scatter, rng)
        for name, scatter in scatters.items()
    }


def draw_leads(
    evidence: NDArray[np.float64], noise: float, bias: tuple[float, ...], p_lapse: float
) -> NDArray[np.float64]:
    """Return how far a twin's choices lead, in many runs over trials with this mean evidence."""
    rng, repeated = np.random.default_rng(0), np.tile(evidence, (_N_LEADS // len(evidence) + 1, 1))
    noisy = repeated + noise * (bias + rng.gumbel(size=repeated.shape))
    lapses, guesses = rng.random(len(noisy)) < p_lapse, rng.integers(len(bias), size=len(noisy))
    return lead(noisy, np.where(lapses, guesses, noisy.argmax(axis=1)))


def mean_evidence(evidence: NDArray[Any]) -> NDArray[np.float64]:
    """Return what a choice rests on: the mean over the window, of shape (trials, choices)."""
    return np.einsum("tsc->tc", evidence).astype(float) / evidence.shape[1]


def choice_probabilities(
    evidence: NDArray[np.float64], noise: float, bias: tuple[float, ...], p_lapse: float
) -> NDArray[np.float64]:
    """Return each choice's probability, given the mean evidence.

    >>> choice_probabilities(np.array([[0.0, 0.0], [9.0, 0.0]]), 0.1, (0, 0), 0.2).tolist()
    [[0.5, 0.5], [0.9, 0.1]]
    """
    from scipy.special import softmax

    return (1 - p_lapse) * softmax(evidence / noise + bias, axis=1) + p_lapse / len(bias)
