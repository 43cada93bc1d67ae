"""Adam: the state and the trials that it works on, and its update in NumPy.

torch's own optimisers resume from the same state (see `autograd`), and so does the rate kernel.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import Encoding, FloatArray

Weights = Mapping[str, NDArray[Any]]

ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-8
_NEGLIGIBLE = 1e-25
"""Smaller moments become 0, since arithmetic on subnormal numbers is many times slower."""


@dataclass(frozen=True)
class TrainingState:
    """One network in training: its weights, and all that its optimiser remembers."""

    weights: Weights
    moments: Weights = field(default_factory=dict)
    """For each trained weight, the running mean and mean square of its gradient, stacked."""
    n_updates: int = 0

    def moments_of(self, name: str) -> FloatArray:
        """Return the moments of some weights, which start at zero."""
        return self.moments.get(name, np.zeros((2, *self.weights[name].shape), np.float32))


class Batch(NamedTuple):
    """One network's trials for a run of updates, and the source of its units' noise."""

    state: TrainingState
    examples: Encoding
    rng: np.random.Generator


def adam_step(
    values: FloatArray, gradient: FloatArray, moments: FloatArray, rate: float, number: int
) -> None:
    """Change `values` and `moments` in place. `number` counts the updates from 1."""
    (mean, square), (beta, square_beta) = moments, ADAM_BETAS
    mean += (1 - beta) * (gradient - mean)
    square += (1 - square_beta) * (gradient * gradient - square)
    mean *= np.abs(mean) > _NEGLIGIBLE
    spread = np.sqrt(square / (1 - square_beta**number)) + ADAM_EPSILON
    values -= rate / (1 - beta**number) * mean / spread
