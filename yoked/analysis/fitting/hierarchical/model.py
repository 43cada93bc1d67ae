"""The PyMC model of a population, built from an observer's declared parameters."""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Apply, Op

from yoked.analysis.fitting.hierarchical.laplace import REACH
from yoked.analysis.fitting.hierarchical.surface import Surface
from yoked.analysis.fitting.likelihood import Floats


class _LogLikelihood(Op):
    """All sessions' summed log-likelihood, with its gradient as a second output."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        _live_ops[id(self)] = self

    def __reduce__(self) -> tuple[Any, ...]:
        # Compiled code copies an Op's pickle on every call, and the surface's would be megabytes.
        return _live_op, (id(self),)

    def make_node(self, scaled: Any) -> Apply:
        return Apply(self, [scaled], [pt.dscalar(), scaled.type()])

    def perform(self, node: Apply, inputs: list[Floats], outputs: list[list[Any]]) -> None:
        totals, gradients = np.array(-np.inf), np.zeros(inputs[0].shape)
        if np.isfinite(inputs[0]).all():
            totals, gradients = self.surface(inputs[0])
        outputs[0][0], outputs[1][0] = np.array(totals.sum()), np.ascontiguousarray(gradients)

    def L_op(self, inputs: list[Any], outputs: list[Any], output_grads: list[Any]) -> list[Any]:
        return [output_grads[0] * outputs[1]]

    pullback = L_op  # its name from PyTensor 3, which Python 3.12 gets


_live_ops: WeakValueDictionary[int, _LogLikelihood] = WeakValueDictionary()


def _live_op(identity: int) -> _LogLikelihood:
    return _live_ops[identity]


def population_model(surface: Surface) -> pm.Model:
    """Return the model. Its variable ``value`` holds each session's free parameters.

    On the `Scale`, the population has a mean ~ Normal(0, 1) and an SD ~ HalfNormal(1). Where people
    did several sessions, those vary about the person with an SD ~ HalfNormal(1), except in shared
    parameters.
    """
    observer, names = surface.likelihoods[0].observer, surface.likelihoods[0].names
    sessions = [each.sessions[0] for each in surface.likelihoods]
    people, person = np.unique([s.key.participant for s in sessions], return_inverse=True)
    has_repeats = len(people) < len(sessions)
    varying = [name for name in names if has_repeats and not observer.parameters()[name].shared]
    labels = [f"{each.key.participant} {each.key.session}" for each in sessions]

    with pm.Model(coords={"parameter": names, "session": labels}) as model:
        mean = pm.Normal("mean", 0, 1, shape=len(names), dims="parameter")
        sd = pm.HalfNormal("sd", 1, shape=len(names), dims="parameter")
        if varying:
            model.add_coord("varying", varying)
            session_sd = pm.HalfNormal("session_sd", 1, shape=len(varying), dims="varying")

        def draw(column: int, mode: Any, precision: Any) -> Any:
            """Return one parameter of each session, given its likelihood's mode and precision."""
            name, shift = names[column], mode * (precision + 1)
            own_sd = session_sd[varying.index(name)] if name in varying else 0
            pooled = [precision, shift]
            if has_repeats:
                per_person = (each / (1 + precision * own_sd**2) for each in pooled)
                pooled = [pt.zeros(len(people))[person].inc(each) for each in per_person]
            drawn = _normal(f"{name}_by_person", len(people), mean[column], sd[column], *pooled)
            drawn = drawn[person] if has_repeats else drawn
            if name not in varying:
                return drawn
            return _normal(f"{name}_by_session", len(sessions), drawn, own_sd, precision, shift)

        laplace = surface.laplace
        columns = {
            surface.profiled: draw(
                surface.profiled, laplace.profiled_mode, laplace.profiled_precision
            )
        }
        angle = pt.arccos(0.999999 * pt.tanh(columns[surface.profiled] / REACH))
        series = pt.cos(angle[:, None] * np.arange(laplace.modes.shape[1]))
        residuals: list[Any] = []
        for entry, column in enumerate(surface.others):
            mode = (series * laplace.modes[..., entry]).sum(axis=1)
            for before, residual in enumerate(residuals):
                mode += (series * laplace.shears[..., entry, before]).sum(axis=1) * residual
            precision = pt.exp((series * laplace.log_precisions[..., entry]).sum(axis=1))
            columns[column] = draw(column, mode, precision)
            residuals.append(columns[column] - mode)
        scaled = pt.stack([columns[column] for column in range(len(names))], axis=1)
        values = surface.scale.values
        pm.Deterministic("median", values(mean, pt.sigmoid), dims="parameter")
        pm.Deterministic("scaled", scaled, dims=("session", "parameter"))
        pm.Deterministic("value", values(scaled, pt.sigmoid), dims=("session", "parameter"))
        pm.Potential("responses", _LogLikelihood(surface)(scaled)[0])
    return model


def _normal(name: str, size: int, mean: Any, sd: Any, precision: Any, shift: Any) -> Any:
    """Return values ~ Normal(mean, sd), sampled as offsets from their approximate posterior.

    `precision` and `shift`, its product with the mean, describe the likelihood. The model is the
    same whatever they are. With good ones, the offsets hardly depend on the population, so there
    is no funnel whether a parameter is well measured or not.
    """
    spread = (1 / sd**2 + precision) ** -0.5
    centre = spread**2 * (mean / sd**2 + shift)
    offset = pm.Normal(
        name, (mean - centre) / spread, sd / spread, shape=size, initval=np.zeros(size)
    )
    return centre + spread * offset
