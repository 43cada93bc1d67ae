"""Cutting a population's outputs or recurrent weights, beside random groups of the same size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.dissection.probe import Probe
from yoked.core.dynamics import Dynamics
from yoked.core.encoding import FloatArray
from yoked.stats.permutation import Array, against

Units = NDArray[np.bool_]

OUTPUT, WITHIN, OUTGOING = KINDS = ("output", "recurrent, within", "recurrent, outgoing")


def roc_area(scores: NDArray[np.floating], is_positive: NDArray[np.bool_]) -> float:
    """Return the chance that a positive trial outscores a negative one, ties counting half.

    >>> roc_area(np.array([3.0, 1.0, 1.0, 0.0]), np.array([True, True, False, False]))
    0.875
    """
    from scipy.stats import rankdata  # slow to import

    # Mann and Whitney's U from the ranks, at a sixth of the cost of their whole test.
    n_positive, n_negative = is_positive.sum(), (~is_positive).sum()
    u = rankdata(scores)[is_positive].sum() - n_positive * (n_positive + 1) / 2
    return float(u / n_positive / n_negative)


def lesioned(dynamics: Dynamics, kind: str, units: Units) -> Dynamics:
    """Return a network with one of the `KINDS` of lesion."""
    if kind == OUTPUT:
        return dynamics.lesioned(output=units)
    return dynamics.lesioned(recurrent=np.outer(units, units) if kind == WITHIN else units)


@dataclass(frozen=True, eq=False)
class LesionScorer:
    """Scores a network on a probe's scored trials, with the same noise whatever is cut."""

    dynamics: Dynamics
    probe: Probe
    seed: int

    def rows(
        self, kind: str, choice: int, units: Units, *, among: Units, n_controls: int
    ) -> Iterator[dict[str, Any]]:
        """Yield a lesion's scores, then the mean of controls drawn from `among`.

        The p value asks whether it harms its own choice, against the others, more than they do.
        """
        rng, controls = np.random.default_rng([self.seed, choice]), []
        for _ in range(n_controls):
            control = np.zeros_like(units)
            control[among] = rng.permutation(units[among])
            controls.append(self.scores(self.outputs(kind, control), choice))
        own, other, _ = scores = self.scores(self.outputs(kind, units), choice)
        outcome = against(other - own, [each[1] - each[0] for each in controls])
        label = {"lesion": kind, "choice": self.probe.choices[choice], "n_units": units.sum()}
        yield label | {"group": "population"} | _named(scores) | {"p": outcome.p}
        yield label | {"group": "random"} | _named(np.mean(controls, axis=0))

    def intact_rows(self) -> Iterator[dict[str, Any]]:
        """Yield the same scores with nothing cut."""
        for index, choice in enumerate(self.probe.choices):
            label = {"lesion": "none", "choice": choice, "n_units": 0, "group": "intact"}
            yield label | _named(self.scores(self._intact[0], index))

    def outputs(self, kind: str, units: Units) -> FloatArray:
        """Return the outputs in the response window, after a lesion."""
        if kind == OUTPUT:  # nothing feeds back from the outputs, so the trials need no rerun
            outputs, rates = self._intact
            lost = rates.reshape(-1, len(units)) @ (self.dynamics.output_weights * units).T
            return outputs - lost.reshape(outputs.shape)
        activity = lesioned(self.dynamics, kind, units).run(self._inputs, self._rng())
        return activity.outputs[:, self.probe.examples.response_step :]

    def scores(self, outputs: FloatArray, choice: int) -> Array:
        """Return the accuracy where `choice` is right, that where it is not, and the ROC area."""
        answers = self.probe.answers[self.probe.is_scored]
        # Cutting inhibition can make activity explode, and such a trial has no answer.
        is_finite = np.isfinite(outputs).all(axis=(1, 2))
        outputs = np.where(np.reshape(is_finite, (-1, 1, 1)), outputs, 0)
        is_right, is_own = (self.probe.choose(outputs) == answers) & is_finite, answers == choice
        area = roc_area(self.probe.leads(outputs.mean(axis=1, dtype=float))[:, choice], is_own)
        return np.array([is_right[is_own].mean(), is_right[~is_own].mean(), area])

    @cached_property
    def _inputs(self) -> FloatArray:
        return self.probe.inputs[self.probe.is_scored]

    @cached_property
    def _intact(self) -> tuple[FloatArray, FloatArray]:
        activity = self.dynamics.run(self._inputs, self._rng(), keep_rates=True)
        window = np.s_[:, self.probe.examples.response_step :]
        return activity.outputs[window], activity.rates[window].copy()

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


def _named(scores: Array) -> dict[str, float]:
    return dict(zip(("own_accuracy", "other_accuracy", "roc_area"), scores.tolist(), strict=True))
