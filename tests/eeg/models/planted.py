"""Small epochs made directly, from simulated people whose EEG has a known cause."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

import yoked as yk
from yoked.eeg.models.recording import Entrants, ModelPlan
from yoked.eeg.models.result import pool_models
from yoked.eeg.models.settings import EegModelSettings
from yoked.eeg.single_trials import SingleTrials
from yoked.experiments import Orientation
from yoked.models import FixedCriterion, LearnedPrior
from yoked.models.observers.history import expectations

TASK = Orientation(n_trials=400, n_block_trials=80, n_practice=0)
CHANNELS = ["a", "b", "c", "d"]
TIMES_S = np.arange(6) / 10
WAVE = np.array([0, 0, 1, 1, 1, 0])


@dataclass(frozen=True)
class Transitions(FixedCriterion):
    """Learns how often the answer repeats."""

    def latents(self, trials):
        answers = trials.answer_index
        p_repeat = (
            0.5 + lfilter([0.15], [1, -0.85], np.r_[0, 0, (np.diff(answers) == 0) - 0.5])[:-1]
        )
        return expectations(trials, np.where(np.r_[0, answers[:-1]], p_repeat, 1 - p_repeat))


@dataclass(frozen=True)
class Jagged(FixedCriterion):
    """Holds only steep functions of the stimulus, which no spline follows."""

    def latents(self, trials):
        return dict(zip("abc", jagged(trials).T, strict=True))


@dataclass(frozen=True)
class Tiring(FixedCriterion):
    """Holds only slow functions of time."""

    def latents(self, trials):
        return dict(zip("abc", slow(len(trials)).T, strict=True))


def jagged(trials):
    deg = trials["stimulus_deg"]
    return np.column_stack([np.sin(2 * deg), np.sign(deg - 3), np.exp(-(deg**2) / 2)])


def slow(n_trials):
    t = np.arange(n_trials)
    return np.column_stack([t / n_trials, np.exp(-t / 30), np.sin(t / 25)])


def people(n_people, seed, task=TASK, **settings):
    """Return the plan, and sessions with response times that follow the evidence."""
    trials = yk.simulate(task, LearnedPrior(alpha=0.1), n_participants=n_people, seed=seed)
    noise = np.random.default_rng(seed).lognormal(0, 0.25, len(trials))
    trials["response_time"] = (0.35 + 0.4 * np.exp(-trials["evidence"].abs() / 10)) * noise
    plan, trials = ModelPlan.of(task, trials, EegModelSettings(**settings), (0, 0.5), None)
    return plan, task.as_trials(trials).sessions()


def planted(rng, sources, size):
    """Give each column of (trials, sources) a pattern of its own, at `size` SDs of the noise."""
    z = (sources - sources.mean(axis=0)) / sources.std(axis=0)
    patterns = rng.normal(size=(z.shape[1], len(CHANNELS))) / np.sqrt(len(CHANNELS))
    return size * (z @ patterns)[:, :, None] * WAVE


def eeg_of_the_trials(rng, session, *, size=1.0, drift=1.0):
    """Return noise, drift, and potentials of the stimulus, an error and the response."""
    answer, choice, rt = session.answer_index, session.choice_index, session["response_time"]
    causes = np.column_stack([jagged(session), session["evidence"], answer, answer != choice])
    uv = rng.normal(size=(len(session), len(CHANNELS), len(TIMES_S))) + planted(rng, causes, size)
    uv += planted(rng, np.roll(causes[:, 3:], 1, axis=0), size / 2)
    motor = np.exp(-(((TIMES_S - rt[:, None]) / 0.1) ** 2)) * (choice[:, None] - 0.3)
    uv += 3 * size * motor[:, None] * rng.normal(size=(len(CHANNELS), 1))
    walks = rng.normal(size=(len(session), 2)).cumsum(axis=0)
    return uv + planted(rng, np.column_stack([slow(len(session)), walks]), drift)


def state(model, session):
    return np.column_stack(list(model.latents(session).values()))


def compared(plan, sessions, uvs, models, task=TASK):
    entrants, records = Entrants(models, seed=0), {}
    for session, uv in zip(sessions, uvs, strict=True):
        every = SingleTrials(uv, {"trial": session["trial"]}, TIMES_S, CHANNELS)
        records[session.key[2:]] = plan.score(task, session, entrants.of(task, session), every)
    return pool_models(records, plan, n_permutations=200, seed=0)
