import numpy as np
import pytest
from scipy.stats import halfnorm, norm

from yoked import Trials, YokedError, simulate
from yoked.analysis.fitting.hierarchical.predictive import predictive_checks
from yoked.analysis.fitting.hierarchical.sampling import fit_hierarchical
from yoked.analysis.fitting.hierarchical.surface import Surface
from yoked.analysis.fitting.likelihood import Likelihood
from yoked.experiments import Orientation, Tones
from yoked.models import ConservativePrior, FixedCriterion, Probabilistic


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


def test_the_samplers_coordinates_leave_the_model_unchanged():
    """With the Jacobian taken out, its density is that of the plain, centred model."""
    import pytensor

    from yoked.analysis.fitting.hierarchical.model import population_model

    task, observer = Orientation(n_trials=150), ConservativePrior()
    surface = surface_of(task, observer, simulate(task, observer, n_participants=2), tabulate=False)
    model, rng = population_model(surface), np.random.default_rng(1)
    outputs = [model.logp(jacobian=False), *model.replace_rvs_by_values([model["scaled"]])]
    evaluate = pytensor.function(model.value_vars, outputs, mode="FAST_COMPILE")
    mean, log_sd, offsets = rng.normal(0, 0.5, 3), rng.normal(0, 0.5, 3), rng.normal(0, 1, 6)

    def at(offsets):
        return evaluate(mean, log_sd, *offsets.reshape(3, 2))

    density, scaled = at(offsets)
    jacobian = [(at(offsets + step)[1] - scaled).ravel() / 1e-6 for step in 1e-6 * np.eye(6)]
    sessions = zip(surface.likelihoods, surface.scale.values(scaled), strict=True)
    expected = sum(each.total(values) for each, values in sessions)
    expected += norm.logpdf(scaled, mean, np.exp(log_sd)).sum()
    expected += norm.logpdf(mean).sum() + halfnorm.logpdf(np.exp(log_sd)).sum()
    assert density - np.linalg.slogdet(jacobian)[1] == pytest.approx(expected, abs=1e-3)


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
