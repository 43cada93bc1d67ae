import pandas as pd
import pytest

import yoked as yk
from yoked.analysis.behaviour.scores import performance, score_trials
from yoked.experiments import Tones
from yoked.models import Probabilistic
from yoked.replications import replicate
from yoked.replications.papers.relevance import listeners
from yoked.study.creation import init
from yoked.study.store import add_trials

pytestmark = pytest.mark.usefixtures("legible_figures")

SHORT = {"n_unbiased_trials": 300, "n_biased_trials": 300, "n_practice": 0}


def claim(claims, opening):
    (row,) = claims[claims["claim"].str.startswith(opening)].itertuples()
    return row


def replicated_on(trials, tmp_path):
    study = init(tmp_path / "study", task="tones", design=SHORT)
    add_trials(study, trials.assign(source="human"))
    return replicate("relevance", tmp_path / "out", study=study.root)


def test_simulated_listeners_cannot_vouch_for_people(tmp_path):
    claims = replicate("relevance", tmp_path, quick=True)
    about_people = claims[claims["claim"].str.contains("(?i)people|bias (?:rises|falls)")]
    assert len(about_people) == 13
    assert set(about_people["verdict"]) == {"not testable"}
    assert claims["measured"].notna().all()
    special = claims[claims["published"] == "a special case"].set_index("claim")["verdict"]
    fails = special.index.str.match("Random Choice.*likelier")
    assert special[fails].tolist() == ["not reproduced"]
    assert special[~fails].tolist() == ["reproduced"] * 3
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("(simulated)") == 4


def test_a_study_is_tested_even_if_it_does_not_state_its_sessions(tmp_path):
    # Each leans towards the commoner category, and none is swayed by the previous trial.
    parts = [
        yk.simulate(Tones(sessions=(kind,), **SHORT), model, n_participants=4, seed=n).assign(
            session=n
        )
        for n, (kind, model) in enumerate(
            {
                "biased-high": Probabilistic(sigma_sensory=0.15, p_low=0.3),
                "unbiased": Probabilistic(sigma_sensory=0.15),
                "biased-low": Probabilistic(sigma_sensory=0.15, p_low=0.7),
            }.items(),
            1,
        )
    ]
    trials = pd.concat(parts).drop(columns=["session_type", "p_low_trial", "expectation"])
    claims = replicated_on(trials, tmp_path)
    long_term = claim(claims, "Long-term")
    assert (long_term.verdict, long_term.measured) == ("reproduced", pytest.approx(0.2, abs=0.06))
    assert claim(claims, "Short-term").verdict == "inconclusive"
    assert (
        claim(claims, "People fit the Probabilistic strategy better than S").verdict == "reproduced"
    )
    assert "Simulated data." not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", ["unbiased", "biased-low"])
def test_what_a_study_lacks_is_not_testable(tmp_path, kind):
    trials = yk.simulate(Tones(sessions=(kind,), **SHORT), Probabilistic(), n_participants=2)
    claims = replicated_on(trials.drop(columns="n_distractors"), tmp_path)
    assert claim(claims, "Long-term").verdict == "not testable"
    assert claim(claims, "Accuracy is lower").verdict == "not testable"
    tested = claim(claims, "People fit the Probabilistic strategy better than R")
    if kind == "unbiased":  # two of two is too few to show a majority
        assert (tested.measured, tested.verdict) == (1, "inconclusive")
    else:
        assert tested.verdict == "not testable"


def test_a_study_of_another_task_is_refused(tmp_path):
    with pytest.raises(yk.YokedError, match="needs a study of 'tones'"):
        replicate("relevance", tmp_path / "out", study=init(tmp_path, task="flicker").root)


def test_the_simulated_sample_has_the_published_shape():
    group = listeners.simulated(Tones(**SHORT), 10, 7, seed=0)
    n_sessions = group.trials.groupby("participant")["session"].nunique()
    assert n_sessions.tolist() == [3] * 7 + [1] * 3
    assert group.guessers == ("sim001", "sim002")


@pytest.mark.parametrize(
    ("noise", "overall", "one", "two"), [(0.1, 0.869, 0.88, 0.73), (0.3, 0.696, 0.69, 0.60)]
)
def test_accuracy_by_distractors_matches_an_independent_simulation(noise, overall, one, two):
    task = Tones(sessions=("unbiased",), n_unbiased_trials=100_000)
    scored = score_trials(task, yk.simulate(task, Probabilistic(sigma_sensory=noise)))
    by_count = performance(scored, ["n_distractors"])["accuracy"]["sim001"]
    assert scored["accuracy"].mean() == pytest.approx(overall, abs=0.005)
    assert [by_count[1], by_count[2]] == pytest.approx([one, two], abs=0.012)
