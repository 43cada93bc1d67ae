from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import yoked as yk
from yoked.analysis.behaviour.balancing import balanced_subsamples
from yoked.experiments import Flicker, Orientation, SixStimuli, Tones
from yoked.models import Signal

FLICKER = Flicker(n_practice=0, n_staircase=0)


@dataclass(frozen=True)
class Detector(yk.Observer):
    """Has a d' of 1.5, a criterion of 0.6 towards the likely target, and is slow on rare ones."""

    def predict(self, trials):
        criterion = 3 * (trials["p_horizontal"] - 0.5)
        p_vertical = ndtr(0.75 * np.sign(trials["evidence"]) - criterion)
        return np.column_stack([1 - p_vertical, p_vertical])

    def sample(self, trials, rng):
        times = rng.gamma(25, 0.02, len(trials)) + 0.05 * (trials["expectation"] == "rare")
        return super().sample(trials, rng)._replace(times=times)


@pytest.fixture(scope="module")
def trials():
    return yk.simulate(FLICKER, Detector(), n_participants=16, seed=1)


@pytest.fixture(scope="module")
def behaviour(trials):
    return yk.analyze_behaviour(FLICKER, trials)


def means(behaviour, condition, measure):
    rows = behaviour.conditions[behaviour.conditions["condition"] == condition]
    return rows.groupby("level")[measure].mean()


def test_planted_effects_on_accuracy_and_time_come_back(behaviour):
    planned = behaviour.contrasts.set_index(["contrast", "measure"]).loc["planned"]
    assert planned["difference"]["accuracy"] == pytest.approx(ndtr(1.35) - ndtr(0.15), abs=0.02)
    assert planned["difference"]["response_time"] == pytest.approx(-0.05, abs=0.01)
    assert (planned["p"] < 1e-6).all()
    assert planned["p_holm"].isna().tolist() == [True, False]


def test_a_shift_of_criterion_is_not_taken_for_sensitivity(behaviour):
    criteria = means(behaviour, "p_horizontal", "criterion")
    np.testing.assert_allclose(criteria, [-0.6, 0, 0.6], atol=0.05)
    np.testing.assert_allclose(means(behaviour, "context", "d_prime"), 1.5, atol=0.1)
    assert behaviour.participants["d_prime"].mean() == pytest.approx(1.5, abs=0.06)
    assert means(behaviour, "expectation", "d_prime")[["likely", "rare"]].isna().all()


def test_without_the_prior_d_prime_by_condition_is_withheld(trials):
    behaviour = yk.analyze_behaviour(FLICKER, trials.drop(columns="p_horizontal"))
    assert behaviour.conditions["d_prime"].isna().all()


def test_anovas_follow_the_declared_levels(behaviour):
    effects = behaviour.anovas.set_index(["anova", "measure", "effect"])["p"]
    assert effects["expectation x flicker_hz", "accuracy", "expectation"] < 1e-9
    assert effects["p_horizontal", "criterion", "p_horizontal"] < 1e-9
    assert effects["p_horizontal", "d_prime", "p_horizontal"] > 0.01
    assert "training" not in set(behaviour.cells["level"])


def test_history_contrasts_take_the_right_trials(trials):
    early = trials["trial_in_block"] <= 20
    is_wrong = (trials["context"] == "unexpected") & early
    other = trials["answer"].map({"horizontal": "vertical", "vertical": "horizontal"})
    choice = other.where(is_wrong, trials["answer"])
    follows_a_bias = (trials["context"] == "neutral") & (trials["previous_likely"] != "neither")
    choice = trials["previous_likely"].where(follows_a_bias, choice)
    tests = yk.analyze_behaviour(FLICKER, trials.assign(choice=choice)).contrasts
    found = tests[tests["measure"] == "accuracy"].set_index("contrast")["difference"]
    assert found["context, whole blocks"] == pytest.approx(20 / 80)
    assert found["context, first 20 trials"] == 1
    assert found["carry-over into neutral blocks"] == 1


def test_trials_that_do_not_count_change_nothing(trials, behaviour):
    extra = trials.assign(trial=trials["trial"] + 5000, choice="vertical")
    extra.loc[0::3, "phase"] = "practice"
    extra.loc[1::3, "choice"] = None
    extra.loc[2::3, "excluded"] = "sneezed"
    again = yk.analyze_behaviour(FLICKER, pd.concat([extra, trials]))
    for name, table in behaviour.tables.items():
        pd.testing.assert_frame_equal(getattr(again, name), table)


def test_balancing_removes_the_shift_that_the_stimuli_cause():
    task = Tones(sessions=("biased-low", "biased-high"))
    trials = yk.simulate(task, Signal(), n_participants=12, seed=1)
    # A listener with no bias who attends to the first tone alone.
    trials["choice"] = np.where(trials["tone_1_hz"] < 500, "low", "high")
    behaviour = yk.analyze_behaviour(task, trials)
    curves = behaviour.curves.groupby(["stimulus", "prior"])["p_second"].mean().unstack()
    main = trials[trials["phase"] == "main"]
    by = [pd.qcut(main["mean_log_hz"], 8), main["p_low_trial"]]
    unbalanced = (main["choice"] == "high").groupby(by).mean().unstack()
    assert (unbalanced[0.3] - unbalanced[0.7]).mean() > 0.08
    assert abs((curves[0.3] - curves[0.7]).mean()) < 0.02
    assert behaviour.participants["model_free_bias"].abs().mean() < 0.05
    assert means(behaviour, "n_distractors", "accuracy").is_monotonic_decreasing


def test_model_free_bias_is_the_mean_over_balanced_subsamples(trials, behaviour):
    rows = trials[(trials["participant"] == "sim001") & (trials["p_horizontal"] == 0.7)]
    is_second = (rows["answer"] == "vertical").to_numpy()
    taken = np.vstack([balanced_subsamples(is_second, np.random.default_rng(i)) for i in range(50)])
    assert (is_second[taken].mean(axis=1) == 0.5).all()
    assert all(len(set(row)) == 2 * is_second.sum() for row in taken)
    share = (rows["choice"] == "vertical").to_numpy()[taken].mean()
    ours = behaviour.conditions.set_index(["participant", "condition", "level"])["model_free_bias"]
    assert ours.to_dict()["sim001", "p_horizontal", 0.7] == pytest.approx(2 * share - 1, abs=0.003)


def test_withholding_counts_as_a_choice_and_has_no_time():
    task = SixStimuli()
    trials = yk.draw_schedule(task, seed=0, participant="p1")
    presses = (trials["answer"] == "go") & (trials["trial"] % 2 == 0)
    trials["choice"] = np.where(presses, "go", None)
    trials["response_time"] = np.where(presses, 0.4, np.nan)
    found = yk.analyze_behaviour(task, trials).participants.iloc[0]
    assert found["accuracy"] == pytest.approx((presses | (trials["answer"] == "no-go")).mean())
    assert found["response_time"] == 0.4
    assert found["criterion"] < 0 < found["d_prime"]


def test_twins_of_several_models_are_not_pooled(trials):
    with pytest.raises(yk.YokedError, match="more than one source"):
        yk.analyze_behaviour(FLICKER, pd.concat([trials, trials.assign(source="other")]))


def test_real_people_have_their_known_accuracy(real_data):
    table = pd.read_csv(real_data / "behaviour" / "norton2019_changing_priors.csv")
    table = table[table["task"] == "covert"]
    table = table.rename(columns={"response": "choice", "category": "answer"})
    behaviour = yk.analyze_behaviour(Orientation(), table)
    assert behaviour.participants["n_trials"].tolist() == [800] * 11
    assert behaviour.participants["accuracy"].mean() == pytest.approx(0.767, abs=0.0005)
    assert means(behaviour, "p_a", "criterion").is_monotonic_increasing
