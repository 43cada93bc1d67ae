"""The observer that knows nothing, and so suits every task."""

from dataclasses import dataclass

import numpy as np

from yoked.core.observer import Observer, Probabilities
from yoked.core.trials import Trials


@dataclass(frozen=True)
class Guessing(Observer):
    """Makes every choice equally often, whatever the stimulus."""

    def predict(self, trials: Trials) -> Probabilities:
        n_choices = len(trials.choices) or 2
        return np.full((len(trials), n_choices), 1 / n_choices)
