import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import yoked as yk
from yoked.core.events import event_onsets
from yoked.core.outcomes import earn
from yoked.core.session import run_session
from yoked.core.task import response_code, response_times

ASK = yk.Event("ask", 2, opens_response=True, ends_on_response=True)
RATE = yk.Event("rate", 3, opens_response="confidence", ends_on_response=True)


@dataclass(frozen=True)
class Rated(yk.Task):
    choices, keys = ("a", "b"), ("f", "j")
    responses = {"confidence": yk.Rating(2)}  # noqa: RUF012
    n: int = 1500

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"answer": rng.choice(self.choices, self.n)})

    def timeline(self, trial):
        return [ASK, RATE]


@dataclass(frozen=True)
class Detection(yk.Observer):
    fitted_to, requires = "choice+confidence", ("answer",)
    d: float = yk.parameter(1.5, bounds=(0, 5))
    sure: float = yk.parameter(0.8, bounds=(0.01, 3))

    def predict(self, trials):
        mean = self.d * (trials.answer_index[:, None] - 0.5)
        p = np.diff(special.ndtr(np.array([-np.inf, -self.sure, 0, self.sure, np.inf]) - mean))
        return np.stack([p[:, 1::-1], p[:, 2:]], axis=1)


@dataclass(frozen=True)
class Coin(yk.Observer):
    p: float = yk.parameter(0.5, bounds=(0.01, 0.99))

    def predict(self, trials):
        return np.tile([1 - self.p, self.p], (len(trials), 1))


@dataclass(frozen=True)
class Wheel(yk.Task):
    responses = {"report_deg": yk.Circular(target="target_deg")}  # noqa: RUF012

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"target_deg": rng.uniform(0, 360, 800)})

    def timeline(self, trial):
        return [ASK]


@dataclass(frozen=True)
class Noisy(yk.Observer):
    fitted_to, requires = "report_deg", ("target_deg",)
    kappa: float = yk.parameter(8, bounds=(0.1, 200), plausible=(2, 30))

    def predict(self, trials):
        def density(report):
            cosine = np.cos(np.radians(report - trials["target_deg"]))
            return np.exp(self.kappa * (cosine - 1)) / (2 * np.pi * special.i0e(self.kappa))

        return density


@dataclass(frozen=True)
class Arms(yk.Task):
    choices, keys = ("a", "b"), ("f", "j")
    n: int = 600

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"best": np.repeat(rng.choice(self.choices, self.n // 20), 20)})

    def timeline(self, trial):
        return [ASK]

    def outcome(self, trial, rng):
        return {"reward": int(rng.random() < (0.8 if trial["choice"] == trial["best"] else 0.2))}


@dataclass(frozen=True)
class Learner(yk.Observer):
    requires = ("choice", "reward")
    alpha: float = yk.parameter(0.4, bounds=(0, 1))

    def predict(self, trials):
        q, values = [0.5, 0.5], []
        for choice, reward in zip(trials.choice_index, trials["reward"], strict=True):
            before = list(q)
            if choice >= 0:
                q[choice] += self.alpha * (reward - q[choice])
            values.append(before)
        return special.softmax(5 * np.array(values), axis=1)


@dataclass(frozen=True)
class Raised(Arms):
    def schedule(self, rng, *, session, cell):
        return super().schedule(rng, session=session, cell=cell).assign(total=0)

    def next_trial(self, scheduled, history):
        return {"total": sum(trial["reward"] or 0 for trial in history) / 2}

    def derive(self, table):
        return {"gain": table["total"].diff().fillna(0)}


def fitted(task, observer, trials):
    return yk.fit(task, observer, trials, interval=None, n_folds=2, warn=False).table.iloc[0]


@pytest.mark.parametrize(
    ("task", "observer"), [(Rated(), Detection()), (Wheel(), Noisy()), (Arms(), Learner())]
)
def test_observers_keep_their_promises_and_recover(task, observer):
    assert [each for each in yk.check_observer(observer, task) if each.problem] == []
    row = fitted(task, observer, yk.simulate(task, observer, seed=1))
    for name in observer.parameters():
        assert row[name] == pytest.approx(getattr(observer, name), rel=0.2)
    assert 0 < row["log_likelihood"] - row["held_out_log_likelihood"] < 15


def test_a_missed_rating_leaves_the_likelihood_of_the_choice():
    table = pd.DataFrame({"participant": "p", "trial": [1, 2], "answer": "b", "choice": "b"})
    table = Rated().prepare(table.assign(confidence=[2, None]))
    expected = stats.norm.logsf([0.8, 0], 0.75)
    assert Detection().log_likelihood(table) == pytest.approx(expected)


def test_a_model_of_choices_gives_no_rating():
    trials = yk.simulate(Rated(), Coin(), n_trials=20)
    assert trials["choice"].notna().all()
    assert trials["confidence"].isna().all()


def test_reports_follow_their_density_and_lapses_mix_in():
    trials = yk.simulate(Wheel(), Noisy(), seed=2)
    errors = np.radians(yk.Circular().error(trials["report_deg"], trials["target_deg"]))
    assert "choice" not in trials
    assert stats.kstest(errors, stats.vonmises(8).cdf).pvalue > 0.01
    lapsing = Noisy().with_lapses().with_values({"p_lapse": 0.3})
    expected = np.log(0.7 * stats.vonmises.pdf(errors, 8) + 0.3 / (2 * np.pi))
    assert lapsing.log_likelihood(trials) == pytest.approx(expected)
    row = fitted(Wheel(), lapsing, yk.simulate(Wheel(), lapsing))
    assert row["p_lapse"] == pytest.approx(0.3, abs=0.07)


def test_a_choice_with_a_continuous_report():
    @dataclass(frozen=True)
    class Slid(Rated):
        responses = {"sure": yk.Continuous(0, 10)}  # noqa: RUF012

    @dataclass(frozen=True)
    class Leaning(Coin):
        fitted_to = "choice+sure"

        def predict(self, trials):
            is_b = trials["choice"] == "b"
            return {
                "choice": super().predict(trials),
                "sure": lambda x: np.where(is_b, x, 10 - x) / 50,
            }

    means = yk.simulate(Slid(), Leaning()).groupby("choice")["sure"].mean()
    assert means.tolist() == pytest.approx([10 / 3, 20 / 3], abs=0.3)


def test_broken_observers_are_refused():
    @dataclass(frozen=True)
    class PerDegree(Noisy):
        def predict(self, trials):
            return lambda report: np.full(report.shape, 1 / 360)

    @dataclass(frozen=True)
    class Peeking(Learner):
        def predict(self, trials):
            p = 0.2 + 0.6 * np.nan_to_num(trials["reward"])
            return np.column_stack([p, 1 - p])

    with pytest.raises(yk.YokedError, match="per radian"):
        yk.simulate(Wheel(), PerDegree())
    with pytest.raises(yk.YokedError, match="own reward"):
        yk.simulate(Arms(), Peeking())
    with pytest.raises(yk.YokedError, match="responses are report_deg"):
        yk.simulate(Wheel(), Coin())


@pytest.mark.parametrize(
    ("task", "column", "value"),
    [(Rated(), "confidence", 3), (Rated(), "confidence", 1.5), (Wheel(), "report_deg", 400)],
)
def test_a_value_out_of_range_is_refused(task, column, value):
    with pytest.raises(yk.YokedError, match=column):
        task.prepare(pd.DataFrame({"participant": "p", "trial": [1], column: [value]}))


def test_a_learner_earns_as_if_trial_by_trial():
    task = Arms(n=100)
    trials = task.as_trials(yk.draw_schedule(task, seed=0, participant="p"))
    responses = Learner().respond(task, trials, np.random.default_rng(3))
    q, rewards = np.array([0.5, 0.5]), []
    for trial, draw in zip(trials.rows(), np.random.default_rng(3).random(100), strict=True):
        choice = int(draw >= special.softmax(5 * q)[0])
        rewards.append(earn(task, {**trial, "choice": task.choices[choice]})["reward"])
        q[choice] += 0.4 * (rewards[-1] - q[choice])
    assert responses.columns["reward"].tolist() == rewards


def test_trials_adapt_to_outcomes_and_resume_exactly():
    task = Raised(n=40)
    trials = yk.simulate(task, Learner())
    earlier = trials["reward"].shift(fill_value=0)
    assert trials["total"].tolist() == (earlier.cumsum() / 2).tolist()
    assert trials["gain"].tolist() == (earlier / 2).tolist()

    class Resumed:
        done = trials.drop(columns="reward").to_dict("records")[:25]
        n_done = property(lambda self: len(self.done))

        def answered(self, row):
            return self.done[row]

        def respond(self, stretch):
            [trial] = stretch.trials()
            self.done.append({**trial, "choice": trials["choice"][stretch.start]})

    columns = ["source", "instance", "participant", "session", "trial", "phase", "best"]
    run_session(task, trials[[*columns, "stimulus_seed"]].assign(total=0, gain=0), Resumed())
    assert [trial["total"] for trial in Resumed.done] == trials["total"].tolist()


def test_windows_codes_and_readouts():
    times = response_times(Rated(), {"response_time": 0.5, "confidence_time": 1})
    assert event_onsets([ASK, RATE], times) == [0, 0.5, 1.5]
    assert event_onsets([ASK, RATE], 0.5) == [0, 0.5, 3.5]
    assert response_code(Rated(), "choice", "b") == 101
    assert response_code(Rated(), "confidence", 2) == 103
    for kind in (yk.Choice(("x", "y")), yk.Rating(4), yk.Continuous(2, 9), yk.Circular(180)):
        values = np.array(kind.examples)
        assert kind.error(kind.read_out(kind.network_target(values)), values) == pytest.approx(0)


def test_responses_unpack_as_a_pair_and_keep_their_columns():
    responses = pickle.loads(pickle.dumps(yk.Responses.of(report_deg=np.ones(2))))
    choices, _ = responses
    assert (choices.tolist(), responses.columns["report_deg"].tolist()) == ([-1, -1], [1, 1])


@pytest.mark.parametrize("task", [Rated(n=20), Wheel(), Raised(n=20)])
def test_tasks_keep_their_promises(task):
    found = [each for each in yk.check_task(task) if "its tests" not in each.promise]
    assert [each for each in found if each.problem] == []
