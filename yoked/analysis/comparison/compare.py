"""People beside their twins, measure by measure, on the same trials."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yoked.analysis.comparison.figures import Panels
from yoked.analysis.comparison.measures import ALL, TrialMeasures
from yoked.analysis.simulation.participants import TwinRuns
from yoked.core.table import (
    HUMAN,
    check_table,
    is_scored,
    require_columns,
    require_one_record_a_session,
)
from yoked.core.task import Task
from yoked.stats.intervals import mean_interval
from yoked.support.errors import YokedError

_TRIAL = ["participant", "session", "trial"]
_CELL = ["measure", "condition", "level", "x"]
_Answers = tuple[str, np.ndarray, np.ndarray]
"""A model's name, the people's row that each of its trials copies, and its choice there."""


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    table
        One row for each `source`, `measure`, `condition` and `level`: the `mean` across
        participants, its 95% interval (`low`, `high`) and `n_participants`. For a model,
        `difference` and its interval give twin minus person. `x` places a psychometric point.
        With more than two choices, ``confusion`` is how often the choice at index `x` was made
        when `level` was the right answer.
    participants
        The same for each participant, as `value`.
    reference
        The `source` of the people: ``human``, or ``simulated``.
    """

    task: Task
    table: pd.DataFrame
    participants: pd.DataFrame
    reference: str

    @property
    def models(self) -> list[str]:
        """The twins' sources."""
        return [name for name in self.table["source"].unique() if name != self.reference]

    def overview(self) -> pd.DataFrame:
        """Return the overall measures, with a row for each source."""
        overall = self.table[self.table["x"].isna()]
        overall = overall[(overall["level"] == ALL) | (overall["measure"] == "effect")]
        wide = overall.pivot(index="source", columns="measure", values="mean")
        return wide.reindex(
            index=[self.reference, *self.models], columns=overall["measure"].unique()
        )

    def misfits(self) -> pd.DataFrame:
        """Return the cells in which a model's interval excludes the people, the largest first.

        The intervals are not corrected for their number, so these are places to look, not tests.
        """
        table = self.table[self.table["measure"].isin(["accuracy", "psychometric", "effect"])]
        apart = table[(table["difference_low"] > 0) | (table["difference_high"] < 0)]
        return apart.sort_values("difference", key=np.abs, ascending=False)

    def plot(self) -> Figure:
        """Draw accuracy by condition, psychometric curves, the planned effect and agreement."""
        panels = Panels(self.task, self.table, self.reference, self.task.observers)
        strips = [*panels.accuracy(), *panels.psychometric(), *panels.confusion()]
        return panels.figure([*strips, *panels.effect_and_agreement()])


def compare(task: Task, trials: pd.DataFrame, twins: pd.DataFrame | TwinRuns) -> Comparison:
    """Set people beside the twins that `replay` gave them.

    Only the trials that count for the person count for a twin. Each measure is worked out for each
    participant, pooling sessions and a model's instances, and then averaged across participants.

    Examples
    --------
    >>> import yoked as yk
    >>> from yoked.experiments import Orientation
    >>> from yoked.models import FixedCriterion, LearnedPrior
    >>> trials = yk.simulate(Orientation(), LearnedPrior(), n_participants=4, seed=1)
    >>> twins = yk.replay(Orientation(), FixedCriterion(), trials, seed=2)
    >>> effect = compare(Orientation(), trials, twins).overview()["effect"]
    >>> bool(effect["simulated"] > 0.1 > effect["fixed-criterion"])
    True
    """
    people = task.prepare(trials)
    require_columns(people.columns, ["choice"], "A comparison")
    require_one_record_a_session(people)
    reference = HUMAN if (people["source"] == HUMAN).all() else "simulated"
    if reference != HUMAN and (people["source"] == HUMAN).any():
        raise YokedError("These trials mix people with simulated participants. Compare each apart.")
    if not is_scored(people).any():
        raise YokedError("No trial is left to compare: all are unanswered, excluded or practice.")
    measures = TrialMeasures(task, people)
    measured = {reference: measures.of_people()}
    aligned = _from_runs(twins) if isinstance(twins, dict) else _from_table(task, people, twins)
    for source, rows, choices in aligned:
        measured[source] = measures.of_twins(rows, choices)
    participants = pd.concat(measured, names=["source", None]).reset_index(0).reset_index(drop=True)
    return Comparison(task, _across_people(task, participants, reference), participants, reference)


def _from_runs(twins: TwinRuns) -> Iterator[_Answers]:
    for source, runs in twins.items():
        rows = np.concatenate([run.rows for run in runs])
        yield source, rows, np.concatenate([run.choice_index for run in runs])


def _from_table(task: Task, people: pd.DataFrame, twins: pd.DataFrame) -> Iterator[_Answers]:
    """Match a table of twins to the people's trials, which must have had the same stimuli."""
    require_columns(getattr(twins, "columns", ()), ["source", "choice"], "A table of twins")
    stimuli = [name for name in task.stimulus_columns if name in twins and name in people]
    kept = twins.columns.intersection(["source", "instance", *_TRIAL, "choice", *stimuli])
    keys = pd.MultiIndex.from_frame(people[_TRIAL])
    for source, rows in twins[kept].groupby("source", sort=False):
        if source in (HUMAN, "simulated"):
            raise YokedError(f"The twins hold '{source}' trials. Pass what replay returned.")
        rows = check_table(rows, task.choices)
        faced = keys.get_indexer(pd.MultiIndex.from_frame(rows[_TRIAL]))
        # Some sessions may lack a column altogether, as imported ones often do.
        is_same = np.allclose(rows[stimuli], people[stimuli].iloc[faced], equal_nan=True)
        if (faced < 0).any() or not is_same:
            raise YokedError(
                f"The '{source}' twins did not face these people's trials. Replay these trials."
            )
        yield str(source), faced, pd.Index(task.choices).get_indexer(rows["choice"])


def _across_people(task: Task, participants: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Average each cell across participants, and add a noise ceiling where trials repeated."""
    own = participants[participants["source"] == reference].drop(columns="source")
    paired = participants.merge(own, "left", on=[*_CELL, "participant"], suffixes=("", "_own"))
    is_model = paired["source"] != reference
    paired["difference"] = (paired["value"] - paired["value_own"]).where(is_model)
    rows = [
        (*cell, *mean_interval(group["value"]), *mean_interval(group["difference"])[:3])
        for cell, group in paired.groupby(["source", *_CELL], sort=False, dropna=False)
    ]
    statistics = ["mean", "low", "high", "n_participants"]
    differences = ["difference", "difference_low", "difference_high"]
    table = pd.DataFrame(rows, columns=["source", *_CELL, *statistics, *differences])
    table = table.astype(dict.fromkeys(["x", *statistics[:3], *differences], float))
    is_share = table["measure"] != "effect"
    table.loc[is_share, ["low", "high"]] = table.loc[is_share, ["low", "high"]].clip(0, 1)
    repeats = table[table["measure"] == "self_agreement"]
    limits = {name: noise_ceiling(repeats[name], len(task.choices)) for name in statistics[:3]}
    return pd.concat([table, repeats.assign(measure="noise_ceiling", **limits)], ignore_index=True)


def noise_ceiling(self_agreement: pd.Series, n_choices: int) -> pd.Series:
    """Bound a model's agreement with people, from how often they agree with themselves.

    Self-agreement is the mean of the summed squared choice probabilities, and the best possible
    model always gives the likeliest choice. A model that follows trial history can pass the bound,
    since the two showings of a trial have different histories.

    >>> noise_ceiling(pd.Series([0.5, 0.68, 1.0]), 2).round(2).tolist()
    [0.5, 0.8, 1.0]
    """
    chance = 1 / n_choices
    return chance + ((1 - chance) * (self_agreement - chance).clip(lower=0)) ** 0.5
