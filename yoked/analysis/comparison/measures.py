"""The measures that a comparison takes of each person, and of each twin on that person's trials."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.table import is_scored
from yoked.core.task import Contrast, Task
from yoked.core.trials import NO_CHOICE
from yoked.stats.bins import bin_means, quantile_bins

ALL = "all"
"""The condition and level of a measure over all trials."""
_N_BINS = 9

Indices = NDArray[np.intp]


class _Grouping(NamedTuple):
    """A division of the trials into cells."""

    cell_of_trial: Indices
    """-1 for a trial that is in no cell."""
    cells: pd.DataFrame
    """Each cell's `condition`, `level` and `x`."""


class TrialMeasures:
    """Groups people's trials once, and measures the people and every model by the same cells."""

    def __init__(self, task: Task, people: pd.DataFrame) -> None:
        self._task, self._table, self._scored = task, people, is_scored(people)
        self._person, self._ids = pd.factorize(people["participant"])
        choices = pd.Index(task.choices)
        self._choice = choices.get_indexer(people["choice"])
        self._answer = choices.get_indexer(people.get("answer", [None] * len(people)))
        self._overall = _grouping(np.zeros(len(people), np.intp), ALL, [ALL])
        self._by_answer = _grouping(self._answer, "answer", list(choices))
        self._by_stimulus = self._psychometric_points()
        self._groupings = [self._overall]
        names = [name for name in task.conditions if name in people]
        if len(choices) > 2:  # answers come first, and in the task's order
            self._groupings.append(self._by_answer)
            names = [name for name in names if name != "answer"]
        self._groupings += map(self._by_column, names)

    def of_people(self) -> pd.DataFrame:
        """Measure the people."""
        rows = np.flatnonzero(self._scored)
        return pd.concat([*self._performance(rows, self._choice[rows]), *self._self_agreement()])

    def of_twins(self, rows: Indices, choices: Indices) -> pd.DataFrame:
        """Measure one model's choices on the given rows of the people's table."""
        is_counted = self._scored[rows] & (choices != NO_CHOICE)
        rows, choices = rows[is_counted], choices[is_counted]
        agrees, by_chance = choices == self._choice[rows], self._chance_agreement(rows, choices)
        return pd.concat(
            [
                *self._performance(rows, choices),
                *(self._means("agreement", by, rows, agrees) for by in self._groupings),
                self._means("chance_agreement", self._overall, rows, by_chance),
            ]
        )

    def _performance(self, rows: Indices, choices: Indices) -> Iterator[pd.DataFrame]:
        has_answer = self._answer[rows] != NO_CHOICE
        correct = (choices == self._answer[rows])[has_answer]
        for by in self._groupings:
            yield self._means("accuracy", by, rows[has_answer], correct)
        contrast = self._task.contrast
        if contrast and contrast.column in self._table:
            yield self._effect(contrast, rows[has_answer], correct)
        if self._by_stimulus is not None:
            yield self._means("psychometric", self._by_stimulus, rows, choices == 1)
        if len(self._task.choices) > 2:
            for x in range(len(self._task.choices)):
                yield self._means("confusion", self._by_answer, rows, choices == x).assign(x=x)

    def _effect(self, contrast: Contrast, rows: Indices, correct: NDArray) -> pd.DataFrame:
        """Return each person's difference in accuracy between a contrast's two levels."""
        levels = [contrast.level, contrast.versus]
        sides = pd.Index(levels).get_indexer(self._table[contrast.column])
        both = self._means("effect", _grouping(sides, contrast.column, levels), rows, correct)
        first, second = (both[both["level"] == level].set_index("participant") for level in levels)
        effect = first.assign(level=str(contrast), value=first["value"] - second["value"])
        return effect.dropna(subset="value").reset_index()

    def _chance_agreement(self, rows: Indices, choices: Indices) -> NDArray[np.float64]:
        """Return the expected agreement, were choices shuffled among trials of the same answer.

        Two who are both often right agree for that reason alone, and this floor allows for it.
        """
        n_choices = len(self._task.choices)
        # A group for each person and answer, with one more for an unknown answer.
        group = self._person[rows] * (n_choices + 1) + self._answer[rows] + 1
        counts = np.zeros((len(self._ids) * (n_choices + 1), n_choices))
        np.add.at(counts, (group, choices), 1)
        return counts[group, self._choice[rows]] / counts.sum(axis=1)[group]

    def _self_agreement(self) -> Iterator[pd.DataFrame]:
        """Yield how often people made the same choice again, if any trials were repeated."""
        if "repeat_of" not in self._table:
            return
        keys = pd.MultiIndex.from_frame(self._table[["participant", "session", "trial"]])
        originals = self._table[["participant", "session", "repeat_of"]].fillna({"repeat_of": -1})
        first = keys.get_indexer(pd.MultiIndex.from_frame(originals.astype({"repeat_of": int})))
        rows = np.flatnonzero((first >= 0) & self._scored & self._scored[first])
        same = self._choice[rows] == self._choice[first[rows]]
        yield self._means("self_agreement", self._overall, rows, same)

    def _means(self, measure: str, by: _Grouping, rows: Indices, values: NDArray) -> pd.DataFrame:
        """Average the values of these rows within each cell and person."""
        cell, n_people = by.cell_of_trial[rows], len(self._ids)
        cell_and_person = cell * n_people + self._person[rows]
        filled, means = bin_means(cell_and_person[cell >= 0], values[cell >= 0])
        return by.cells.iloc[filled // n_people].assign(
            measure=measure, participant=self._ids[filled % n_people], value=means
        )

    def _by_column(self, name: str) -> _Grouping:
        """Group by a column's levels, or by bins if it holds many different numbers."""
        column = self._table[name].where(self._scored)
        if not pd.api.types.is_numeric_dtype(column):
            codes, labels = pd.factorize(column, sort=True)
            return _grouping(codes, name, list(map(str, labels)))
        bins = quantile_bins(column, _N_BINS)
        spans = column[bins >= 0].groupby(bins[bins >= 0]).agg(["min", "max"]).to_numpy()
        labels = [f"{a:g}" if a == b else f"{a:.3g} to {b:.3g}" for a, b in spans]
        return _grouping(bins, name, labels)

    def _psychometric_points(self) -> _Grouping | None:
        """Bin the psychometric axis, with a curve for each level of the prior."""
        axis, prior = self._task.psychometric, self._task.prior
        if axis is None or axis.column not in self._table or len(self._task.choices) != 2:
            return None
        curves = self._overall
        if prior and prior.column in self._table:
            curves = self._by_column(prior.column)
        values = self._table[axis.column].where(self._scored)
        bins = quantile_bins(_ranked_if_staircased(values, self._person), _N_BINS)
        has_cell = (bins >= 0) & (curves.cell_of_trial >= 0)
        curve_and_bin = pd.Series(curves.cell_of_trial * _N_BINS + bins).where(has_cell)
        codes, filled = pd.factorize(curve_and_bin, sort=True)
        centres = values[has_cell].groupby(codes[has_cell]).mean().to_numpy()
        curve = filled.to_numpy(int) // _N_BINS
        return _Grouping(codes, curves.cells.iloc[curve].assign(x=centres))


def _ranked_if_staircased(values: pd.Series, person: Indices) -> pd.Series:
    """Give ranks within each person, where a staircase gave each a few levels of their own."""
    n_levels = values.groupby(person).transform("nunique")
    if n_levels.max() > _N_BINS or values.nunique() <= _N_BINS:
        return values
    fraction = (values.groupby(person).rank(method="dense") - 1) / (n_levels - 1).clip(lower=1)
    return (fraction * (n_levels.max() - 1)).round()


def _grouping(cell_of_trial: Indices, condition: str, levels: list) -> _Grouping:
    cells = pd.DataFrame({"condition": condition, "level": levels, "x": np.nan})
    return _Grouping(cell_of_trial, cells)
