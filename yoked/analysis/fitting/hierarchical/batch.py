"""Everybody's likelihood in one call, for an observer that proves able to give it.

If it keeps nothing from trial to trial and takes its parameters as arrays, all sessions can be one.
That spares a sampler the cost of a Python call for each session, which is most of its time.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from yoked.analysis.fitting.likelihood import Floats, Likelihood
from yoked.core.formulas.varying import Varying
from yoked.core.guards import overrides
from yoked.core.trials import Trials

_STEP = 1e-7


class Batch:
    """The sum of several sessions' log-likelihoods, and its gradient by session and parameter."""

    def __init__(self, likelihoods: Sequence[Likelihood]) -> None:
        observer, names = likelihoods[0].observer, likelihoods[0].names
        self._effects = observer.effects if isinstance(observer, Varying) else ()
        self._plain = observer.plain if isinstance(observer, Varying) else observer
        counted = [each.sessions[0].take(each.weights[0] > 0) for each in likelihoods]
        joined = {x: np.concatenate([each[x] for each in counted]) for x in counted[0].columns}
        self._trials = Trials(joined, counted[0].choices, counted[0].responses)
        self._weights = np.ones(len(self._trials))

        # A plain parameter is a formula with an intercept alone.
        formulas = {e.parameter: (e.names, e.matrix(self._trials)) for e in self._effects}
        for name in (name for name in names if name in self._plain.parameters()):
            formulas[name] = [name], self._weights[:, None]
        starts = np.cumsum([len(each) for each in counted[:-1]])
        blocks, held = [], []
        for coefficients, matrix in formulas.values():
            by_name = matrix @ (np.array(coefficients)[:, None] == np.array(names))
            blocks.append(sparse.block_diag(list(map(sparse.csr_array, np.split(by_name, starts)))))
            held.append(matrix @ [0 if x in names else getattr(observer, x) for x in coefficients])
        self._parameters, self._held = list(formulas), np.array(held)
        self._matrix = sparse.csr_array(sparse.vstack(blocks))
        self._transposed = self._matrix.T.tocsr()

    def __call__(self, values: Floats) -> tuple[float, Floats]:
        """Take sessions by parameters."""
        sums = (self._matrix @ values.ravel()).reshape(self._held.shape) + self._held
        slopes = np.ones(sums.shape)
        for row, each in enumerate(self._effects):
            sums[row], slopes[row] = each.bounded(sums[row])
        total, by_trial = self._trial_gradient(dict(zip(self._parameters, sums, strict=True)))
        return total, (self._transposed @ (by_trial * slopes).ravel()).reshape(values.shape)

    def _trial_gradient(self, values: dict[str, Any]) -> tuple[float, Floats]:
        observer = self._plain.with_trial_values(values)
        if overrides(observer, "trial_gradient"):
            return observer.trial_gradient(self._trials, self._parameters, self._weights)
        scores, by_trial = observer.log_likelihood(self._trials), []
        for name, each in values.items():
            declared = observer.parameters()[name]
            step = _STEP * (declared.plausible[1] - declared.plausible[0])
            steps = np.where(each + step > declared.bounds[1], -step, step)
            moved = self._plain.with_trial_values(values | {name: each + steps})
            by_trial.append((moved.log_likelihood(self._trials) - scores) / steps)
        return float(scores.sum()), np.array(by_trial)


def session_gradient(likelihood: Likelihood, values: Floats) -> tuple[float, Floats]:
    """Return one session's likelihood and gradient, without the penalty that steers a fit."""
    [observer], [session] = likelihood.observers(values), likelihood.sessions
    return observer.gradient(session, likelihood.names, likelihood.weights[0])


def proven_batch(likelihoods: Sequence[Likelihood], points: Floats) -> Batch | None:
    """Return a batch if it gives what the sessions do, at points by sessions by parameters."""
    for number, values in enumerate(points):
        totals, gradients = zip(*map(session_gradient, likelihoods, values), strict=True)
        try:
            if number == 0:
                batch = Batch(likelihoods)
            total, gradient = batch(values)
        except Exception:  # whatever an observer raises, it cannot do what was tried
            return None
        width = likelihoods[0].width
        is_same = np.allclose(gradient * width, np.array(gradients) * width, rtol=0.01, atol=0.01)
        if not (is_same and np.isclose(total, sum(totals), rtol=1e-10)):
            return None
    return batch
