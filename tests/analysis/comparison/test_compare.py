from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import yoked as yk
from yoked.analysis.simulation.replaying import twin_responses
from yoked.experiments import Confidence, Flicker, Orientation
from yoked.models import FixedCriterion, LearnedPrior, SignalDetection

TASK = Orientation(p_repeated=0.4)


@pytest.fixture(scope="module")
def people():
    trials = yk.simulate(TASK, LearnedPrior(sigma=8, alpha=0.05), n_participants=12, seed=1)
    return trials.assign(source="human")


@pytest.fixture(scope="module")
def twins(people):
    models = [LearnedPrior(sigma=8, alpha=0.05), FixedCriterion(sigma=8)]
    return yk.replay(TASK, models, people, seed=2, n_repeats=3)


@pytest.fixture(scope="module")
def comparison(people, twins):
    return yk.compare(TASK, people, twins)


def test_accuracy_and_its_interval_are_those_of_a_t_test_across_people(people, comparison):
    rare = people.query("phase == 'main' and expectation == 'rare'")
    shares = (rare["choice"] == rare["answer"]).groupby(rare["participant"]).mean()
    row = comparison.table.query("source == 'human' and measure == 'accuracy' and level == 'rare'")
    expected = [shares.mean(), *stats.ttest_1samp(shares, 0).confidence_interval()]
    assert row[["mean", "low", "high"]].iloc[0].tolist() == pytest.approx(expected)


def test_the_wrong_model_is_seen_to_fail_on_the_effect_of_expectation(comparison):
    effect = comparison.overview()["effect"]
    assert effect["learned-prior"] == pytest.approx(effect["human"], abs=0.04)
    assert effect["fixed-criterion"] == pytest.approx(0, abs=0.02)
    misfits = comparison.misfits()
    assert misfits.query("measure == 'effect'")["source"].tolist() == ["fixed-criterion"]
    assert set(misfits["source"][:5]) == {"fixed-criterion"}


def test_the_true_model_agrees_with_people_as_they_do_with_themselves():
    observer = FixedCriterion(sigma=8)
    trials = yk.simulate(TASK, observer, n_participants=12, seed=1)
    overview = yk.compare(TASK, trials, yk.replay(TASK, observer, trials, seed=2)).overview()
    p = observer.predict(trials)[trials["phase"] == "main"]
    same = (p**2).sum(axis=1).mean()
    assert overview.loc["fixed-criterion", "agreement"] == pytest.approx(same, abs=0.013)
    assert overview.loc["simulated", "self_agreement"] == pytest.approx(same, abs=0.02)
    assert "noise_ceiling" not in overview


@dataclass(frozen=True)
class RightByLuck:
    name = "right-by-luck"

    def respond(self, task, trials, rng):
        p_first = np.where(trials.answer_index == 0, 0.8, 0.2)
        choices = (rng.random(len(trials)) >= p_first).astype(int)
        return yk.Responses(choices, np.full(len(trials), np.nan))


def test_a_twin_that_is_only_as_often_right_stays_on_the_chance_floor(people, comparison):
    lucky = yk.compare(TASK, people, yk.replay(TASK, RightByLuck(), people, n_repeats=3))
    agreement, floor = lucky.overview().loc["right-by-luck", ["agreement", "chance_agreement"]]
    assert agreement == pytest.approx(floor, abs=0.005)
    assert comparison.overview().loc["learned-prior", "agreement"] > floor + 0.05


def test_trials_that_do_not_count_for_a_person_do_not_count_for_a_twin(people, twins):
    hard = people["stimulus_deg"].abs() < 12
    easy_only = yk.compare(TASK, people.assign(choice=people["choice"].mask(hard)), twins)
    assert (easy_only.overview()["accuracy"] > 0.87).all()


def test_without_right_answers_there_is_still_agreement(people, twins):
    comparison = yk.compare(TASK, people.drop(columns=["answer", "expectation"]), twins)
    assert "accuracy" not in set(comparison.table["measure"])
    assert comparison.overview().loc["learned-prior", "agreement"] > 0.7
    assert len(comparison.plot().axes) == 6


def test_staircased_levels_line_up_across_people():
    observers = [FixedCriterion(sigma=sigma) for sigma in (2, 3, 4, 5)]
    trials = yk.simulate(Flicker(blocks="N"), observers, seed=1)
    table = yk.compare(Flicker(), trials, yk.replay(Flicker(), observers[0], trials)).table
    points = table.query("source == 'simulated' and measure == 'psychometric'")
    assert points["n_participants"].tolist() == [4] * 4


def test_each_of_ten_stimulus_levels_is_a_point_of_the_curve():
    task = Confidence(soas_s=(0.01, 0.02, 0.04, 0.08, 0.16), n_blocks=1)
    trials = yk.simulate(task, SignalDetection(), seed=1)
    table = yk.compare(task, trials, yk.replay(task, SignalDetection(), trials)).table
    points = table.query("source == 'simulated' and measure == 'psychometric'")
    assert points["x"].tolist() == pytest.approx(sorted(set(trials["signed_soa_s"])))


def test_twins_of_other_trials_are_refused(people):
    others = yk.replay(TASK, LearnedPrior(), yk.simulate(TASK, LearnedPrior(), seed=9))
    with pytest.raises(yk.YokedError, match="did not face"):
        yk.compare(TASK, people, others)


def test_the_figure_labels_its_axes_and_names_every_source(comparison):
    figure = comparison.plot()
    assert figure.axes[0].get_ylabel() == "Correct (%)"
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["people", "fixed-criterion", "learned-prior"]


def test_a_study_s_compact_runs_compare_as_the_replayed_table_does(people, comparison):
    models = [LearnedPrior(sigma=8, alpha=0.05), FixedCriterion(sigma=8)]
    runs = twin_responses(TASK, models, TASK.prepare(people), seed=2, n_repeats=3, jobs=1)
    assert yk.compare(TASK, people, runs).table.equals(comparison.table)


def test_a_session_that_lacks_a_stimulus_column_can_be_compared():
    task = Flicker(blocks="HV", n_staircase=0)
    trials = yk.simulate(task, LearnedPrior(), n_participants=2, seed=1)
    trials.loc[trials["participant"] == "sim002", "noise_s"] = np.nan
    compared = yk.compare(task, trials, yk.replay(task, FixedCriterion(), trials))
    assert set(compared.participants["participant"]) == {"sim001", "sim002"}
