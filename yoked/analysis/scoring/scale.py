"""Held-out scores for each trial, and what the best observer leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.stats.intervals import Interval, mean_interval

COLUMNS = ["participant", "model", "n_trials", "held_out_log_likelihood"]


class Shortfall(NamedTuple):
    """How far the best observer is behind a flexible benchmark, in log-likelihood a trial."""

    observer: str
    benchmark: str
    gap: Interval
    share: float
    """A real gap, as a share of what the benchmark gains over guessing."""
    is_real: bool
    """Whether no values of any observer's parameters would close the gap."""
    is_outclassed: bool
    """Whether the benchmark clearly misses over a quarter of the observer's gain over guessing."""


@dataclass(frozen=True, eq=False)
class Scale:
    """The models' scores, side by side."""

    table: pd.DataFrame
    """The `COLUMNS`, and for observers the `log_likelihood` of the fit to all the trials."""
    observers: Sequence[str]
    benchmarks: Sequence[str]
    response: str
    """The column that is scored, which is the task's first response."""
    chance: float
    """The probability of a guess at it, or a guess's density."""

    @property
    def guessing(self) -> float:
        """The score of a model that finds every response as likely as any other."""
        return float(np.log(self.chance))

    def per_trial(self, column: str = "held_out_log_likelihood") -> pd.DataFrame:
        """Return a row a participant, and a column a model.

        A score of only some of a participant's trials is on another scale, so it is NaN.
        """
        table = self.table
        is_whole = table["n_trials"] == table.groupby("participant")["n_trials"].transform("max")
        scores = table.assign(score=(table[column] / table["n_trials"]).where(is_whole))
        wide = scores.pivot(index="participant", columns="model", values="score")
        return wide[table["model"].unique()]

    def comparable(self) -> pd.DataFrame:
        """Return `per_trial` for the models that scored everybody's trials, the best first."""
        scores = self.per_trial().dropna(axis="columns")
        return scores[scores.mean().sort_values(ascending=False, kind="stable").index]

    def shortfall(self) -> Shortfall | None:
        """Set the best observer against the best benchmark, if there are both and a group."""
        scores = self.comparable()
        observers = [name for name in scores if name in self.observers]
        benchmarks = [name for name in scores if name in self.benchmarks]
        if not observers or not benchmarks or len(scores) < 2:
            return None
        flexible = scores[benchmarks[0]]
        gap = mean_interval(flexible - scores[observers[0]])
        # A benchmark learns from everybody, so with few trials it can beat even the true observer,
        # which is fitted to one person. It cannot beat that observer's fit to the very same trials.
        fitted = self.per_trial("log_likelihood")[observers]
        leads = pd.concat([scores[observers], fitted], axis=1).rsub(flexible, axis=0)
        gain = flexible.mean() - self.guessing
        is_real = bool((mean_interval(leads).low > 0).all() and gain > 0)
        share = min(gap.mean / gain, 1) if is_real else np.nan
        is_outclassed = bool(gap.high < 0 and gain < 0.75 * (gain - gap.mean))
        names = str(observers[0]), str(benchmarks[0])
        return Shortfall(*names, gap, share, is_real, is_outclassed)
