"""Fits do not depend on the stimulus's unit, or on which way a curve runs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from yoked import Axis, Task, YokedError, fit, simulate
from yoked.analysis.planning.assumptions import assuming
from yoked.core.contracts.observers import check_observer
from yoked.core.events import Event
from yoked.experiments import Flicker, Orientation
from yoked.models import Diffusion, FixedCriterion, Psychometric

LEVELS = np.repeat(np.arange(1.0, 10), 80)


@dataclass(frozen=True)
class Signed(Task):
    choices, keys = ("left", "right"), ("f", "j")
    unit: float = 1

    def schedule(self, rng, *, session, cell):
        evidence = self.unit * rng.permutation(np.resize([-4.0, -2, -1, 1, 2, 4], 300))
        answer = np.where(evidence > 0, "right", "left")
        table = pd.DataFrame({"evidence": evidence, "answer": answer})
        return table.assign(separation=self.unit, category_sd=self.unit)

    def timeline(self, trial):
        return [Event("show", 5.0, opens_response=True)]


@dataclass(frozen=True)
class Intervals(Task):
    choices, keys = ("first", "second"), ("f", "j")
    psychometric = Axis("level", "Level")
    stimulus_columns = ("level",)
    answers: str = "random"

    def schedule(self, rng, *, session, cell):
        is_second = {
            "random": rng.random(len(LEVELS)) < 0.5,
            "always": LEVELS > 0,
            "low": LEVELS < 5,
            "high": LEVELS > 1,
        }[self.answers]
        return pd.DataFrame({"level": LEVELS, "answer": np.where(is_second, "second", "first")})

    def timeline(self, trial):
        return [Event("show", 5.0, opens_response=True)]


def fitted(task, observer, trials):
    return fit(task, observer, trials, n_folds=0, interval=None, warn=False)


def responses(task, p, *, of_accuracy):
    """Make exactly the share `p` of each level's trials right, or second choices."""
    table = task.schedule(np.random.default_rng(0), session=1, cell=0).assign(participant="p1")
    hit = np.tile(np.arange(80), 9) < np.round(80 * p)
    is_second = hit == (table["answer"] == "second") if of_accuracy else hit
    return table.assign(trial=table.index + 1, choice=np.where(is_second, "second", "first"))


@pytest.mark.parametrize(
    ("observer", "name", "power"),
    [
        (Diffusion(drift=0.6).fixing(alpha=0, w=0), "drift", -1),
        (FixedCriterion(sigma=2), "sigma", 1),
        (FixedCriterion(sigma=2).with_lapses(), "sigma", 1),
    ],
)
def test_the_unit_of_the_evidence_changes_only_the_scale_of_the_estimate(observer, name, power):
    trials = simulate(Signed(), observer, seed=1)
    usual = fitted(Signed(), observer, trials).table.iloc[0]
    assert usual[name] == pytest.approx(getattr(observer, name), rel=0.25)
    for unit, designed in [(1e-2, 1e-2), (1e-6, 1e-6), (3e3, 3e3), (1e-3, 1)]:
        scaled = trials.assign(evidence=unit * trials["evidence"])
        row = fitted(Signed(designed), observer, scaled).table.iloc[0]
        assert row[name] == pytest.approx(usual[name] * unit**power, rel=0.005)
        assert row["log_likelihood"] == pytest.approx(usual["log_likelihood"], abs=0.01)
        assert row["warnings"] == usual["warnings"]


@pytest.mark.parametrize("task", [Flicker(), Orientation()])
def test_built_in_tasks_keep_their_bounds(task):
    assert Diffusion().for_task(task).parameters()["drift"].bounds == (0, 20)
    assert FixedCriterion().for_task(task).parameters()["sigma"].bounds == (0.05, 100)


def test_ranges_that_a_user_chose_are_kept_even_if_they_are_the_defaults():
    task = Flicker()
    for observer in [FixedCriterion(), FixedCriterion().for_task(task).with_lapses()]:
        assert observer.for_task(task).parameters()["sigma"].plausible != (2, 16)
        (assumed,) = assuming([observer], {"sigma": (2, 16)})
        assert assumed.for_task(task).parameters()["sigma"].plausible == (2, 16)
    (curve,) = assuming([Psychometric()], {"spread": (2, 16)})
    assert curve.for_task(task).parameters()["spread"].plausible == (2, 16)
    wide = Diffusion().redeclaring("boundary", bounds=(0.2, 2000))
    assert wide.with_values({"boundary": 1500}).for_task(task).boundary == 1500
    with pytest.raises(YokedError, match=r"from 0\.2 to 2000"):
        wide.with_values({"boundary": 2500})


def test_evidence_of_the_wrong_sign_is_named():
    trials = simulate(Signed(), FixedCriterion(sigma=2), seed=1)
    assert not fitted(Signed(), FixedCriterion(), trials).warnings
    swapped = trials.assign(evidence=-trials["evidence"])
    (warning,) = fitted(Signed(), FixedCriterion(), swapped).warnings
    assert "go against the evidence" in warning


@pytest.mark.parametrize(
    ("answers", "of_accuracy", "falling"),
    [
        ("random", True, False),
        ("random", True, True),
        ("random", False, False),
        ("always", False, True),
        ("always", False, False),
        ("low", False, True),
        ("high", False, False),
    ],
)
def test_a_curve_takes_the_shape_of_the_data(answers, of_accuracy, falling):
    task, sign = Intervals(answers), -1 if falling else 1
    p = ndtr(sign * (LEVELS - 5) / 1.5)
    trials = responses(task, 0.5 + p / 2 if of_accuracy else p, of_accuracy=of_accuracy)
    fits = fitted(task, Psychometric(), trials)
    curve = fits.observer("p1", 1, "psychometric")
    assert (curve.of_accuracy, curve.falling) == (of_accuracy, falling)
    assert (curve.threshold, curve.spread) == pytest.approx((5, 1.5), abs=0.1)
    assert np.sign(fits.table["slope"][0]) == sign

    # A shape that is set stands, and the one warning says what to set instead.
    (warning,) = fitted(task, Psychometric(falling=not falling), trials).warnings
    wanted = f"of_accuracy = {of_accuracy} and psychometric.falling = {falling} under"
    assert wanted.lower() in warning


def test_with_no_responses_a_curve_takes_the_shape_of_the_design():
    for answers in ("random", "low"):
        trials = simulate(Intervals(answers), Psychometric(), seed=1)
        assert (trials["choice"] == trials["answer"]).mean() > 0.65


def test_a_curve_of_accuracy_may_read_the_right_answer():
    assert not [each for each in check_observer(Psychometric(), Intervals()) if each.problem]


def test_one_person_with_swapped_keys_does_not_turn_the_curve_and_is_named():
    task, p = Intervals("always"), ndtr((LEVELS - 5) / 1.5)
    shares = {"p1": p, "p2": p, "p3": 1 - p}
    trials = pd.concat(
        responses(task, share, of_accuracy=False).assign(participant=who)
        for who, share in shares.items()
    )
    fits = fitted(task, Psychometric(), trials)
    assert not fits.observers["psychometric"].falling
    assert any("grows rarer" in each and "(p3 session 1)" in each for each in fits.warnings)
