"""Trials as a network meets them: the task's encoding, with a prior beside it where it has one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.encoding import Encoding, FloatArray
from yoked.core.schedule import complete_schedule
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.models.networks.priors import EVEN_SHARE, as_log_priors
from yoked.models.networks.responses import answers_of, taught, why_untrainable
from yoked.support.errors import YokedError

POOL_SIZE = 5000


class Recipe(Protocol):
    """The settings of a family that its inputs depend on."""

    @property
    def dt(self) -> float: ...
    @property
    def expectation(self) -> str: ...
    @property
    def prior_rate(self) -> float: ...


@dataclass(frozen=True)
class Pool:
    """Trials from the task's training schedule, which are drawn from and given fresh noise."""

    task: Task
    network: Recipe
    trials: Trials

    @classmethod
    def of(cls, task: Task, network: Recipe, rng: np.random.Generator) -> "Pool":
        """Draw schedules until there are enough trials."""
        return cls(task, network, training_trials(task, task.training_schedule, POOL_SIZE + 1, rng))

    def draw(self, n_trials: int, rng: np.random.Generator) -> tuple[Encoding, NDArray[Any]]:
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
        return examples, answers_of(self.task, self.trials)[rows]

    def probe(self, n_trials: int, rng: np.random.Generator) -> tuple[Encoding, NDArray[Any]]:
        """Return examples and their answers, with a prior that favours no choice."""
        trials = self.trials.take(rng.integers(len(self.trials), size=n_trials))
        priors, n_choices = None, len(self.task.choices)
        if self.network.expectation == "tracked":
            priors = np.full((n_trials, n_choices), 1 / n_choices)
        examples = encode(self.task, self.network, trials, priors, 1.0, rng)
        return examples, answers_of(self.task, trials)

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
    if reason := why_untrainable(task):
        raise YokedError(reason)
    schedules = [draw(rng)]
    while sum(map(len, schedules)) < fewest:
        schedules.append(draw(rng))
    table = complete_schedule(pd.concat(schedules), rng)
    table = task.prepare(table.assign(participant="training", trial=np.arange(len(table)) + 1))
    trials = task.as_trials(table)
    if task.choices and ("answer" not in trials or (trials.answer_index == NO_CHOICE).any()):
        raise YokedError(f"A network needs the 'answer' of every trial of '{task.name}'.")
    for kind in taught(task).values():
        if kind.target not in trials or not kind.is_answered(trials[str(kind.target)]).all():
            raise YokedError(
                f"A network needs the '{kind.target}' of every trial of '{task.name}'."
            )
    return trials


def with_answers(trials: Trials) -> Trials:
    """Give a table that lacks the answers a blank column of them, which an encoding reads."""
    return trials if "answer" in trials else trials.with_columns(answer=np.full(len(trials), ""))


def encode(
    task: Task,
    network: Recipe,
    trials: Trials,
    priors: NDArray[np.float64] | None,
    noise: float,
    rng: np.random.Generator,
) -> Encoding:
    """Return the task's encoding, checked, with one more input for each choice's log prior."""
    trials = Trials(trials.columns, task.choices, task.responses)
    examples = task.encode(trials, dt=network.dt, noise=noise, rng=rng)
    if problem := examples.problem(len(trials)) or _missing_outputs(task, examples):
        raise YokedError(f"The encode method of '{task.name}' {problem}.")
    return examples if priors is None else with_prior(examples, as_log_priors(priors))


def _missing_outputs(task: Task, examples: Encoding) -> str:
    wanted = sum(kind.n_outputs for kind in task.all_responses.values())
    if type(task).decode is Task.decode and taught(task) and examples.targets.shape[2] != wanted:
        names = ", ".join(task.all_responses)
        return f"must ask for {wanted} outputs, for {names}: use yk.Encoding.of_responses"
    return ""


def with_prior(examples: Encoding, log_priors: FloatArray) -> Encoding:
    """Add an input for each choice, which holds its log prior throughout the trial."""
    stimulus = examples.inputs.reshape(*examples.inputs.shape[:2], -1)
    held = np.repeat(log_priors.astype(np.float32)[:, None], stimulus.shape[1], axis=1)
    inputs = np.concatenate([stimulus, held], axis=2)
    return replace(examples, inputs=inputs, n_standing=examples.n_standing + log_priors.shape[1])


def as_evidence(task: Task, network: Recipe, outputs: FloatArray) -> FloatArray:
    """Return outputs as support for each choice, with a lead of 1 where they meet their targets.

    A task with its own `decode` may code choices in any way, such as one output for go and no-go.
    There the support for a choice grows as the outputs near its targets.
    """
    if type(task).decode is Task.decode:
        return outputs[..., : len(task.choices)]
    rng = np.random.default_rng(0)
    trials = training_trials(task, task.training_schedule, 30 * len(task.choices), rng)
    answers, firsts = np.unique(trials.answer_index, return_index=True)
    if len(answers) < len(task.choices):
        raise YokedError(f"For twins, each choice of '{task.name}' must be an answer in training.")
    examples = encode(task, network, trials.take(firsts), None, 0.0, rng)
    targets = examples.response_window(examples.targets)[:, -1]
    widest = ((targets[:, None] - targets) ** 2).sum(axis=2).max()
    return (2 * outputs @ targets.T - (targets**2).sum(axis=1)) / widest
