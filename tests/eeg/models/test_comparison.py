from dataclasses import dataclass

import mne
import numpy as np
import pandas as pd
import pytest

import yoked as yk
from tests.eeg.models import planted
from yoked.core.trials import to_table
from yoked.eeg import compare_models, crossnobis
from yoked.eeg.models.findings import verdict_in_words
from yoked.eeg.models.linear import whitened
from yoked.eeg.models.nuisance import Nuisance
from yoked.eeg.models.regression import explained, unique_part
from yoked.eeg.models.result import LOWER, UPPER
from yoked.eeg.models.section import section
from yoked.eeg.models.similarity import noise_ceiling
from yoked.eeg.models.verdict import Verdict
from yoked.models import FixedCriterion, LearnedPrior

LEARNER = LearnedPrior(alpha=0.15)


@dataclass(frozen=True)
class Silent(FixedCriterion):
    def latents(self, trials):
        return {}


@pytest.fixture(scope="module")
def people():
    return planted.people(6, seed=1)


def driven_by(model, sessions, size=2):
    rng = np.random.default_rng(0)
    return [
        planted.eeg_of_the_trials(rng, each)
        + planted.planted(rng, planted.state(model, each), size)
        for each in sessions
    ]


def test_the_driver_wins_and_functions_of_the_stimulus_or_of_time_gain_nothing(people):
    models = [LEARNER, planted.Transitions(), planted.Jagged(), planted.Tiring(), Silent()]
    result = planted.compared(*people, driven_by(models[1], people[1]), models)
    assert result.verdict.winner == "transitions"
    assert (result.scores[["jagged", "tiring"]] == 0).all(axis=None)
    assert (result.explained["transitions"].significant == planted.WAVE).all()
    assert "'silent' was not tested against the EEG. It has no latent" in result.omissions[0]
    assert result.similarity[LOWER].scores.mean() < result.similarity[UPPER].scores.mean()
    finding = section(result, result.verdict, "people").findings[0]
    assert "'transitions' explained the EEG" in finding.text
    assert "more than every other model" in finding.text


def test_no_model_explains_what_the_trials_alone_drive(people):
    models = [LEARNER, planted.Transitions()]
    result = planted.compared(*people, driven_by(LEARNER, people[1], size=0), models)
    assert result.scores.mean().abs().max() < 0.5
    assert "no model explained" in verdict_in_words(result, result.verdict, "people")[0]


def test_a_winner_must_be_above_zero_beat_all_and_be_no_control():
    a, b = np.array([[1, 1.2, 0.9, 1.1, 0.8, 1], [0.1, -0.1, 0.1, -0.1, 0.12, -0.1]])
    assert Verdict.of(pd.DataFrame({"a": a, "b": b})).winner == "a"
    tie = Verdict.of(pd.DataFrame({"a": a, "b": a - b, "c": b}))
    assert (tie.best, tie.tied, tie.winner) == ("a", ["b"], None)
    assert Verdict.of(pd.DataFrame({"a": a, "b": b}), controls=["a"]).winner is None
    assert Verdict.of(pd.DataFrame({"a": -a, "b": -3 * a})).best is None
    assert Verdict.of(pd.DataFrame({"a": a, "b": b})[:5]).best is None


def test_a_strong_feature_scores_as_plain_least_squares_does(people):
    plan, (session, *_) = people
    rng, n = np.random.default_rng(0), len(session)
    nuisance, feature = Nuisance.of(session, np.arange(n), plan.columns, 5), rng.normal(size=(n, 1))
    uv = rng.normal(size=(n, 4, 6)) + planted.planted(rng, feature, 2)
    steady = nuisance.without_drift(uv)
    eeg, errors = whitened(steady, steady)[:, :, 3], []
    both = np.hstack([nuisance.regressors, nuisance.without_drift(feature)])
    for x in (nuisance.regressors, both):
        tests = (nuisance.fold == fold for fold in range(5))
        left = [eeg[t] - x[t] @ np.linalg.lstsq(x[~t], eeg[~t], rcond=1e-3)[0] for t in tests]
        errors.append((np.vstack(left) ** 2).sum())
    ours = explained(uv, [unique_part(feature, nuisance)], nuisance)[0, 3]
    assert ours == pytest.approx(1 - errors[1] / errors[0], abs=0.01)


def test_crossnobis_follows_its_definition_with_cells_that_are_empty():
    rng = np.random.default_rng(0)
    conditions, folds = rng.integers(-1, 3, 60), np.arange(60) // 20
    conditions[(conditions == 2) & (folds == 0)] = 0
    uv, precision = rng.normal(size=(60, 2, 3)), np.array([[2, 0.5], [0.5, 1]])

    def difference(rows):
        return uv[rows & (conditions == 1), :, 1].mean(0) - uv[rows & (conditions == 2), :, 1].mean(
            0
        )

    products = [difference(folds == n) @ precision @ difference(folds != n) for n in (1, 2)]
    found = crossnobis(uv, conditions, folds, precision=precision, n_conditions=4)
    assert found[3, 1] == pytest.approx(np.mean(products) / 2)
    assert np.isnan(found[:, 0]).tolist() == [False, False, True, False, True, True]


def test_the_noise_ceiling_brackets_the_true_distances():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=200)
    distances = truth + 2 * rng.normal(size=(12, 200))
    lower, upper = noise_ceiling(distances[:, :, None])
    assert lower.mean() < np.corrcoef(truth, distances)[0, 1:].mean() < upper.mean()


def test_epochs_are_matched_by_trial_and_a_short_session_is_named(people):
    sessions = people[1][:2]
    trials, info = to_table(sessions), mne.create_info(planted.CHANNELS, 10, "eeg")
    shuffled = np.random.default_rng(0).permutation(400)
    epochs = [
        mne.EpochsArray(uv[rows] / 1e6, info, metadata=to_table([each]).iloc[rows], verbose="error")
        for each, uv, rows in zip(
            sessions, driven_by(LEARNER, sessions), (shuffled[:350], shuffled[:30]), strict=True
        )
    ]
    options = {"baseline_s": None, "rate_hz": 10, "similarity_by": ["answer"]}
    result = compare_models(planted.TASK, trials, epochs, [LEARNER], **options)
    assert result.explained["learned-prior"].peak[0] > 3
    assert "4 to 64 conditions, and there are 2" in result.omissions[0]
    assert "It has 30 clean, scored trials" in result.omissions[1]
    assert "takes 6 participants" in str(section(result, result.verdict, "people").findings[0])
    with pytest.raises(yk.YokedError, match="covariates needs a column 'pupil'"):
        compare_models(planted.TASK, trials, epochs, [LEARNER], covariates=["pupil"])
    with pytest.raises(yk.YokedError, match="two sets of epochs"):
        compare_models(planted.TASK, trials, epochs[1:] * 2, [LEARNER], **options)
