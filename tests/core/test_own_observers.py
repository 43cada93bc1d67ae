"""Every way of using an observer refuses a broken one, and takes a sound one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import yoked as yk
from yoked.experiments import Orientation
from yoked.models import FixedCriterion

TASK = Orientation(n_trials=120)
QUICK = {"interval": None, "n_folds": 0, "warn": False}


def both(p):
    return np.column_stack([1 - p, p])


def observer(predict, requires=("evidence",), **methods):
    @dataclass(frozen=True)
    class Mine(yk.Observer):
        slope: float = yk.parameter(0.5, bounds=(0, 2), plausible=(0.1, 0.6))

        def p(self, trials):
            return expit(self.slope * trials["evidence"])

    members = {"predict": predict, "requires": requires, "name": "mine", **methods}
    return type("Mine", (Mine,), {"__module__": __name__, **members})()


def previous(values):
    return np.append(0, values[:-1])


def in_place(self, trials):
    evidence = trials["evidence"]
    evidence *= self.slope
    return both(expit(evidence))


@pytest.fixture(scope="module")
def table():
    return yk.simulate(TASK, FixedCriterion(), n_participants=2, seed=1)


FAULTS = {
    "sum to 1.1": lambda o, t: both(o.p(t)) + 0.05,
    "a column a choice": lambda o, t: o.p(t),
    "NoneType": lambda o, t: None,
    "NaN": lambda o, t: both(o.p(t)) * np.nan,
    "negative": lambda o, t: both(3 * o.p(t) - 1),
    r"ZeroDivisionError.*test_own_observers.py, line": lambda o, t: 1 / 0,
    "column 'evidense'": lambda o, t: both(expit(t["evidense"])),
    "own choice": lambda o, t: both(np.where(t.choice_index == 1, 0.9, 0.1)),
    "own answer": lambda o, t: both(np.where(t.answer_index == 1, 0.9, 0.1)),
    "later trials": lambda o, t: both(expit(t["evidence"] / 9 - t["evidence"].mean())),
    "random numbers": lambda o, t: both(np.random.default_rng().random(len(t))),
    "changes the column": in_place,
    'add "choice" to requires': lambda o, t: both(expit(previous(t.choice_index))),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_observer_is_refused_with_its_name_and_fault(table, fault):
    broken = observer(FAULTS[fault])
    for use in (
        lambda: yk.fit(TASK, [FixedCriterion(), broken], table),
        lambda: yk.fit(TASK, broken.with_lapses(), table),
        lambda: yk.simulate(TASK, broken),
        lambda: yk.replay(TASK, broken, table),
        lambda: yk.recover(TASK, broken, n_participants=4),
    ):
        with pytest.raises(yk.YokedError, match=f"'mine'.*{fault}"):
            use()


def test_nan_on_one_persons_trial_is_neither_fitted_nor_stored_as_a_choice(table):
    gap = (table["participant"] == "sim002") & (table["trial"] == 100)
    table = table.assign(pupil=np.where(gap, np.nan, 1.0))
    mine = observer(lambda o, t: both(o.p(t) * t["pupil"]), ("evidence", "pupil"))
    message = "NaN.* sim002 on trial 100.*gaps in pupil"
    with pytest.raises(yk.YokedError, match=message):
        yk.fit(TASK, mine, table, **QUICK)
    with pytest.raises(yk.YokedError, match=message):
        yk.replay(TASK, mine, table)
    missed = table.assign(choice=table["choice"].mask(gap))
    assert yk.fit(TASK, mine, missed, **QUICK).table["log_likelihood"].notna().all()


def test_a_fault_between_the_default_and_the_bounds_is_caught(table):
    mine = observer(lambda o, t: both(o.p(t)) * (1.2 if 0.05 < o.slope < 0.45 else 1))
    with pytest.raises(yk.YokedError, match=r"sum to 1\.2.*slope = 0\.[0-4]"):
        yk.fit(TASK, mine, table, **QUICK)


def test_a_sample_that_is_no_choice_is_refused():
    def sample(self, trials, rng):
        return yk.Responses(np.full(len(trials), 2), np.full(len(trials), np.nan))

    with pytest.raises(yk.YokedError, match="sample gives 2, which is no choice"):
        yk.simulate(TASK, observer(lambda o, t: both(o.p(t)), sample=sample))


def test_an_observer_may_read_earlier_responses_and_columns_that_only_the_data_has(table):
    rng = np.random.default_rng(0)
    table = table.assign(pupil=rng.random(len(table)), response_time=0.3 + rng.random(len(table)))

    def predict(self, trials):
        history = previous(trials.choice_index) * previous(trials["response_time"])
        return both(expit(self.slope * trials["evidence"] + trials["pupil"] + history))

    mine = observer(predict, ("evidence", "pupil", "choice", "response_time"))
    assert len(yk.fit(TASK, mine, table, **QUICK).table) == 2


def test_a_parent_class_may_return_a_step_on_the_way():
    weights = type(observer(lambda o, t: 2 * both(o.p(t))))

    class Halved(weights):
        def predict(self, trials):
            return super().predict(trials) / 2

    assert yk.simulate(TASK, Halved())["choice"].notna().all()


def test_the_answer_can_stand_for_a_stimulus_that_has_no_column_but_not_for_early_feedback():
    class Detection(Orientation):
        stimulus_columns = ()

    task = Detection(n_trials=120)
    detector = observer(lambda o, t: both(np.where(t.answer_index == 1, 0.8, 0.2)), ("answer",))
    assert len(yk.simulate(task, detector)) >= 120
    learner = observer(lambda o, t: both(expit(np.cumsum(t.answer_index - 0.5) / 9)), ("answer",))
    with pytest.raises(yk.YokedError, match="own answer"):
        yk.simulate(task, learner)


def test_a_peek_that_the_default_values_switch_off_is_caught(table):
    mine = observer(lambda o, t: both(expit((o.slope - 0.5) * t.choice_index)), ("choice",))
    with pytest.raises(yk.YokedError, match="own choice"):
        yk.fit(TASK, mine, table)


def test_a_peek_through_a_derived_column_is_caught(table):
    class Scored(Orientation):
        def derive(self, table):
            if "choice" not in table:
                return super().derive(table)
            return {**super().derive(table), "correct": 1 * (table["choice"] == table["answer"])}

    mine = observer(lambda o, t: both(expit(t["evidence"] * (t["correct"] - 0.5))), ())
    with pytest.raises(yk.YokedError, match="own choice"):
        yk.fit(Scored(), mine, table)


def test_a_model_of_times_may_read_earlier_choices_and_outlast_the_deadline():
    def predict(self, trials):
        return both(expit(self.slope * trials["evidence"] + 2 * previous(trials.choice_index)))

    def log_likelihood(self, trials):
        chosen = self.predict(trials)[np.arange(len(trials)), trials.choice_index]
        return np.log(chosen / 5) - trials["response_time"] / 5

    def sample(self, trials, rng):
        return yk.Observer.sample(self, trials, rng)._replace(times=rng.exponential(5, len(trials)))

    methods = {"log_likelihood": log_likelihood, "sample": sample, "fitted_to": "choice+time"}
    mine = observer(predict, ("evidence", "choice"), **methods)
    assert yk.simulate(TASK, mine, n_trials=12)["response_time"].notna().all()


def test_each_version_is_checked_once():
    calls = []
    mine = observer(lambda o, t: calls.append(1) or both(o.p(t)))
    yk.simulate(TASK, mine)
    calls.clear()
    yk.simulate(TASK, mine.with_values({"slope": 0.3}), n_participants=3)
    assert len(calls) == 3


def test_columns_that_are_named_for_the_choices_are_taken_by_name():
    def reversed_order(self, trials):
        return pd.DataFrame({"B": self.p(trials), "A": 1 - self.p(trials)})

    plain = observer(lambda self, trials: both(self.p(trials)))
    trials = yk.simulate(TASK, plain, n_participants=1, seed=1)
    named = yk.simulate(TASK, observer(reversed_order), n_participants=1, seed=1)
    assert named["choice"].equals(trials["choice"])
