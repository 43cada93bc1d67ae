"""A starter observer. Every command finds it here. Edit it, then run `yoked check --no-rig`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

import yoked as yk


@dataclass(frozen=True)
class Logistic(yk.Observer):
    """Compares the stimulus with a criterion, through logistic noise."""

    name = "logistic"
    requires = ('evidence',)
    criterion: float = yk.parameter(
        5.0, bounds=(-45.0, 55.0), plausible=(3.0, 7.0)
    )
    noise: float = yk.parameter(5.0, bounds=(0.1, 200.0), plausible=(2.0, 10.0))

    def predict(self, trials: yk.Trials) -> yk.Probabilities:
        """One row a trial and one column a choice. Read only this stimulus and earlier trials."""
        p_second = expit((trials['evidence'] - self.criterion) / self.noise)
        return np.column_stack([1 - p_second, p_second])
