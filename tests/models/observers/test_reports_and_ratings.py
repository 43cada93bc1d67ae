from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import yoked as yk
from yoked.analysis.behaviour.metacognition import meta_d_prime
from yoked.core.predictions import numeric_gradient
from yoked.experiments import ColorWheel, Confidence
from yoked.experiments.color_wheel import colors
from yoked.models import Guessing, MetaDetection, Mixture, SignalDetection, Swap


def table_of(task, **columns):
    table = pd.DataFrame(columns)
    return task.prepare(table.assign(participant="p", trial=table.index + 1))


def point_fit(task, observer, trials):
    return yk.fit(task, observer, trials, interval=None, n_folds=0, warn=False)


def test_a_swap_goes_to_any_other_item_and_a_lone_item_has_none():
    trials = table_of(
        ColorWheel(), target_deg=350, other_1_deg=[90, None], other_2_deg=[200, None], report_deg=80
    )
    target, near, far = stats.vonmises.pdf(np.radians([90, 10, 120]), 3)
    expected = np.array([0.5 * target + 0.15 * (near + far), 0.8 * target]) + 0.2 / (2 * np.pi)
    observer = Swap(kappa=3, p_guess=0.2, p_swap=0.3)
    assert np.exp(observer.log_likelihood(trials)) == pytest.approx(expected)


def test_swaps_need_every_other_item():
    trials = table_of(ColorWheel(), set_size=[2, 3], target_deg=0, other_1_deg=9, report_deg=8)
    with pytest.raises(yk.YokedError, match="set_size of 3 has 1"):
        point_fit(ColorWheel(), Swap(), trials)


def test_an_orientation_is_a_circle_of_180_degrees():
    @dataclass(frozen=True)
    class Tilts(ColorWheel):
        responses = {"report_deg": yk.Circular(180, target="target_deg")}  # noqa: RUF012

    trials = yk.simulate(Tilts(), Mixture(kappa=6, p_guess=0))
    doubled = np.radians(2 * ((trials["report_deg"] - trials["target_deg"] + 90) % 180 - 90))
    assert stats.kstest(doubled, stats.vonmises(6).cdf).pvalue > 0.01
    expected = stats.vonmises.logpdf(doubled, 6)
    assert Mixture(kappa=6, p_guess=0).log_likelihood(trials) == pytest.approx(expected)


def test_the_wheel_fits_the_screen_and_keeps_one_luminance():
    rgb = colors(np.arange(360.0))
    assert 0 < rgb.min() < rgb.max() < 1
    luminance = ((rgb + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
    assert luminance == pytest.approx(0.4075, abs=0.001)  # L* = 70


def test_detection_cuts_one_normal_distribution_into_choices_and_ratings():
    trials = table_of(Confidence(), soa_s=[0.1], answer="horizontal")
    observer = SignalDetection(1.0, 2.0, 0.2, 0.1, 0.2, 0.3, 0.4, p_lapse=0)
    cuts = 0.2 + np.array([-np.inf, -1, -0.6, -0.3, -0.1, 0, 0.1, 0.3, 0.6, 1, np.inf])
    p = np.diff(stats.norm.cdf(cuts, loc=-2))
    assert observer.predict(trials)[0] == pytest.approx(np.array([p[4::-1], p[5:]]))


def test_meta_d_prime_finds_the_observers_ratio():
    trials = table_of(Confidence(), soa_s=0.05, answer=["horizontal", "vertical"])
    observer = MetaDetection(d_prime=1.5, criterion=0.3, m_ratio=0.7, p_lapse=0)
    assert meta_d_prime(1e7 * observer.predict(trials))[:4] == pytest.approx(
        (1.5, 0.3, 1.05, 0.7), abs=1e-4
    )


def test_a_missed_rating_leaves_the_choice():
    trials = table_of(
        Confidence(), soa_s=0.05, answer="vertical", choice=["vertical", None], confidence=np.nan
    )
    observer = MetaDetection(d_prime=2, p_lapse=0)
    assert observer.log_likelihood(trials) == pytest.approx([stats.norm.logcdf(1), 0])


def test_what_a_short_scale_of_one_difficulty_cannot_tell_is_not_fitted():
    @dataclass(frozen=True)
    class Short(Confidence):
        responses = {"confidence": yk.Rating(2)}  # noqa: RUF012

    trials = yk.simulate(Short(soas_s=(0.05,), n_practice=0), SignalDetection())
    observer = point_fit(Short(), SignalDetection(), trials).observers["signal-detection"]
    free = [name for name, each in observer.parameters().items() if each.free]
    assert free == ["d_prime", "criterion", "step_1", "p_lapse"]


@pytest.mark.parametrize(
    ("task", "truth", "rival"),
    [
        (ColorWheel(n_repeats=150), Swap(kappa=14, p_guess=0.2, p_swap=0.2), Mixture()),
        (Confidence(n_repeats=100), MetaDetection(m_ratio=0.5), SignalDetection()),
    ],
)
def test_observers_keep_their_promises_and_are_recovered(task, truth, rival):
    short = replace(task, n_repeats=5)
    assert not [each for each in yk.check_observer(truth, short) if each.problem]
    fits = point_fit(task, [rival, truth], yk.simulate(task, truth, seed=1))
    assert fits.bic_by_participant().columns[0] == truth.name
    row = fits.estimates(truth.name).iloc[0]
    for name in truth.parameters():
        assert row[name] == pytest.approx(getattr(truth, name), rel=0.2, abs=0.07)


@pytest.mark.parametrize(("task", "chance"), [(ColorWheel(), 1 / 2 / np.pi), (Confidence(), 0.1)])
def test_guessing_gives_every_response(task, chance):
    trials = yk.simulate(task, Guessing(), n_trials=40)
    assert trials[list(task.all_responses)].notna().all(axis=None)
    row = point_fit(task, Guessing(), trials).table.iloc[0]
    assert row["log_likelihood"] / row["n_trials"] == pytest.approx(np.log(chance))


def test_the_gradient_of_detection_on_a_long_scale_with_misses():
    @dataclass(frozen=True)
    class Long(Confidence):
        responses = {"confidence": yk.Rating(7)}  # noqa: RUF012

    observer, table = MetaDetection(step_4=0.2), yk.simulate(Long(), Guessing(), n_trials=60)
    table.loc[:5, "confidence"], table.loc[:2, "choice"] = np.nan, None
    trials, weights = Long().as_trials(table), np.linspace(0, 1, 60)
    for names in (list(observer.parameters()), ["p_lapse"], ["step_4"]):
        total, gradient = observer.gradient(trials, names, weights)
        expected = numeric_gradient(observer, trials, names, weights)
        assert total == pytest.approx(weights @ yk.Observer.log_likelihood(observer, trials))
        assert gradient == pytest.approx(expected[1], rel=1e-3, abs=1e-3)


def test_one_held_out_guess_does_not_ruin_a_score():
    trials = table_of(ColorWheel(), target_deg=0, report_deg=[*np.linspace(-10, 10, 99), 180])
    row = yk.fit(ColorWheel(), Mixture(), trials, interval=None, warn=False).table.iloc[0]
    assert row["log_likelihood"] - row["held_out_log_likelihood"] < 5
