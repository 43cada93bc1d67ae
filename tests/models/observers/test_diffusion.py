import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

from tests.models.observers.pyddm_fit import diffusion_with_pyddm
from yoked import Observer, Trials, YokedError, fit, simulate
from yoked.experiments import Flicker
from yoked.models import Diffusion, FixedCriterion

TASK = Flicker(n_staircase=0)
QUICK = {"interval": None, "n_folds": 0, "warn": False}


def after_a_run_of_b(evidence, choice, times):
    """Trials that all start from one belief, since their own answers are unknown."""
    n = len(times)
    columns = {
        "evidence": np.full(n + 3, evidence),
        "answer": np.array(["B"] * 3 + [""] * n),
        "choice": np.array([""] * 3 + [choice] * n),
        "response_time": np.append([np.nan] * 3, times),
    }
    return Trials(columns, ("A", "B"))


@pytest.mark.parametrize(
    ("boundary", "evidence", "others"),
    [(0.6, 0.0, {}), (1.5, 2.0, {}), (3.0, -6.0, {}), (1.8, 3.0, {"start": 0.3, "drift_sd": 2})],
)
def test_density_predictions_and_walks_agree(boundary, evidence, others):
    observer = Diffusion(boundary=boundary, alpha=0.3, w=0.6, p_lapse=0.05, deadline_s=1.2)
    observer = observer.with_values(others)
    times = np.linspace(0, 1.2, 20_001)
    choices, drawn = observer.sample(
        after_a_run_of_b(evidence, "", times), np.random.default_rng(1)
    )
    choices, drawn = choices[3:], drawn[3:]
    assert (np.isnan(drawn) == (choices == -1)).all()
    for index, choice in enumerate("AB"):
        trials = after_a_run_of_b(evidence, choice, times)
        cumulative = cumulative_trapezoid(
            np.exp(observer.log_likelihood(trials)[3:]), times, initial=0
        )
        assert cumulative[-1] == pytest.approx(observer.predict(trials)[-1, index], abs=1e-5)
        walked = np.searchsorted(np.sort(drawn[choices == index]), times) / (choices >= 0).sum()
        assert np.abs(walked - cumulative).max() < 2.2 / np.sqrt((choices >= 0).sum())


def test_choices_with_no_deadline_are_the_gamblers_ruin():
    observer = Diffusion(drift=0.4, boundary=1.2, alpha=0.5, w=0.8, p_lapse=0)
    start, exponent = 0.5 + 0.8 * 0.5 * (1 - 0.5**3), -2 * 0.4 * -1.5 * 1.2
    p_upper = observer.predict(after_a_run_of_b(-1.5, "A", [1.0]))[-1, 1]
    assert p_upper == pytest.approx(np.expm1(exponent * start) / np.expm1(exponent))


@pytest.mark.parametrize(
    "values", [{}, {"boundary": 0.5, "drift": 2}, {"boundary": 4, "drift": 12}]
)
def test_gradient_is_that_of_the_likelihood(values):
    session = Trials.from_table(simulate(TASK, Diffusion(), seed=1, n_trials=200), TASK.choices)
    observer = Diffusion(**values).for_task(TASK)
    arguments = (session, list(observer.parameters()), np.linspace(0, 1, len(session)))
    expected = Observer.gradient(observer, *arguments)[1]
    assert observer.gradient(*arguments)[1] == pytest.approx(expected, rel=2e-3, abs=0.01)


def test_fits_are_unbiased_though_many_responses_come_too_late():
    true = Diffusion(drift=0.2, boundary=2, non_decision_s=0.35, alpha=0.15, w=0.5)
    trials = simulate(TASK, true, n_participants=6, seed=1)
    assert trials["choice"].isna().mean() > 0.2
    fits = fit(TASK, [Diffusion(), FixedCriterion()], trials, **QUICK)
    means = fits.table.query("model == 'diffusion'")[list(true.parameters())].mean()
    assert means.to_dict() == pytest.approx({n: getattr(true, n) for n in means.index}, rel=0.1)
    assert fits.ranking()["delta_bic"].tolist() == [0, 0]  # each is alone in what it is fitted to


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_fits_agree_with_pyddm():
    task, observer = Flicker(n_staircase=0, noise_after_s=1.2), Diffusion().fixing(alpha=0, w=0)
    trials = simulate(task, observer, seed=1)
    theirs, ours = diffusion_with_pyddm(trials, 2.04), fit(task, observer, trials, **QUICK).table
    assert ours[list(theirs)].iloc[0].to_dict() == pytest.approx(theirs, rel=0.03)


def test_times_must_be_there_and_within_the_deadline():
    trials = simulate(TASK, Diffusion(), seed=1, n_trials=50)
    with pytest.raises(YokedError, match=r"past the deadline of 1\.44 s"):
        fit(TASK, Diffusion(), trials.assign(response_time=trials["response_time"] + 1))
    with pytest.raises(YokedError, match="response_time"):
        fit(TASK, Diffusion(), trials.drop(columns="response_time"))
    with pytest.raises(YokedError, match="has a response time"):
        fit(TASK, Diffusion(), trials.assign(response_time=np.nan))


def series(time, rate, start, boundary):
    """The density at the lower bound, by the large-time series with very many terms."""
    k = np.arange(1, 400)
    terms = k * np.exp(-((k * np.pi / boundary) ** 2) * time / 2) * np.sin(k * np.pi * start)
    drift = np.exp(-rate * boundary * start - rate**2 * time / 2)
    return np.pi / boundary**2 * drift * terms.sum()


@pytest.mark.parametrize("time", [0.08, 0.5, 3])
def test_a_varying_drift_averages_the_series_and_lapses_add_a_flat_density(time):
    observer = Diffusion(-0.7, 1.6, 0.2, 0, 0, 0.05, start=0.35, drift_sd=1.3, evidence="none")
    trials = Trials({"choice": np.array([*"AB"]), "response_time": np.full(2, time + 0.2)}, "AB")
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    rates = -0.7 + 1.3 * nodes
    densities = np.array([series(time, rates, 0.35, 1.6), series(time, -rates, 0.65, 1.6)])
    expected = 0.95 * densities @ weights / weights.sum() + 0.05 * 0.1
    assert np.exp(observer.log_likelihood(trials)) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("deadline_s", [1.44, np.inf])
def test_each_trials_gradient_is_that_of_its_own_likelihood(deadline_s):
    session = Trials.from_table(simulate(TASK, Diffusion(), seed=1, n_trials=60), TASK.choices)
    observer, rng = Diffusion(deadline_s=deadline_s), np.random.default_rng(0)
    declared = {name: observer.parameters()[name] for name in observer.per_trial}
    values = {name: rng.uniform(*each.plausible, len(session)) for name, each in declared.items()}
    _, found = observer.with_trial_values(values).trial_gradient(
        session, list(values), np.ones(len(session))
    )
    for name, row in zip(values, found, strict=True):
        up, down = (
            observer.with_trial_values(values | {name: values[name] + step}).log_likelihood(session)
            for step in (1e-6, -1e-6)
        )
        assert row == pytest.approx((up - down) / 2e-6, rel=1e-4, abs=1e-5)
