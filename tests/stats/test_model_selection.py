import numpy as np
import pytest
from scipy.special import beta, expit, softmax
from scipy.stats import beta as beta_distribution

from yoked.stats.model_selection import select_model


def test_certain_assignments_have_closed_forms():
    selection = select_model([[0, -1000]] * 9 + [[-1e6, 0]] * 3)
    assert selection.frequency == pytest.approx([10 / 14, 4 / 14])
    assert selection.exceedance[0] == pytest.approx(beta_distribution.sf(0.5, 10, 4), abs=1e-6)
    assert selection.omnibus_risk == pytest.approx(1 / (1 + beta(10, 4) * 2**12))


@pytest.mark.parametrize(
    ("n_people", "n_models", "spread"), [(1, 2, 3), (12, 3, 2), (12, 7, 1), (120, 4, 0.4)]
)
def test_it_matches_integration_over_the_prior(n_people, n_models, spread):
    rng = np.random.default_rng(1)
    log_evidence = rng.normal(0, spread, (n_people, n_models))
    log_evidence[:, 0] += spread / 5
    frequencies = rng.dirichlet(np.ones(n_models), 100_000)
    ratios = (frequencies @ (n_models * softmax(log_evidence, axis=1)).T).prod(axis=1)
    weights = ratios / ratios.sum()

    selection = select_model(log_evidence)
    assert selection.frequency == pytest.approx(weights @ frequencies, abs=0.01)
    largest = np.bincount(frequencies.argmax(axis=1), weights)
    assert selection.exceedance == pytest.approx(largest, abs=0.015)
    assert selection.omnibus_risk == pytest.approx(1 / (1 + ratios.mean()), abs=0.01)


@pytest.mark.parametrize(("n_people", "lead"), [(12, 0), (12, 0.1), (300, 0.001)])
def test_models_that_fit_alike_share_the_probability_though_a_third_is_ruled_out(n_people, lead):
    selection = select_model([[lead, 0, -50]] * n_people)
    # The first one's share r of the two has the density (1 + (e^lead - 1) r)^n, very nearly.
    expected = expit(n_people * lead / 2)
    assert selection.exceedance[:2] == pytest.approx([expected, 1 - expected], abs=0.01)
