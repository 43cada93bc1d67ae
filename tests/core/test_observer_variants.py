import pickle
from dataclasses import dataclass

import numpy as np
import pytest

from yoked import Observer, Responses, Trials, YokedError, fit, parameter, simulate
from yoked.experiments import Orientation
from yoked.models import FixedCriterion, LearnedPrior, Psychometric

TASK = Orientation()


@dataclass(frozen=True)
class Repeater(Observer):
    requires = ("choice",)
    p_repeat: float = parameter(0.9, bounds=(0, 1))

    def predict(self, trials):
        previous = np.append(-1, trials.choice_index[:-1])
        p_second = np.where(previous < 0, 0.5, np.where(previous, self.p_repeat, 1 - self.p_repeat))
        return np.column_stack([1 - p_second, p_second])


@dataclass(frozen=True)
class Hasty(Observer):
    fitted_to = "choice+time"
    mean_s: float = parameter(0.2, bounds=(0.01, 2), plausible=(0.1, 0.4))

    def predict(self, trials):
        return np.full((len(trials), 2), 0.5)

    def log_likelihood(self, trials):
        return np.nan_to_num(np.log(0.5 / self.mean_s) - trials["response_time"] / self.mean_s)

    def sample(self, trials, rng):
        n = len(trials)
        return Responses(rng.integers(2, size=n), rng.exponential(self.mean_s, n))


@pytest.mark.parametrize("wrap", [lambda observer: observer, Observer.with_lapses])
def test_adjustments_survive_copies_and_leave_the_class_alone(wrap):
    observer = wrap(LearnedPrior().sharing("sigma")).fixing(alpha=0.3).named("slow")
    copy = pickle.loads(pickle.dumps(observer)).for_task(TASK).with_values({"sigma": 9})
    declared = copy.parameters()
    assert (copy.name, copy.sigma, copy.alpha) == ("slow", 9, 0.3)
    assert (declared["sigma"].shared, declared["alpha"].free) == (True, False)
    assert LearnedPrior.parameters()["alpha"].free
    assert LearnedPrior().name == "learned-prior"
    with pytest.raises(YokedError, match="Did you mean 'alpha'"):
        observer.freeing("alpah")
    with pytest.raises(YokedError, match="must be a number from 0 to 1"):
        observer.fixing(alpha=2)


def test_lapses_mix_in_guesses_and_are_added_once():
    trials = Trials.from_table(simulate(TASK, FixedCriterion(), n_trials=30), TASK.choices)
    lapsing = FixedCriterion().with_lapses().with_values({"p_lapse": 0.2}).with_lapses()
    assert lapsing.predict(trials) == pytest.approx(0.8 * FixedCriterion().predict(trials) + 0.1)
    assert Psychometric().fixing(p_lapse=0).with_lapses().parameters()["p_lapse"].free


@pytest.mark.parametrize("attentive", [LearnedPrior(sigma=3), Hasty(), Repeater(p_repeat=1)])
def test_lapses_of_any_observer_are_recovered(attentive):
    trials = simulate(TASK, attentive.with_lapses().with_values({"p_lapse": 0.15}), seed=1)
    fitted = attentive.fixing(p_repeat=1) if isinstance(attentive, Repeater) else attentive
    row = fit(TASK, fitted.with_lapses(), trials, interval=0.99).table.iloc[0]
    assert 0.05 < row["p_lapse_lower"] < 0.15 < row["p_lapse_upper"] < 0.3
