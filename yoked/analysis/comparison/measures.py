"""The measures that a comparison takes of each person, and of each twin on that person's trials."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.table import is_scored
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE
from yoked.stats.bins import quantile_bins

ALL = "all"
PERSON = "participant"
MOST_LEVELS = 9
"""A numeric column with more distinct values is cut into this many bins of equal count."""

Indices = NDArray[np.intp]


class _Cells(NamedTuple):
    """A way to sort the trials: each trial's cell (-1 for none), and what each cell is."""

    of_trial: Indices
    described: pd.DataFrame

    def are_of(self, condition: str) -> bool:
        return bool((self.described["condition"] == condition).any())


class YokedTrials:
    """People's trials, sorted once into the cells by which they and every model are measured."""

    def __init__(self, task: Task, people: pd.DataFrame) -> None:
        self._task, self._table, self._scored = task, people, is_scored(people)
        self._person, self._ids = pd.factorize(people[PERSON])
        choices = pd.Index(task.choices)
        self._choice = choices.get_indexer(people["choice"])
        self._answer = choices.get_indexer(people.get("answer", [None] * len(people)))
        self._overall = _Cells(np.zeros(len(people), np.intp), _described(ALL, [ALL]))
        self._conditions = [self._levels(name) for name in task.conditions if name in people]
        if len(choices) > 2:  # in the task's order, which sorting would not keep
            self._conditions = [each for each in self._conditions if not each.are_of("answer")]
            self._conditions.insert(0, _Cells(self._answer, _described("answer", list(choices))))
        self._points = self._psychometric_points()

    def of_people(self) -> pd.DataFrame:
        """Measure the people."""
        rows = np.flatnonzero(self._scored)
        return pd.concat([*self._performance(rows, self._choice[rows]), *self._self_agreement()])

    def of_twins(self, rows: Indices, choices: Indices) -> pd.DataFrame:
        """Measure one model's choices on the given rows of the people's table."""
        counts = self._scored[rows] & (choices != NO_CHOICE)
        rows, choices = rows[counts], choices[counts]
        agrees, by_chance = choices == self._choice[rows], self._chance_agreement(rows, choices)
        return pd.concat(
            [
                *self._performance(rows, choices),
                *(self._means("agreement", cells, rows, agrees) for cells in self._every_way),
                self._means("chance_agreement", self._overall, rows, by_chance),
            ]
        )

    @property
    def _every_way(self) -> list[_Cells]:
        return [self._overall, *self._conditions]

    def _performance(self, rows: Indices, choices: Indices) -> Iterator[pd.DataFrame]:
        known = self._answer[rows] != NO_CHOICE
        correct = (choices == self._answer[rows])[known]
        for cells in self._every_way:
            yield self._means("accuracy", cells, rows[known], correct)
        contrast = self._task.contrast
        if contrast and contrast.column in self._table:
            sides = pd.Index([contrast.level, contrast.versus]).get_indexer(
                self._table[contrast.column]
            )
            both = self._means(
                "effect", _Cells(sides, _described("", [0, 1])), rows[known], correct
            )
            first, second = (both[both["level"] == side].set_index(PERSON) for side in (0, 1))
            effect = first.assign(value=first["value"] - second["value"]).dropna(subset="value")
            yield effect.assign(condition=contrast.column, level=str(contrast)).reset_index()
        if self._points is not None:
            yield self._means("psychometric", self._points, rows, choices == 1)
        if len(self._task.choices) > 2:
            by_answer = self._conditions[0]
            for place in range(len(self._task.choices)):
                yield self._means("confusion", by_answer, rows, choices == place).assign(x=place)

    def _chance_agreement(self, rows: Indices, choices: Indices) -> NDArray[np.float64]:
        """Return the agreement expected if the twin's choices were shuffled among like answers.

        Two who are both often right agree for that reason alone, and this floor allows for it.
        """
        n_choices = len(self._task.choices)
        group = self._person[rows] * (n_choices + 1) + self._answer[rows] + 1
        counts = np.zeros((len(self._ids) * (n_choices + 1), n_choices))
        np.add.at(counts, (group, choices), 1)
        return counts[group, self._choice[rows]] / counts.sum(axis=1)[group]

    def _self_agreement(self) -> Iterator[pd.DataFrame]:
        if "repeat_of" in self._table:
            keys = pd.MultiIndex.from_frame(self._table[[PERSON, "session", "trial"]])
            originals = self._table[[PERSON, "session", "repeat_of"]].fillna({"repeat_of": -1})
            first = keys.get_indexer(pd.MultiIndex.from_frame(originals.astype({"repeat_of": int})))
            rows = np.flatnonzero((first >= 0) & self._scored & self._scored[first])
            same = self._choice[rows] == self._choice[first[rows]]
            yield self._means("self_agreement", self._overall, rows, same)

    def _means(self, measure: str, cells: _Cells, rows: Indices, values: NDArray) -> pd.DataFrame:
        inside, n_people = cells.of_trial[rows] >= 0, len(self._ids)
        slot = (cells.of_trial[rows] * n_people + self._person[rows])[inside]
        counts = np.bincount(slot)
        filled = np.flatnonzero(counts)
        means = np.bincount(slot, values[inside])[filled] / counts[filled]
        return cells.described.iloc[filled // n_people].assign(
            measure=measure, participant=self._ids[filled % n_people], value=means
        )

    def _levels(self, name: str) -> _Cells:
        column = self._table[name].where(self._scored)
        if not pd.api.types.is_numeric_dtype(column):
            codes, labels = pd.factorize(column, sort=True)
            return _Cells(codes, _described(name, list(map(str, labels))))
        codes = quantile_bins(column, MOST_LEVELS)
        spans = column[codes >= 0].groupby(codes[codes >= 0]).agg(["min", "max"]).to_numpy()
        spelled = [f"{a:g}" if a == b else f"{a:.3g} to {b:.3g}" for a, b in spans]
        return _Cells(codes, _described(name, spelled))

    def _psychometric_points(self) -> _Cells | None:
        """Bin the psychometric axis, apart for each level of the prior."""
        axis, prior = self._task.psychometric, self._task.prior
        if axis is None or axis.column not in self._table or len(self._task.choices) != 2:
            return None
        values = self._table[axis.column].where(self._scored)
        has_prior = prior is not None and prior.column in self._table
        curves = self._levels(prior.column) if prior and has_prior else self._overall
        bins = _own_levels(values, self._person)
        is_placed = (bins >= 0) & (curves.of_trial >= 0)
        cell = pd.Series(curves.of_trial * MOST_LEVELS + bins).where(is_placed)
        codes, cells = pd.factorize(cell, sort=True)
        centres = values[is_placed].groupby(codes[is_placed]).mean().to_numpy()
        curve = cells.to_numpy(int) // MOST_LEVELS
        return _Cells(codes, curves.described.iloc[curve].assign(x=centres))


def _own_levels(values: pd.Series, person: Indices) -> Indices:
    """Bin by rank within each person where a staircase gave each a few levels of their own."""
    n_levels = values.groupby(person).transform("nunique")
    if n_levels.max() > MOST_LEVELS or values.nunique() <= MOST_LEVELS:
        return quantile_bins(values, MOST_LEVELS)
    place = (values.groupby(person).rank(method="dense") - 1) / (n_levels - 1).clip(lower=1)
    return quantile_bins((place * (n_levels.max() - 1)).round(), MOST_LEVELS)


def _described(condition: str, levels: list) -> pd.DataFrame:
    return pd.DataFrame({"condition": condition, "level": levels, "x": np.nan})
