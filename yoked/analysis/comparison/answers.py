"""What one source did on the people's trials: its draws, and its probabilities where known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.simulation.replaying import TwinRun
from yoked.core.trials import NO_CHOICE

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Answers:
    """Arrays with a place for every row of the people's table."""

    choices: NDArray[np.integer]
    """Instances by trials."""
    times: Floats | None = None
    """Instances by trials."""
    probabilities: Floats | None = None
    """Trials by choices, averaged over instances. NaN where they are not known."""

    @classmethod
    def of_runs(cls, runs: Sequence[TwinRun], n_trials: int) -> Self:
        """Gather one model's sessions."""
        instances, places = np.unique([run.instance for run in runs], return_inverse=True)
        choices = np.full((len(instances), n_trials), NO_CHOICE, np.int16)
        has_clock = any(run.times is not None for run in runs)
        times = np.full(choices.shape, np.nan) if has_clock else None
        summed, counts = None, np.zeros((n_trials, 1))
        for place, run in zip(places, runs, strict=True):
            choices[place, run.rows] = run.choice_index
            if times is not None and run.times is not None:
                times[place, run.rows] = run.times
            if run.probabilities is not None:
                if summed is None:
                    summed = np.zeros((n_trials, run.probabilities.shape[1]))
                summed[run.rows] += run.probabilities
                counts[run.rows] += 1
        return cls(choices, times, None if summed is None else _divided(summed, counts))

    @property
    def is_exact(self) -> bool:
        """Whether probabilities are known wherever a choice was drawn."""
        if self.probabilities is None:
            return False
        return not (self.choices[:, np.isnan(self.probabilities[:, 0])] != NO_CHOICE).any()

    def shares(self, n_choices: int) -> Floats:
        """Return each choice's probability, or else its share of the draws. NaN for no answer."""
        return self._shares_of(self.choices, n_choices)

    def passes(
        self, peoples_choices: NDArray[np.intp], n_choices: int
    ) -> Iterator[tuple[Floats, NDArray[np.integer]]]:
        """Yield shares of choices, each with the earlier choices that they are to be set against.

        A draw follows its own choices. Probabilities follow none, or the person's, so they are set
        against the person's. If the model is true, those are as good as its own.
        """
        if self.probabilities is not None and self.is_exact:
            yield self.probabilities, peoples_choices
            return
        is_drawn = True if self.probabilities is None else np.isnan(self.probabilities[:, 0])
        for own in self.choices:
            yield self._shares_of(own[None], n_choices), np.where(is_drawn, own, peoples_choices)

    def _shares_of(self, choices: NDArray[np.integer], n_choices: int) -> Floats:
        counts = np.column_stack([(choices == k).sum(axis=0) for k in range(n_choices)])
        drawn = _divided(counts, counts.sum(axis=1, keepdims=True))
        if self.probabilities is None:
            return drawn
        return np.where(np.isnan(self.probabilities), drawn, self.probabilities)


def _divided(sums: NDArray, counts: NDArray) -> Floats:
    return sums / np.where(counts > 0, counts, np.nan)
