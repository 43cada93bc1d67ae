"""Trials as a network meets them: the task's encoding, with a prior beside it where it has one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.encoding import Encoding, FloatArray
from yoked.core.schedule import complete_schedule
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.models.networks.recurrent.recipe import RecurrentRecipe
from yoked.support.errors import YokedError

POOL_SIZE = 5000
EVEN_SHARE = 0.3
"""Every prior in training holds this much of the even one: with two choices, 0.15 to 0.85."""


@dataclass(frozen=True)
class Pool:
    """Trials from the task's training schedule, which are drawn from and given fresh noise."""

    task: Task
    network: RecurrentRecipe
    trials: Trials

    @classmethod
    def of(cls, task: Task, network: RecurrentRecipe, rng: np.random.Generator) -> "Pool":
        """Draw schedules until there are enough trials."""
        return cls(task, network, training_trials(task, task.training_schedule, POOL_SIZE + 1, rng))

    def draw(self, n_trials: int, rng: np.random.Generator) -> tuple[Encoding, NDArray[np.intp]]:
        """Return examples and their answers.

        A network that tracks a prior must learn to use one. So each of its examples gets a prior at
        random, then an answer from that prior, then a trial that has that answer.
        """
        if self.network.expectation == "tracked":
            n_choices, (by_answer, counts) = len(self.task.choices), self._by_answer
            priors = (1 - EVEN_SHARE) * rng.dirichlet(np.ones(n_choices), n_trials)
            priors += EVEN_SHARE / n_choices
            chances = (priors * (counts > 0)).cumsum(axis=1)
            answers = (rng.random((n_trials, 1)) * chances[:, -1:] >= chances).sum(axis=1)
            rows = by_answer[(counts.cumsum() - counts)[answers] + rng.integers(counts[answers])]
        else:
            priors, rows = None, rng.integers(len(self.trials), size=n_trials)
        examples = encode(self.task, self.network, self.trials.take(rows), priors, 1.0, rng)
        return examples, self.trials.answer_index[rows]

    def probe(self, n_trials: int, rng: np.random.Generator) -> tuple[Encoding, NDArray[np.intp]]:
        """Return examples and their answers, with a prior that favours no choice."""
        trials = self.trials.take(rng.integers(len(self.trials), size=n_trials))
        even = np.full((n_trials, len(self.task.choices)), 1 / len(self.task.choices))
        priors = even if self.network.expectation == "tracked" else None
        return encode(self.task, self.network, trials, priors, 1.0, rng), trials.answer_index

    @cached_property
    def _by_answer(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        answers, n_choices = self.trials.answer_index, len(self.task.choices)
        return np.argsort(answers, kind="stable"), np.bincount(answers, minlength=n_choices)


def training_trials(
    task: Task,
    draw: Callable[[np.random.Generator], pd.DataFrame],
    fewest: int,
    rng: np.random.Generator,
) -> Trials:
    """Join schedules until they hold at least so many trials, each with its answer."""
    schedules = [draw(rng)]
    while sum(map(len, schedules)) < fewest:
        schedules.append(draw(rng))
    table = complete_schedule(pd.concat(schedules), rng)
    table = task.prepare(table.assign(participant="training", trial=np.arange(len(table)) + 1))
    trials = Trials.from_table(table, task.choices)
    if "answer" not in trials or (trials.answer_index == NO_CHOICE).any():
        raise YokedError(f"A network needs the 'answer' of every trial of '{task.name}'.")
    return trials


def tracked_priors(answers: NDArray[np.intp], n_choices: int, rate: float) -> NDArray[np.float64]:
    """Return the belief before each trial: even at first, then moved towards each known answer.

    >>> tracked_priors(np.array([0, NO_CHOICE, 1]), 2, 0.5).tolist()
    [[0.5, 0.5], [0.75, 0.25], [0.75, 0.25]]
    """
    from scipy.signal import lfilter

    is_known, even = answers != NO_CHOICE, 1 / n_choices
    outcomes = np.eye(n_choices)[answers[is_known]] - even
    after = lfilter([rate], [1, rate - 1], outcomes, axis=0)
    return even + np.vstack([np.zeros(n_choices), after])[is_known.cumsum() - is_known]


def as_log_priors(priors: NDArray[np.float64]) -> FloatArray:
    """Return priors as a network gets them: logs about their mean, within the trained range."""
    logs = np.log(np.maximum(priors, EVEN_SHARE / priors.shape[1]), dtype=np.float32)
    return logs - logs.mean(axis=1, keepdims=True)


def with_answers(trials: Trials) -> Trials:
    """Give a table that lacks the answers a blank column of them, which an encoding reads."""
    return trials if "answer" in trials else trials.with_columns(answer=np.full(len(trials), ""))


def encode_session(
    task: Task,
    network: RecurrentRecipe,
    trials: Trials,
    noise: float,
    rng: np.random.Generator,
    rows: slice | NDArray[np.intp] = slice(None),
) -> Encoding:
    """Encode rows of a session. Where an answer is unknown, nothing is tracked or learned."""
    trials, priors = with_answers(trials), None
    if network.expectation == "tracked":
        priors = tracked_priors(trials.answer_index, len(task.choices), network.prior_rate)[rows]
    examples = encode(task, network, trials.take(rows), priors, noise, rng)
    is_known = trials.answer_index[rows] != NO_CHOICE
    return replace(examples, mask=examples.mask * is_known[:, None, None])


def encode(
    task: Task,
    network: RecurrentRecipe,
    trials: Trials,
    priors: NDArray[np.float64] | None,
    noise: float,
    rng: np.random.Generator,
) -> Encoding:
    """Return the task's encoding, checked, with one more input for each choice's log prior."""
    examples = task.encode(trials, dt=network.dt, noise=noise, rng=rng)
    if problem := examples.problem(len(trials)):
        raise YokedError(f"The encode method of '{task.name}' {problem}.")
    return examples if priors is None else with_prior(examples, as_log_priors(priors))


def with_prior(examples: Encoding, log_priors: FloatArray) -> Encoding:
    """Add an input for each choice, which holds its log prior throughout the trial."""
    stimulus = examples.inputs.reshape(*examples.inputs.shape[:2], -1)
    held = np.repeat(log_priors.astype(np.float32)[:, None], stimulus.shape[1], axis=1)
    inputs = np.concatenate([stimulus, held], axis=2)
    return replace(examples, inputs=inputs, n_standing=examples.n_standing + log_priors.shape[1])
