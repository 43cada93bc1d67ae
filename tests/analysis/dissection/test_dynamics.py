"""Fixed points, nullclines and flow, against closed forms and against their definitions."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

from yoked.analysis.dissection import flow
from yoked.analysis.dissection.equilibria import fixed_points, jacobians, nullclines
from yoked.models import RateNetwork, ReluDynamics, ReluNetwork
from yoked.models.networks.rate.dynamics import RateDynamics

NO_INPUT = np.zeros(1, np.float32)


class Opaque:
    """A network that offers the protocol and nothing more."""

    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        if name == "leaky_form":
            raise AttributeError(name)
        return getattr(self.inner, name)


def rectified(recurrent, bias, leak=0.5):
    return ReluDynamics(
        dt=leak,
        time_constant_s=1,
        input_weights=np.zeros((len(bias), 1)),
        recurrent_weights=recurrent,
        bias=bias,
        output_weights=np.ones((1, len(bias))),
        output_bias=[0],
    )


@pytest.fixture(params=[lambda dynamics: dynamics, Opaque], ids=["leaky form", "protocol alone"])
def wrap(request):
    return request.param


def test_two_rivals_have_two_winners_and_a_saddle_between_them(wrap):
    # With self-excitation a and inhibition b: a winner at 1/(1-a), a tie at 1/(1-a+b).
    rivals = wrap(rectified([[0.5, -1.5], [-1.5, 0.5]], [1, 1]))
    found = fixed_points(rivals, np.random.default_rng(0).uniform(0, 1.5, (60, 2)), NO_INPUT)
    order = np.argsort(found.states[:, 0])
    assert found.states[order] == pytest.approx(np.array([[0, 2], [0.5, 0.5], [2, 0]]), abs=1e-4)
    assert found.spectral_radii[order] == pytest.approx([0.75, 1.5, 0.75], abs=1e-3)
    assert found.p_converged == 1


def test_their_nullclines_are_bent_lines(wrap):
    rivals = wrap(rectified([[0.5, -1.5], [-1.5, 0.5]], [1, 1]))
    curves = nullclines(rivals, np.array([[0, 0], [1.2, 1.2]]), NO_INPUT, np.arange(2))
    clamps = np.linspace(0, 1.2, 7)
    expected = np.column_stack([clamps, ((1 - 1.5 * clamps) / 0.5).clip(0)])
    assert curves.states == pytest.approx(np.stack([expected, expected[:, ::-1]]), abs=2e-3)
    assert curves.p_converged == 1


def test_a_higher_order_nullcline_of_a_linear_system_is_a_linear_solve():
    weights, bias = np.random.default_rng(1).uniform(0, 0.15, (5, 5)), np.arange(1.0, 6)
    curves = nullclines(rectified(weights, bias), np.outer([0, 6], np.ones(5)), NO_INPUT, [0])
    drives = bias[1:, None] + np.outer(weights[1:, 0], np.arange(7))
    expected = np.linalg.solve(np.eye(4) - weights[1:, 1:], drives).T
    assert curves.states[0, :, 1:] == pytest.approx(expected, abs=1e-4)


def test_a_self_exciting_logistic_unit_is_bistable(wrap):
    one = np.ones((1, 1), np.float32)
    unit = RateDynamics(0.01, one, 8 * one, one, one[0], 0.02 * one[0], np.array([True]), 0.0)
    found = fixed_points(wrap(unit), np.linspace(-6, 6, 25)[:, None], np.float32([-4]))
    outer, order = brentq(lambda x: 8 * expit(x) - 4 - x, 1, 5), np.argsort(found.states[:, 0])
    assert found.states[order, 0] == pytest.approx([-outer, 0, outer], abs=1e-3)
    assert (found.spectral_radii[order] < 1).tolist() == [True, False, True]


@pytest.mark.parametrize("gain", [1.0, 2.0])
def test_a_system_with_nowhere_to_rest_reports_that_nothing_converged(gain):
    runaway = rectified(gain * np.eye(3), np.ones(3))
    found = fixed_points(runaway, np.ones((4, 3)), NO_INPUT)
    curves = nullclines(runaway, np.outer([0, 1], np.ones(3)), NO_INPUT, np.arange(3))
    assert (found.states.shape, found.p_converged, curves.p_converged) == ((0, 3), 0, 0)
    assert np.isnan(curves.similarity()).all()


@pytest.mark.parametrize("network", [RateNetwork(n_units=21), ReluNetwork(n_units=21, dt=0.04)])
def test_the_fast_sweep_and_jacobian_equal_their_definitions(network):
    rng = np.random.default_rng(2)
    dynamics = network.dynamics(network.initial_weights(3, 2, rng))
    states, held = rng.normal(size=(50, 21)).astype(np.float32), np.float32([1, 0.5, 0.5])
    plane = flow.Plane.of(states)
    grid = flow.grid_around(plane.project(states))
    fast, plain = (flow.flow_distances(d, plane, grid, held) for d in (dynamics, Opaque(dynamics)))
    assert plain.max() > 0.01
    assert np.allclose(fast, plain, atol=1e-5)
    fast, plain = (
        jacobians(d, states[:3].astype(float), held) for d in (dynamics, Opaque(dynamics))
    )
    assert np.allclose(fast, plain, atol=1e-3)


def test_the_vector_field_of_a_linear_system():
    weights = np.array([[0.2, 0.3], [0.1, 0.4]])
    plane = flow.Plane(np.full(2, 5, np.float32), np.eye(2, dtype=np.float32), np.ones(2))
    grid = flow.grid_around(np.zeros((1, 2)))
    field = flow.vector_field(rectified(weights, [1, 2]), plane, grid, NO_INPUT)
    assert np.allclose(field, 0.5 * ((grid + 5) @ (weights - np.eye(2)).T + [1, 2]), atol=1e-5)
