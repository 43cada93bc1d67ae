"""Ratings, reports and outcomes, measured of people and of each twin's own."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from yoked.analysis.behaviour.measure import ALL, Measure
from yoked.analysis.behaviour.scores import score_trials
from yoked.analysis.behaviour.task_measures import (
    RESPONSE_TIME,
    measured_columns,
    planned_measure,
    response_measures,
)
from yoked.analysis.comparison.answers import Answers
from yoked.analysis.comparison.measures import Grouping
from yoked.analysis.simulation.outcomes import own_columns
from yoked.analysis.simulation.replaying import TwinRun, probability_columns, response_columns
from yoked.core.table import ANSWERED, is_scored
from yoked.core.task import Task


class ResponseCells:
    """Takes the measures of `response_measures` in the cells that a comparison has."""

    def __init__(self, task: Task, people: pd.DataFrame, groupings: Sequence[Grouping]) -> None:
        self._task, self._groupings, self._is_scored = task, groupings, is_scored(people)
        self._person, self._ids = pd.factorize(people["participant"])
        names = ["trial", "answer", "choice", "response_time", ANSWERED, *measured_columns(task)]
        self._people = people.filter(names).assign(row=np.arange(len(people)), instance=0)
        self._own = score_trials(task, self._people[self._is_scored])
        self.responses = response_measures(task, self._own)
        self._sides = None
        contrast = task.contrast
        # The effect on accuracy is taken from the twins' probabilities, by `TrialMeasures`.
        if (
            contrast
            and contrast.column in people
            and not (task.choices and contrast.is_of_accuracy)
        ):
            levels = pd.Index([contrast.level, contrast.versus])
            self._sides = levels.get_indexer(people[contrast.column])

    def of_people(self) -> Iterator[pd.DataFrame]:
        """Measure the people."""
        return self._measured(self._own)

    def of_twins(self, runs: Sequence[TwinRun], answers: Answers) -> Iterator[pd.DataFrame]:
        """Measure what one model gave and earned. It never has the person's in place of its own."""
        if not (self.responses.measures or self.responses.distributions or self._sides is not None):
            return
        task, rows = self._task, np.concatenate([run.rows for run in runs])
        own = response_columns(task, runs)
        own = own.filter(["instance", "choice", "response_time", *own_columns(task)])
        faced = self._people.take(rows).reset_index(drop=True).assign(response_time=np.nan)
        twins = faced.assign(**own)
        if task.choices:
            twins[probability_columns(task)] = answers.shares(len(task.choices))[rows]
        else:
            twins[ANSWERED] = twins[next(iter(task.responses))].notna()
        yield from self._measured(score_trials(task, twins[self._is_scored[rows]]))

    def _measured(self, trials: pd.DataFrame) -> Iterator[pd.DataFrame]:
        rows = trials["row"].to_numpy()
        for measure in self.responses.measures:
            if not measure.is_compared or trials[measure.column].isna().all():
                continue
            for by in self._groupings:
                values = self._by_cell(measure, trials, by.cell_of_trial[rows])
                cells = by.cells.iloc[values.index.get_level_values(0)]
                yield self._listed(measure.name, cells, values)
        planned = planned_measure(self._task)
        measured = [*self.responses.by_name, RESPONSE_TIME.name]
        if self._sides is not None and planned and planned.name in measured:
            yield self._effect(planned, trials, self._sides[rows])
        for distribution in self.responses.distributions:
            shares = distribution.shares(
                trials, [self._person[rows], trials["instance"].to_numpy()]
            )
            values = shares.groupby(level=0).mean().T.stack()
            x = values.index.get_level_values(0)
            cells = pd.DataFrame({"condition": ALL, "level": ALL, "x": x})
            yield self._listed(distribution.name, cells, values)

    def _by_cell(self, measure: Measure, trials: pd.DataFrame, cell: np.ndarray) -> pd.Series:
        """Measure each instance apart, so that it has as few trials as its person, and average."""
        groups = [cell, self._person[trials["row"]], trials["instance"].to_numpy()]
        means = measure.of(trials, groups).groupby(level=[0, 1]).mean().dropna()
        return means[means.index.get_level_values(0) >= 0]

    def _effect(self, measure: Measure, trials: pd.DataFrame, sides: np.ndarray) -> pd.DataFrame:
        contrast = self._task.contrast
        assert contrast
        both = self._by_cell(measure, trials, sides).unstack(0).reindex(columns=[0, 1])
        values = (both[0] - both[1]).dropna()
        cell = {"condition": contrast.column, "level": str(contrast), "x": np.nan}
        return self._listed("effect", pd.DataFrame(cell, range(len(values))), values)

    def _listed(self, name: str, cells: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
        who = self._ids[values.index.get_level_values(-1).astype(int)]
        return cells.assign(measure=name, participant=who, value=values.to_numpy(float))
