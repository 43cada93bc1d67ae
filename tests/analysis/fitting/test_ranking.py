import re

import numpy as np
import pandas as pd
import pytest

from yoked import fit, recover, simulate
from yoked.analysis.fitting.ranking import rank, verdicts
from yoked.analysis.fitting.section import section
from yoked.experiments import ContrastDetection, Orientation
from yoked.models import FixedCriterion, LearnedPrior, Weibull
from yoked.report.page import Priority


def table_of(bics, fitted_to="choice"):
    wide = pd.DataFrame(bics).rename_axis(index="participant", columns="model")
    table = wide.stack().rename("bic").reset_index()
    return table.assign(source="human", instance=0, fitted_to=fitted_to)


def verdict(bics):
    ranking = rank(table_of(bics))
    ((text, _),) = verdicts(ranking, "people")
    return ranking["model"][ranking["is_winner"]].tolist(), text


def test_one_participant_does_not_outvote_eleven():
    task, people = Orientation(), [FixedCriterion(sigma=8)] * 11 + [LearnedPrior(sigma=3)]
    rivals = [FixedCriterion(), LearnedPrior()]
    trials = simulate(task, people, seed=1).assign(source="human", instance=0)
    fits = fit(task, rivals, trials, interval=None, n_folds=0, warn=False)
    ranking = fits.ranking().set_index("model")
    assert ranking["bic"].idxmin() == "learned-prior"
    assert ranking["is_winner"].to_dict() == {"fixed-criterion": True, "learned-prior": False}
    reported = section(fits, "people", plans_summed_bic=True)
    headline, estimates, planned = reported.findings
    sigmas = fits.estimates("fixed-criterion")["sigma"]
    stated = re.search(r"sigma (\d+\.\d+)", estimates.text)[1]
    assert float(stated) == pytest.approx(sigmas.median(), rel=0.01)
    in_table = reported.blocks[1].table["Protected exceedance"][0]
    assert headline.text.endswith(f"probability {in_table}).")
    assert headline.text.startswith("The fixed-criterion observer explains choices best, for 11 of")
    assert "lower for learned-prior" in planned.text
    assert planned.priority == Priority.NOTICE


def test_a_slope_that_the_trials_cannot_tell_is_not_stated():
    task = ContrastDetection()  # its trials are placed at the threshold
    trials = simulate(task, Weibull(threshold=0.02, slope=40), n_participants=6, seed=1)
    fits = fit(task, [Weibull()], trials, n_folds=0, warn=False)
    (estimates,) = section(fits, "people").findings
    assert "threshold 0.02" in estimates.text
    assert "slope" not in estimates.text
    assert "slope" in estimates.caution


def test_a_mixed_group_has_no_winner():
    winners, text = verdict({"a": [0] * 7 + [20] * 5, "b": [500] * 7 + [0] * 5})
    assert not winners
    assert "No observer is a clear winner" in text
    assert "a for 7 and b for 5" in text


def test_identical_observers_tie():
    winners, text = verdict({"a": [0] * 40, "copy": [1e-3] * 40, "poor": [50] * 40})
    assert not winners
    assert "a tie for 40" in text


def test_a_winner_must_beat_every_rival_not_just_the_runner_up():
    bics = {"a": [0] * 6 + [9] * 6, "b": [8] * 6 + [17] * 6, "c": [300] * 6 + [0] * 6}
    assert not verdict(bics)[0]


@pytest.mark.parametrize(("lead", "words"), [(30, "favour a, by 30.0"), (2, "do not tell a from")])
def test_one_participant_is_described_and_gives_no_winner(lead, words):
    winners, text = verdict({"b": [lead], "a": [0]})
    assert not winners
    assert words in text


def test_an_observer_needs_a_rival_and_there_is_one_winner_at_most():
    choices = table_of({"a": [0] * 12, "b": [20] * 12})
    timed = table_of({"c": [0] * 12, "d": [20] * 12}, "choice+time")
    ranking = rank(pd.concat([timed, choices]))
    assert ranking["model"][ranking["is_winner"]].tolist() == ["a"]
    assert "c observer explains choices and response times" in [*verdicts(ranking, "people")][1][0]
    alone = rank(timed[timed["model"] == "c"])
    assert not alone["is_winner"].any()
    assert np.isnan(alone["protected_exceedance"][0])
    assert not list(verdicts(alone, "people"))


def test_recovery_does_not_credit_the_first_of_two_identical_observers():
    twins = [FixedCriterion(), FixedCriterion().named("copy")]
    confusion = recover(Orientation(n_trials=30), twins, n_participants=12, n_starts=1).confusion()
    assert ((confusion > 0.1) & (confusion < 0.9)).all(axis=None)


def test_a_verdict_names_the_rivals():
    ranking = rank(table_of({"a": [0] * 12, "b": [20] * 12, "c": [30] * 12}))
    ((_, caution),) = verdicts(ranking, "people")
    assert caution.startswith("It was compared only with b and c,")
