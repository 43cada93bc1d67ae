import numpy as np
import pandas as pd
import pytest

from yoked.analysis.scoring.scale import Scale
from yoked.analysis.scoring.section import section

N_TRIALS = 100


def scale_of(*, overfit=0.005, n_people=12, **means):
    rng = np.random.default_rng(1)
    people = rng.normal(0, 0.05, n_people)
    parts = []
    for model, mean in means.items():
        score = mean + people + rng.normal(0, 0.003, n_people)
        fitted = np.nan if model == "flexible" else score + overfit
        part = {"participant": range(n_people), "model": model, "n_trials": N_TRIALS}
        sums = {"held_out_log_likelihood": N_TRIALS * score, "log_likelihood": N_TRIALS * fitted}
        parts.append(pd.DataFrame(part | sums))
    return Scale(pd.concat(parts, ignore_index=True), ["good", "poor"], ["flexible"], "choice", 0.5)


def sentences(scale):
    return [str(finding) for finding in section(scale, "people").findings]


def test_a_real_gap_is_a_share_of_the_gain_over_guessing():
    scale = scale_of(poor=-0.6, good=-0.4, flexible=-0.3)
    gain = scale.per_trial()["flexible"].mean() + np.log(2)
    assert scale.shortfall().share == pytest.approx(0.1 / gain, abs=0.01)
    assert f"good, leaves out {scale.shortfall().share:.0%}" in sentences(scale)[0]


@pytest.mark.parametrize("flexible", [-0.4, -0.45, -0.4 + np.repeat([0.05, -0.04], 6)])
def test_no_gap_is_claimed_where_there_is_none_or_people_differ(flexible):
    assert "no better than good" in sentences(scale_of(poor=-0.6, good=-0.4, flexible=flexible))[0]


@pytest.mark.parametrize("flexible", [-0.5, -0.75])
def test_a_benchmark_that_is_far_behind_vouches_for_no_observer(flexible):
    (text,) = sentences(scale_of(good=-0.4, flexible=flexible))
    assert "far worse than good" in text
    assert "cannot show whether" in text


def test_a_lead_that_pooling_explains_is_not_called_a_fault_of_the_observer():
    (text,) = sentences(scale_of(good=-0.4, flexible=-0.38, overfit=0.04))
    assert "may come from pooling" in text


def test_nothing_is_claimed_of_one_person_or_without_a_benchmark():
    assert not sentences(scale_of(good=-0.4, flexible=-0.3, n_people=1))
    assert not sentences(scale_of(good=-0.4, poor=-0.6))


def test_a_model_that_scored_other_trials_is_not_set_beside_the_rest():
    scale = scale_of(poor=-0.6, good=-0.4, flexible=-0.3)
    scale.table.loc[0, "n_trials"] = N_TRIALS // 2
    assert list(scale.comparable()) == ["flexible", "good"]
    assert "some trials: poor" in section(scale, "people").blocks[0].text
