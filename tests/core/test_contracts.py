from dataclasses import dataclass, replace

import numpy as np
import pytest

import yoked as yk
from yoked import experiments, models
from yoked.experiments import Flicker, Orientation, Tones

OBSERVERS = [
    *[(Tones, name) for name in ("Probabilistic", "Signal", "RandomChoice", "Psychometric")],
    (Tones, "LearningProbabilistic"),
    *[
        (task, name)
        for task in (Flicker, Orientation)
        for name in ("FixedCriterion", "LearnedPrior", "ConservativePrior", "Diffusion")
    ],
]


def broken(outcomes):
    return [outcome.promise.partition(": ")[2] for outcome in outcomes if outcome.problem]


@pytest.mark.parametrize("name", experiments.__all__)
def test_our_tasks_keep_their_promises(name):
    design = {"n_block_trials": 10} if name == "Counting" else {}  # its scenes are slow to draw
    assert not broken(yk.check_task(getattr(experiments, name)(**design)))


@pytest.mark.parametrize(("task", "name"), OBSERVERS)
def test_our_observers_keep_their_promises(task, name):
    assert [o for o in yk.check_observer(getattr(models, name)(), task()) if o.problem] == []


@dataclass(frozen=True)
class Unseeded(Orientation):
    def schedule(self, rng, **where):
        return super().schedule(np.random.default_rng(), **where)


@dataclass(frozen=True)
class Mislabelled(Orientation):
    def schedule(self, rng, **where):
        return super().schedule(rng, **where).assign(p_a=0.9)


@dataclass(frozen=True)
class SharedCode(Orientation):
    triggers = {"A": 21, "B": 21}  # noqa: RUF012


@dataclass(frozen=True)
class NeverAsks(Orientation):
    def timeline(self, trial):
        return [replace(event, opens_response=False) for event in super().timeline(trial)]


@pytest.mark.parametrize(
    ("task", "promise"),
    [
        (Unseeded, "a seed fixes the schedule"),
        (Mislabelled, "proportions are as declared"),
        (SharedCode, "trigger codes are unique"),
        (NeverAsks, "timelines can be presented"),
    ],
)
def test_a_faulty_task_is_caught(task, promise):
    assert promise in broken(yk.check_task(task()))


@dataclass(frozen=True)
class Coin(yk.Observer):
    p: float = yk.parameter(0.3, bounds=(0.01, 0.99))

    def predict(self, trials):
        return np.tile([1 - self.p, self.p], (len(trials), 1))


class Peeks(Coin):
    def predict(self, trials):
        return np.where(trials.answer_index[:, None] == [0, 1], 0.8, 0.2)


class LooksAhead(Coin):
    def predict(self, trials):
        p = np.full(len(trials), np.mean(trials["evidence"] > 0))
        return np.column_stack([1 - p, p])


class Leaks(Coin):
    def predict(self, trials):
        return super().predict(trials) * min(1, 1.5 - self.p)


class OtherLikelihood(Coin):
    def log_likelihood(self, trials):
        return np.full(len(trials), np.log(0.5))


class OtherSamples(Coin):
    def sample(self, trials, rng):
        return Coin(0.6).sample(trials, rng)


class OtherGradient(Coin):
    def gradient(self, trials, names, weights):
        total, slopes = super().gradient(trials, names, weights)
        return total, 2 * slopes


@pytest.mark.parametrize(
    ("observer", "promise"),
    [
        (Peeks, "it reads only the current stimulus and earlier trials"),
        (LooksAhead, "it reads only the current stimulus and earlier trials"),
        (Leaks, "probabilities sum to one across the bounds"),
        (OtherLikelihood, "its likelihood agrees with predict"),
        (OtherSamples, "its samples agree with predict"),
        (OtherGradient, "its gradient agrees with its likelihood"),
    ],
)
def test_a_faulty_observer_is_caught(observer, promise):
    assert broken(yk.check_observer(observer(), Orientation())) == [promise]
