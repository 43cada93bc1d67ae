from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import halfnorm, norm

from yoked import Trials, YokedError, simulate
from yoked.analysis.fitting.hierarchical.between import Regression
from yoked.analysis.fitting.hierarchical.model import PopulationModel
from yoked.analysis.fitting.hierarchical.model_kernel import place
from yoked.analysis.fitting.hierarchical.predictive import predictive_checks
from yoked.analysis.fitting.hierarchical.preparing import prepare
from yoked.analysis.fitting.hierarchical.sampling import fit_hierarchical, sample
from yoked.analysis.fitting.hierarchical.surface import Surface
from yoked.analysis.fitting.likelihood import Likelihood
from yoked.core.formulas.parsing import parse
from yoked.core.table_reading import with_task
from yoked.experiments import Orientation, Tones
from yoked.models import ConservativePrior, Diffusion, FixedCriterion, Probabilistic, Psychometric


def surface_of(task, observer, trials, *, tabulate):
    sessions = Trials.from_table(trials, task.choices).sessions()
    return Surface([Likelihood(observer, [each]) for each in sessions], tabulate=tabulate)


def test_tables_stand_in_for_a_curved_ridge_and_hand_back_beyond_it():
    task = Tones(sessions=("unbiased",))
    listeners = [Probabilistic(sigma_sensory=0.3, p_distractor=0.5, p_low=0.37), Probabilistic()]
    surface = surface_of(task, Probabilistic(), simulate(task, listeners, seed=1), tabulate=True)
    assert surface.likelihoods[0].names[surface.profiled] == "p_distractor"
    assert surface.is_tabulated.all()
    near = surface.points(np.array([[0.7, -0.6, 1.1]]))[:, 0]
    far = np.full((2, 3), 3.0)
    assert np.isnan(surface.from_tables(far[:, None])).all()
    for point in (near, far):
        totals, gradients = surface(point)
        for row, likelihood in enumerate(surface.likelihoods):
            total, gradient = likelihood.gradient(surface.scale.values(point[row]))
            assert totals[row] == pytest.approx(total, abs=0.05)
            assert gradients[row] == pytest.approx(
                gradient * surface.scale.jacobian(point[row]), rel=0.05, abs=0.3
            )


@pytest.mark.parametrize("n_sessions", [1, 2])
def test_the_samplers_coordinates_leave_the_model_unchanged(n_sessions):
    """With the Jacobian taken out, its density is that of the plain, centred model."""
    task, observer = Orientation(n_trials=150), ConservativePrior().sharing("alpha")
    trials = simulate(task, observer, n_participants=3 * n_sessions)
    number = trials.groupby("participant").ngroup()
    trials = trials.assign(participant="p" + (number // n_sessions).astype(str))
    trials["session"] = number % n_sessions + 1
    surface = surface_of(task, observer, trials, tabulate=False)
    assert surface.batch is None  # it learns, so its sessions cannot be joined
    ages = pd.DataFrame({"age": [20.0, 50.0, 35.0]}, ["p0", "p1", "p2"])
    model = PopulationModel(surface, [Regression.of("w", parse("0 + age"), ages)])
    vector = np.random.default_rng(1).normal(0, 0.5, model.size)
    steps, n_top = 1e-6 * np.eye(model.size), 7 + 2 * (n_sessions - 1)
    density, gradient = model.log_density(vector)
    slopes = [model.log_density(vector + x)[0] - model.log_density(vector - x)[0] for x in steps]
    assert gradient == pytest.approx(np.array(slopes) / 2e-6, abs=0.01)

    def levels(vector):
        """Return people's and sessions' values, and those of them that are free."""
        scaled = model.variables(vector)["scaled"]
        people = place(model._ridge, model._person, *model._levels(vector))[2][3][model._back].T
        sessions = scaled[:, [0, 2]].ravel() if n_sessions > 1 else []
        return people, scaled, np.append(people, sessions)

    def difference(vector):
        drawn, (people, scaled, free) = model.variables(vector), levels(vector)
        jacobian = [(levels(vector + step)[2] - free) / 1e-6 for step in steps[n_top:]]
        sessions = zip(surface.likelihoods, drawn["value"], strict=True)
        expected = sum(each.total(values) for each, values in sessions)
        by_age = np.outer(model.regressions[0].basis, [0, 0, drawn["slope"][0]])
        expected += norm.logpdf(people, drawn["mean"] + by_age, drawn["sd"]).sum()
        sds = np.append(drawn["sd"], drawn.get("session_sd", []))
        if n_sessions > 1:
            assert np.array_equal(scaled[:, 1], people[:, 1].repeat(2))
            expected += norm.logpdf((scaled - people.repeat(2, 0))[:, [0, 2]], 0, sds[3:]).sum()
        expected += norm.logpdf([*drawn["mean"], *drawn["slope"]]).sum()
        expected += halfnorm.logpdf(sds).sum() + np.log(sds).sum()
        return model.log_density(vector)[0] - np.linalg.slogdet(jacobian)[1] - expected

    constant = (model.size * np.log(2 * np.pi) - (n_top - 4) * np.log(4)) / 2
    assert np.isfinite(density)
    assert difference(vector) == pytest.approx(constant, abs=1e-3)


def table_with_no_task():
    rng, person = np.random.default_rng(1), np.arange(240) // 40
    evidence = rng.normal(size=len(person))
    return pd.DataFrame(
        {
            "participant": person,
            "evidence": evidence,
            "choice": (evidence + rng.normal(size=len(person)) > 0).astype(int),
            "response_time": rng.uniform(0.5, 1.5, len(person)),
            "cue": rng.choice(["a", "b"], len(person)),
            "pupil": rng.normal(50, 2, len(person)),
            "group": np.where(person < 3, "old", "young"),
            "site": np.where(person < 3, "here", "there"),
            "ward": np.where(person < 5, "east", "west"),
            "age": np.array([60, 70, np.nan, 20, 25, 30])[person],
        }
    )


def prepared(observer, between=None):
    task, _, trials = with_task(observer, table_with_no_task(), None)
    return prepare(task, observer, trials, between)


@pytest.mark.parametrize(
    "observer",
    [
        Diffusion().varying(boundary="cue * scale(pupil)").fixing(**{"boundary[cue=b vs a]": 0.1}),
        Psychometric().varying(threshold="cue"),
    ],
)
def test_one_call_for_everybody_gives_what_each_session_does(observer):
    observer, sessions, *_ = prepared(observer)
    surface = Surface([Likelihood(observer, [each]) for each in sessions[:2]], tabulate=False)
    point = np.random.default_rng(2).normal(size=(2, len(surface.others) + 1))
    (total, gradients), (totals, expected) = surface.summed(point), surface(point)
    assert surface.batch is not None
    assert total == pytest.approx(totals.sum())
    assert gradients == pytest.approx(expected, rel=0.001, abs=0.001)


def test_a_formula_says_which_means_follow_a_covariate_and_who_lacks_it_is_named():
    _, sessions, regressions, cautions = prepared(Diffusion().varying(drift="cue * age"))
    assert [each.name for each in regressions] == ["drift[intercept]", "drift[cue=b vs a]"]
    assert [each.key.participant for each in sessions] == ["0", "1", "3", "4", "5"]
    assert cautions == ["the population leaves out 2, for want of a value of 'age'."]
    ages = np.array([60, 70, 20, 25, 30])
    slope = regressions[0].to_coefficients.item()
    assert regressions[0].basis.to_numpy()[:, 0] == pytest.approx(slope * (ages - ages.mean()))
    assert abs(slope) == pytest.approx(1 / ages.std())


@pytest.mark.parametrize(
    ("formula", "between", "message"),
    [
        ("ward", None, "Only one has ward = west"),
        ("cue", "group + site", "cannot be told apart"),
        ("cue", "cue", "'cue' changes within participant"),
        ("cue", "grop", "grop"),
        ("pupil", None, r"Write center\(pupil\)"),
    ],
)
def test_a_design_that_cannot_be_fitted_is_refused(formula, between, message):
    with pytest.raises(YokedError, match=message):
        fit_hierarchical(Diffusion().varying(drift=formula), table_with_no_task(), between=between)


def test_predictive_checks_catch_an_observer_that_does_not_learn():
    task, rng = Orientation(n_trials=3000), np.random.default_rng(1)
    trials = Trials.from_table(simulate(task, ConservativePrior(), seed=1), task.choices)
    for observer, is_right in ((ConservativePrior(), True), (FixedCriterion(), False)):
        choices = np.array([observer.sample(trials, rng).choice_index for _ in range(200)])
        checks = predictive_checks(task, trials, {"choice": choices}).set_index("level")
        assert checks.loc[["likely", "rare"], "inside"].tolist() == [is_right] * 2


@pytest.mark.parametrize(
    ("observer", "n_participants", "options", "message"),
    [
        (FixedCriterion(), 1, {}, "at least 2 participants"),
        (FixedCriterion().fixing(sigma=5), 2, {}, "no free parameter"),
        ([FixedCriterion()], 2, {}, "one observer"),
        (FixedCriterion(), 2, {"n_chains": 1}, "at least 2 chains"),
    ],
)
def test_bad_input_is_refused(observer, n_participants, options, message):
    trials = simulate(Orientation(), FixedCriterion(), n_participants=n_participants, n_trials=20)
    with pytest.raises(YokedError, match=message):
        fit_hierarchical(Orientation(), observer, trials, **options)


def test_an_observers_error_while_sampling_reaches_the_user(capfd):
    def log_density(vector):
        raise YokedError("Its own words.")

    model = SimpleNamespace(size=2, coords={"parameter": ["a", "b"]}, log_density=log_density)
    model.variables = lambda vector: {"mean": vector.copy()}
    with pytest.raises(YokedError, match="Its own words"):
        sample(model, 1, 2, 20, 20, 1)
    assert "panicked" not in capfd.readouterr().err
