"""The measures that a comparison takes of each person, and of each twin on that person's trials."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.behaviour.measure import ALL
from yoked.analysis.comparison.answers import Answers
from yoked.analysis.comparison.weights import N_LAGS, earlier_rows, history_weights, kernel_weights
from yoked.analysis.simulation.outcomes import own_columns
from yoked.core.order import is_from_counts
from yoked.core.table import is_scored
from yoked.core.task import Contrast, Task
from yoked.core.trials import NO_CHOICE
from yoked.stats.bins import bin_means, quantile_bins
from yoked.stats.intervals import mean_interval

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_N_BINS = 9
_MOST_LEVELS = 20
"""Up to this many levels of a condition, or of a curve's axis, are kept apart."""
_FEWEST_TIMES = 10
_WEAKEST_SIGNED = 0.25
"""An axis whose ranks correlate less than this with the right answer is one of strength."""
_OUTCOMES = ("right", "wrong", "unknown")

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]


class Grouping(NamedTuple):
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
        self._choice = choices.get_indexer(people.get("choice", [None] * len(people)))
        self._answer = choices.get_indexer(people.get("answer", [None] * len(people)))
        self._overall = _grouping(np.zeros(len(people), np.intp), ALL, [ALL])
        self._by_answer = _grouping(self._answer, "answer", list(choices))
        self._curves = self._overall
        if task.prior and task.prior.column in people:
            self._curves = self._by_column(task.prior.column)
        self._stimulus_bins = self._bins_of_axis()
        strength = self._axis_of_strength()
        self._by_stimulus = None if strength else self._psychometric_points()
        self.groupings = [self._overall]
        # The person's rating or reward says nothing of the twin's, and so is no condition here.
        names = [x for x in task.conditions if x in people and x not in own_columns(task)]
        names += [name for name in strength if name not in names]
        if len(choices) > 2:  # answers come first, and in the task's order
            self.groupings.append(self._by_answer)
            names = [name for name in names if name != "answer"]
        self.groupings += [
            self._by_column(name, _N_BINS if name in strength else _MOST_LEVELS) for name in names
        ]
        self._rows_by_person = list(people.groupby(self._person).indices.values())
        self._earlier = earlier_rows(people)
        self._stimuli = self._stimulus_values()

    def of_people(self) -> list[pd.DataFrame]:
        """Measure the people."""
        times = self._table.get("response_time")
        own = Answers(self._choice[None], None if times is None else times.to_numpy(float)[None])
        if not self._task.choices:
            return list(self._response_times(own))
        rows, shares = self._counted(own)
        return [*self._performance(own, rows, shares), *self._self_agreement()]

    def of_twins(self, twins: Answers) -> list[pd.DataFrame]:
        """Measure one model's answers to the people's trials."""
        if not self._task.choices:
            return list(self._response_times(twins))
        rows, shares = self._counted(twins)
        agrees = shares[rows, self._choice[rows]]
        by_chance = self._chance_agreement(rows, shares[rows])
        return [
            *self._performance(twins, rows, shares),
            *(self._means("agreement", by, rows, agrees) for by in self.groupings),
            self._means("chance_agreement", self._overall, rows, by_chance),
            *self._error_consistency(rows, shares, is_exact=twins.is_exact),
        ]

    def _counted(self, answers: Answers) -> tuple[Indices, Floats]:
        """Return the rows that count, and each choice's share on every row."""
        shares = answers.shares(len(self._task.choices))
        return np.flatnonzero(self._scored & ~np.isnan(shares[:, 0])), shares

    def _performance(
        self, answers: Answers, rows: Indices, shares: Floats
    ) -> Iterator[pd.DataFrame]:
        known = rows[self._answer[rows] != NO_CHOICE]
        correct = shares[known, self._answer[known]]
        for by in self.groupings:
            yield self._means("accuracy", by, known, correct)
        contrast = self._task.contrast
        if contrast and contrast.is_of_accuracy and contrast.column in self._table:
            yield self._effect(contrast, known, correct)
        if self._by_stimulus is not None:
            yield self._means("psychometric", self._by_stimulus, rows, shares[rows, 1])
        if len(self._task.choices) > 2 and len(known):
            for x in range(len(self._task.choices)):
                yield self._means("confusion", self._by_answer, rows, shares[rows, x]).assign(x=x)
        yield from self._response_times(answers)
        if not is_from_counts(self._table):
            yield from self._history(answers)
        yield from self._kernels(shares)

    def _response_times(self, answers: Answers) -> Iterator[pd.DataFrame]:
        """Yield quantiles for right and wrong answers.

        Each instance has its own, since the quantiles of a few errors are biased by their number.
        """
        if answers.times is None:
            return
        instance, rows = np.nonzero(np.isfinite(answers.times) & self._scored)
        chosen, answer = answers.choices[instance, rows], self._answer[rows]
        is_missed = (chosen == NO_CHOICE) & bool(self._task.choices)
        outcome = np.select([is_missed, answer == NO_CHOICE, chosen == answer], [-1, 2, 0], 1)
        times = pd.Series(answers.times[instance, rows]).groupby(
            [outcome, self._person[rows], instance]
        )
        is_enough = times.size() >= _FEWEST_TIMES
        if not is_enough.any():
            return
        quantiles = times.quantile(np.array(QUANTILES)).unstack()[is_enough]
        for place, means in quantiles.drop(-1, errors="ignore").groupby(level=0):
            cells = {"condition": "outcome", "level": _OUTCOMES[place], "x": QUANTILES}
            by_person = means.groupby(level=1).mean().reindex(range(len(self._ids)))
            yield self._by_person("response_time", pd.DataFrame(cells), by_person.to_numpy())

    def _history(self, answers: Answers) -> Iterator[pd.DataFrame]:
        """Weigh the answers and choices of earlier trials, given the stimulus and the prior."""
        weights = []
        for shares, choices in answers.passes(self._choice, len(self._task.choices)):
            earlier = [np.append(each, NO_CHOICE) for each in (self._answer, choices)]
            weights.append(
                [
                    history_weights(
                        shares[rows],
                        np.hstack([each[self._earlier[rows]] for each in earlier]),
                        self._controls(rows),
                    )
                    for rows in self._counted_by_person(shares)
                ]
            )
        lags = np.arange(1.0, N_LAGS + 1)
        levels = np.repeat(["answer", "choice"], N_LAGS)
        cells = pd.DataFrame({"condition": "earlier", "level": levels, "x": np.tile(lags, 2)})
        means = mean_interval(weights).mean
        yield self._by_person("history", cells, means[:, 0])
        yield self._by_person("raw_history", cells, means[:, 1])

    def _kernels(self, shares: Floats) -> Iterator[pd.DataFrame]:
        """Weigh a trial's samples by their place in it, and by their value."""
        names = list(self._task.sample_columns)
        if len(self._task.choices) != 2 or not names or not set(names) <= set(self._table):
            return
        samples = pd.Series(self._table[names].to_numpy(float).ravel())
        samples = samples.where(np.repeat(self._scored, len(names)))
        scores = ((samples - samples.mean()) / samples.std()).fillna(0).to_numpy()
        bins = quantile_bins(samples, _N_BINS)
        centres = samples[bins >= 0].groupby(bins[bins >= 0]).mean().to_numpy()
        in_bin = (bins[:, None] == np.arange(len(centres))).reshape(len(shares), len(names), -1)
        for condition, levels, x, regressors in (
            ("position", names, np.arange(1.0, len(names) + 1), scores.reshape(-1, len(names))),
            ("value", [f"{centre:.3g}" for centre in centres], centres, in_bin.sum(axis=1)),
        ):
            weights = [
                kernel_weights(
                    shares[rows, 1],
                    regressors[rows],
                    _indicators(self._curves.cell_of_trial[rows]),
                    are_counts=condition == "value",
                )
                for rows in self._counted_by_person(shares)
            ]
            cells = pd.DataFrame({"condition": condition, "level": levels, "x": x})
            yield self._by_person("kernel", cells, np.array(weights))

    def _error_consistency(
        self, rows: Indices, shares: Floats, *, is_exact: bool
    ) -> Iterator[pd.DataFrame]:
        """Yield Cohen's kappa of being right (Geirhos, Meding and Wichmann, 2020).

        Where the twin's probabilities are known, so is its kappa with another run of itself, which
        is what it would reach with the person if it were the true model.
        """
        rows = rows[self._answer[rows] != NO_CHOICE]
        twin = shares[rows, self._answer[rows]]
        others = {"error_consistency": self._choice[rows] == self._answer[rows]}
        if is_exact:
            others["self_consistency"] = twin
        for measure, other in others.items() if len(rows) else ():
            first, second, both = (
                self._means(measure, self._overall, rows, values)
                for values in (twin, other, twin * other)
            )
            a, b, ab = (each["value"].to_numpy() for each in (first, second, both))
            with np.errstate(invalid="ignore"):  # neither of them ever erred
                kappa = 2 * (ab - a * b) / (a + b - 2 * a * b)
            yield first.assign(value=kappa).dropna(subset="value")

    def _counted_by_person(self, shares: Floats) -> Iterator[Indices]:
        is_counted = self._scored & ~np.isnan(shares[:, 0])
        return (rows[is_counted[rows]] for rows in self._rows_by_person)

    def _stimulus_values(self) -> Floats:
        """Return the numbers that describe each stimulus, standardised, with 0 for a gap."""
        axis = [self._task.psychometric.column] if self._task.psychometric else []
        names = [*(axis or self._task.stimulus_columns), *self._task.sample_columns]
        values = self._table[[name for name in names if name in self._table]].astype(float)
        return ((values - values.mean()) / values.std()).fillna(0).to_numpy()

    def _controls(self, rows: Indices) -> Floats:
        """Return regressors for what these trials showed."""
        cells = [self._answer[rows], self._curves.cell_of_trial[rows], self._stimulus_bins[rows]]
        if not self._task.has_display:  # its conditions are all that is known of the stimulus
            cells += [by.cell_of_trial[rows] for by in self.groupings[1:]]
        return np.hstack([self._stimuli[rows], *map(_indicators, cells)])

    def _by_person(self, measure: str, cells: pd.DataFrame, values: Floats) -> pd.DataFrame:
        """List the values of a table of people by cells, leaving out those that are not known."""
        cell, person = np.nonzero(np.isfinite(values.T))
        return cells.iloc[cell].assign(
            measure=measure, participant=self._ids[person], value=values[person, cell]
        )

    def _effect(self, contrast: Contrast, rows: Indices, correct: NDArray) -> pd.DataFrame:
        """Return each person's difference in accuracy between a contrast's two levels."""
        levels = [contrast.level, contrast.versus]
        sides = pd.Index(levels).get_indexer(self._table[contrast.column])
        both = self._means("effect", _grouping(sides, contrast.column, levels), rows, correct)
        first, second = (both[both["level"] == level].set_index("participant") for level in levels)
        effect = first.assign(level=str(contrast), value=first["value"] - second["value"])
        return effect.dropna(subset="value").reset_index()

    def _chance_agreement(self, rows: Indices, shares: Floats) -> Floats:
        """Return the expected agreement, were choices shuffled among trials of the same answer.

        Two who are both often right agree for that reason alone, and this floor allows for it.
        """
        n_choices = len(self._task.choices)
        # A group for each person and answer, with one more for an unknown answer.
        group = self._person[rows] * (n_choices + 1) + self._answer[rows] + 1
        counts = np.zeros((len(self._ids) * (n_choices + 1), n_choices))
        np.add.at(counts, group, shares)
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

    def _means(self, measure: str, by: Grouping, rows: Indices, values: NDArray) -> pd.DataFrame:
        """Average the values of these rows within each cell and person."""
        cell, n_people = by.cell_of_trial[rows], len(self._ids)
        cell_and_person = cell * n_people + self._person[rows]
        filled, means = bin_means(cell_and_person[cell >= 0], values[cell >= 0])
        return by.cells.iloc[filled // n_people].assign(
            measure=measure, participant=self._ids[filled % n_people], value=means
        )

    def _by_column(self, name: str, most_levels: int = _N_BINS) -> Grouping:
        """Group by a column's levels, or by bins if it holds many different numbers."""
        column = self._table[name].where(self._scored)
        if not pd.api.types.is_numeric_dtype(column):
            codes, labels = pd.factorize(column, sort=True)
            return _grouping(codes, name, list(map(str, labels)))
        bins = quantile_bins(column, _N_BINS, most_levels=most_levels)
        spans = column[bins >= 0].groupby(bins[bins >= 0]).agg(["min", "max"]).to_numpy()
        labels = [f"{a:g}" if a == b else f"{a:.3g} to {b:.3g}" for a, b in spans]
        return _grouping(bins, name, labels)

    def _axis_of_strength(self) -> list[str]:
        """Return the psychometric axis if it says how hard a trial is, and not which answer it has.

        Along such an axis, as contrast is with two intervals, it is accuracy that rises.
        """
        axis, is_known = self._task.psychometric, self._scored & (self._answer != NO_CHOICE)
        if axis is None or axis.column not in self._table or len(self._task.choices) != 2:
            return []
        values = self._table[axis.column][is_known]
        both = pd.DataFrame({"rank": values.rank(), "answer": self._answer[is_known]})
        is_unrelated = abs(both.corr().to_numpy()[0, 1]) < _WEAKEST_SIGNED
        return [axis.column] if is_unrelated and values.min() >= 0 else []

    def _bins_of_axis(self) -> Indices:
        """Return each trial's bin along the psychometric axis, or -1."""
        axis = self._task.psychometric
        if axis is None or axis.column not in self._table:
            return np.full(len(self._table), -1)
        values = self._table[axis.column].where(self._scored)
        values = _ranked_if_staircased(values, self._person)
        return quantile_bins(values, _N_BINS, most_levels=_MOST_LEVELS)

    def _psychometric_points(self) -> Grouping | None:
        """Group by those bins, with a curve for each level of the prior."""
        axis, curves, bins = self._task.psychometric, self._curves, self._stimulus_bins
        if axis is None or axis.column not in self._table or len(self._task.choices) != 2:
            return None
        values = self._table[axis.column]
        has_cell = (bins >= 0) & (curves.cell_of_trial >= 0)
        curve_and_bin = pd.Series(curves.cell_of_trial * _MOST_LEVELS + bins).where(has_cell)
        codes, filled = pd.factorize(curve_and_bin, sort=True)
        centres = values[has_cell].groupby(codes[has_cell]).mean().to_numpy()
        curve = filled.to_numpy(int) // _MOST_LEVELS
        return Grouping(codes, curves.cells.iloc[curve].assign(x=centres))


def _ranked_if_staircased(values: pd.Series, person: Indices) -> pd.Series:
    """Give ranks within each person, where a staircase gave each a few levels of their own."""
    n_levels = values.groupby(person).transform("nunique")
    if n_levels.max() > _N_BINS or values.nunique() <= _N_BINS:
        return values
    fraction = (values.groupby(person).rank(method="dense") - 1) / (n_levels - 1).clip(lower=1)
    return (fraction * (n_levels.max() - 1)).round()


def _indicators(cells: Indices) -> NDArray[np.bool_]:
    return cells[:, None] == np.unique(cells)


def _grouping(cell_of_trial: Indices, condition: str, levels: list) -> Grouping:
    cells = pd.DataFrame({"condition": condition, "level": levels, "x": np.nan})
    return Grouping(cell_of_trial, cells)
