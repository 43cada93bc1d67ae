from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.analysis.comparison.findings import findings

ARMS = ("a", "b", "c")


@dataclass(frozen=True)
class Bandit(yk.Task):
    choices, keys = ARMS, ("f", "g", "h")

    def schedule(self, rng, *, session, cell):
        best = np.repeat(rng.permutation(6) % 3, 20)
        return pd.DataFrame({"answer": np.take(ARMS, best), "luck": rng.random(len(best))})

    def timeline(self, trial):
        return [yk.Event("respond", 2, opens_response=True, ends_on_response=True)]


@dataclass(frozen=True)
class WithPlaceholder(Bandit):
    stimulus_columns = ("reward",)

    def schedule(self, rng, *, session, cell):
        return super().schedule(rng, session=session, cell=cell).assign(reward=0.0)


@dataclass(frozen=True)
class Deriving(Bandit):
    def derive(self, table):
        return {"reward": paid(table)} if "choice" in table else {}


def paid(table):
    return 1.0 * (table["luck"] < np.where(table["choice"] == table["answer"], 0.9, 0.1))


@dataclass(frozen=True)
class QLearner(yk.Observer):
    requires = ("choice", "reward")

    def predict(self, trials):
        values, before = [0.5] * 3, []
        for arm, reward in zip(trials.choice_index, trials["reward"], strict=True):
            before.append(values.copy())
            if arm >= 0:
                values[arm] += 0.6 * (reward - values[arm])
        odds = np.exp(8 * np.array(before))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Undeclared(QLearner):
    requires = ("choice",)


@pytest.fixture(scope="module")
def people():
    """Q-learners, played trial by trial without yoked."""
    rng, sessions = np.random.default_rng(1), []
    for number in range(10):
        table, values, played = Bandit().schedule(rng, session=1, cell=0), np.full(3, 0.5), []
        for answer, luck in table.to_numpy():
            arm = rng.choice(3, p=np.exp(8 * values) / np.exp(8 * values).sum())
            reward = float(luck < (0.9 if ARMS[arm] == answer else 0.1))
            values[arm] += 0.6 * (reward - values[arm])
            played.append((ARMS[arm], reward))
        table[["choice", "reward"]] = pd.DataFrame(played)
        sessions.append(table.assign(participant=f"p{number}", trial=table.index + 1))
    return pd.concat(sessions, ignore_index=True)


@pytest.mark.parametrize(
    ("task", "observer"),
    [(Bandit(), QLearner()), (WithPlaceholder(), QLearner()), (Bandit(), Undeclared())],
)
def test_a_learner_whose_rewards_cannot_be_derived_is_scored_one_step_ahead(people, task, observer):
    twins = yk.replay(task, observer, people)
    comparison = yk.compare(task, people, twins)
    own, twin = comparison.overview()["accuracy"]
    assert own > 0.7
    assert twin == pytest.approx(own, abs=0.02)
    assert twins["reward"].isna().all()
    assert set(twins["one_step_ahead"]) == {"reward"}
    headline, *_, last = findings(comparison, "people")
    assert f"history was given to {observer.name}" in headline.caution
    assert f"{observer.name} reads reward" in last.text
    assert "one step ahead" in last.text


def test_a_learner_earns_its_own_rewards_where_the_task_derives_them(people):
    twins = yk.replay(Deriving(), QLearner(), people)
    comparison = yk.compare(Deriving(), people, twins)
    own, twin = comparison.overview()["accuracy"]
    assert twin == pytest.approx(own, abs=0.05)
    assert twins["reward"].equals(paid(twins))
    assert not comparison.one_step_ahead
    assert not any("step ahead" in str(each) for each in findings(comparison, "people"))


def test_an_observer_that_reads_no_outcome_is_left_to_itself(people):
    @dataclass(frozen=True)
    class Stubborn(yk.Observer):
        requires = ("choice",)

        def predict(self, trials):
            return np.eye(3)[np.append(0, trials.choice_index[:-1])]

    twins = yk.replay(Bandit(), Stubborn(), people)
    assert set(twins["choice"]) == {"a"}
    assert "one_step_ahead" not in twins
