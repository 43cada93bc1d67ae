import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import norm

from yoked import Observer, Trials, YokedError, simulate
from yoked.experiments import Tones
from yoked.experiments.tones import TONE_COLUMNS
from yoked.models import LearningProbabilistic, Probabilistic, RandomChoice, Signal

TASK = Tones(sessions=("biased-low",), n_biased_trials=300)


def tones(*rows):
    return pd.DataFrame(rows, columns=TONE_COLUMNS)


@pytest.fixture(scope="module")
def session():
    table = simulate(TASK, Probabilistic(p_low=0.6), seed=1)
    table.loc[::17, "choice"] = None
    return Trials.from_table(table, TASK.choices)


def brute_force(listener, table, n_draws=200_000):
    """P(high) from the listener's definition, sharing no code with it."""
    sd = np.hypot(listener.sigma, listener.sigma_sensory)
    flat = listener.p_distractor / (1 - listener.p_distractor) / 1.56112
    noise = listener.sigma_sensory * np.random.default_rng(0).standard_normal((n_draws, 3))
    shares = []
    for hertz in table.to_numpy():
        low, high = (
            norm.pdf(np.log10(hertz) + noise, m, sd) for m in (listener.mu_low, listener.mu_high)
        )
        total = (np.log1p(high / flat) - np.log1p(low / flat)).sum(axis=1)
        shares.append(np.mean(total > logit(listener.p_low)))
    return shares


@pytest.mark.parametrize(
    "listener",
    [
        Probabilistic(p_low=0.6),
        Probabilistic(sigma_sensory=0.03, sigma=0.02, p_distractor=0.05, p_low=0.3),
        Probabilistic(sigma_sensory=1.5, p_distractor=0, p_low=0.99),
        Signal(sigma_sensory=0.05),
    ],
)
def test_a_matching_listener_answers_high_as_often_as_it_is_likely(listener):
    listener = listener.with_options(decision_rule="matching")
    table = tones([336, 379, 2906], [90, 500, 520], [3000, 3000, 2000], [501, 501, 501])
    noise = np.random.default_rng(0).normal(0, listener.sigma_sensory, (50_000, 1, 3))
    heard, sd = np.log10(table.to_numpy()) + noise, np.hypot(listener.sigma, listener.sigma_sensory)
    share = getattr(listener, "p_distractor", 0)
    low, high = (
        (share / 1.56112 + (1 - share) * norm.pdf(heard, mean, sd)).prod(axis=2) * prior
        for mean, prior in ((2.55, listener.p_low), (2.85, 1 - listener.p_low))
    )
    expected = (high / (low + high)).mean(axis=0)
    assert listener.predict(table)[:, 1] == pytest.approx(expected, abs=0.004)


def test_a_matching_listener_draws_what_it_predicts(session):
    listener, rng = LearningProbabilistic(decision_rule="matching"), np.random.default_rng(0)
    drawn = np.mean([listener.sample(session, rng).choice_index for _ in range(400)], axis=0)
    assert drawn == pytest.approx(listener.predict(session)[:, 1], abs=0.1)
    assert np.abs(drawn - LearningProbabilistic().predict(session)[:, 1]).max() > 0.15
    with pytest.raises(YokedError, match="Did you mean 'matching'"):
        Probabilistic(decision_rule="match")


def test_golden_values(real_data):
    golden = pd.read_csv(real_data / "tones" / "golden.csv")
    for row in golden.to_dict("records"):
        listener = Probabilistic(**{name: row[name] for name in Probabilistic.parameters()})
        p_high = listener.predict(tones([row["f1_hz"], row["f2_hz"], row["f3_hz"]]))[0, 1]
        assert p_high == pytest.approx(row["p_high"], abs=0.003)


@pytest.mark.parametrize(
    "values",
    [
        {"sigma_sensory": 0.1, "p_distractor": 0.05, "p_low": 0.5},
        {"sigma_sensory": 0.1, "p_distractor": 0.8, "p_low": 0.50001},
        {"sigma_sensory": 0.1, "p_distractor": 0.6, "p_low": 0.4993},
        {"sigma_sensory": 0.11, "p_distractor": 0.8, "p_low": 0.649},
        {"sigma_sensory": 0.162, "p_distractor": 0.8, "p_low": 0.515},
        {"sigma_sensory": 0.35, "p_distractor": 0.5, "p_low": 0.35},
        {"sigma_sensory": 0.05, "sigma": 0.2, "mu_low": 2.9, "mu_high": 2.4, "p_low": 0.45},
    ],
)
def test_hardest_trials_match_brute_force(values):
    extreme = [[90, 101, 2906], [2906] * 3, [90, 2578, 2906], [90, 90, 778]]
    table, listener = tones(*extreme, [333.3, 441.7, 1234.5]), Probabilistic(**values)
    assert listener.predict(table)[:, 1] == pytest.approx(brute_force(listener, table), abs=0.01)


def test_the_order_of_tones_and_of_trials_does_not_matter():
    rows = list(itertools.permutations([120, 500, 800]))
    many = pd.concat([tones(*np.random.default_rng(1).uniform(90, 3000, (2500, 3))), tones(*rows)])
    alone = Probabilistic().predict(tones(rows[0]))
    assert Probabilistic().predict(many)[-6:] == pytest.approx(np.tile(alone, (6, 1)), abs=1e-12)


def test_signal_is_the_closed_form_and_the_limit_of_no_distractors():
    table = tones([336, 690, 482], [400, 450, 700])
    criterion = 3 * 2.7 + logit(0.6) * (0.1**2 + 0.2**2) / 0.3
    expected = norm.cdf((np.log10(table).sum(axis=1) - criterion) / (0.2 * np.sqrt(3)))
    assert Signal(p_low=0.6).predict(table)[:, 1] == pytest.approx(expected)
    for p_distractor in (0, 1e-6):
        listener = Probabilistic(p_low=0.6, p_distractor=p_distractor)
        assert listener.predict(table)[:, 1] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    "listener",
    [
        Probabilistic(p_low=0.58),
        Probabilistic(mu_low=2.8, mu_high=2.6, sigma_sensory=0.12, p_distractor=0.7, p_low=0.45),
        LearningProbabilistic(p_low=0.55, previous_weight=0.2, memory_trials=3),
        Probabilistic(p_low=0.58).with_lapses(),
    ],
)
def test_gradient_is_that_of_the_likelihood(listener, session):
    names, weights = list(listener.parameters()), np.linspace(0, 1, len(session))
    total, slopes = listener.gradient(session, names, weights)
    expected_total, expected = Observer.gradient(listener, session, names, weights)
    assert total == pytest.approx(expected_total)
    assert slopes == pytest.approx(expected, rel=1e-3, abs=1e-2)


@pytest.mark.parametrize(
    "listener", [Probabilistic(p_low=0.6), Signal(), LearningProbabilistic(previous_weight=0.2)]
)
def test_samples_follow_predictions(listener, session):
    rng, first = np.random.default_rng(1), session.take(slice(40))
    shares = np.mean([listener.sample(first, rng).choice_index for _ in range(2000)], axis=0)
    assert shares == pytest.approx(listener.predict(first)[:, 1], abs=0.04)


def test_the_learner_is_a_probabilistic_listener_with_a_moving_prior():
    table = tones(*[[400, 500, 650]] * 4).assign(answer=["low", None, "high", "low"])
    listener = LearningProbabilistic(p_low=0.55, previous_weight=0.1, memory_trials=2)
    beliefs = [0.55, 0.65, 0.65, 0.45 + 0.1 * np.exp(-1 / 2)]
    expected = [Probabilistic(p_low=belief).predict(table)[0, 1] for belief in beliefs]
    assert listener.predict(table)[:, 1] == pytest.approx(expected, abs=1e-3)


def test_relevance_metric_and_bias():
    listeners = [
        Probabilistic(2.5, 2.9, 0.15, 0.3, 0.1, 0.7),
        Probabilistic(2.6, 2.8, 0.08, 0.1, 0.6, 0.4),
    ]
    assert [each.relevance_metric() for each in listeners] == pytest.approx(
        [0.7127, 0.0102], abs=1e-4
    )
    assert RandomChoice(p_low=0.3).quantities() == {"internalized_bias": pytest.approx(0.4)}


def test_latents_are_bayes_rule(session):
    latents = Probabilistic(p_low=0.7).latents(session)
    heard, sd = np.log10(session["tone_2_hz"]), np.hypot(0.1, 0.2)
    signal = 0.7 * (0.7 * norm.pdf(heard, 2.55, sd) + 0.3 * norm.pdf(heard, 2.85, sd))
    assert latents["relevance_2"] == pytest.approx(expit(np.log(signal * 1.56112 / 0.3)))
    assert latents["surprise"] == pytest.approx(
        -np.log2(np.where(session["answer"] == "low", 0.7, 0.3))
    )
    assert (Signal().latents(session)["relevance"] == 1).all()


def test_beliefs_follow_the_design_unless_given():
    task = Tones(means_log_hz=(2.4, 3.0), sd_log_hz=0.15)
    listener = Probabilistic().for_task(task)
    assert (listener.mu_low, listener.mu_high, listener.sigma) == (2.4, 3.0, 0.15)
    listener = Signal(mu_high=2.9).fixing(mu_low=2.55).with_lapses().for_task(task)
    assert (listener.mu_low, listener.mu_high, listener.sigma) == (2.55, 2.9, 0.15)


@pytest.mark.parametrize("listener", [Probabilistic(), Signal()])
def test_a_missing_tone_is_refused(listener):
    with pytest.raises(YokedError, match="frequency above 0"):
        listener.predict(tones([400, np.nan, 500]))
