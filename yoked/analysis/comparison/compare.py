"""People beside their twins, measure by measure, on the same trials."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yoked.analysis.comparison.answers import Answers
from yoked.analysis.comparison.figures import Panels
from yoked.analysis.comparison.measures import ALL, TrialMeasures
from yoked.analysis.simulation.replaying import (
    ONE_STEP_AHEAD,
    TwinRun,
    TwinRuns,
    probability_columns,
)
from yoked.core.table import (
    HUMAN,
    check_table,
    is_scored,
    require_columns,
    require_one_record_a_session,
)
from yoked.core.task import Task
from yoked.stats.group_tests import paired_test
from yoked.stats.intervals import mean_interval
from yoked.support.errors import YokedError

_TRIAL = ["participant", "session", "trial"]
_CELL = ["measure", "condition", "level", "x"]
_SHARES = (
    *("accuracy", "psychometric", "confusion"),
    *("agreement", "chance_agreement", "self_agreement"),
)


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    table
        One row for each `source`, `measure`, `condition` and `level`: the `mean` across
        participants, its 95% interval (`low`, `high`) and `n_participants`. For a model,
        `difference` and its interval give twin minus person, with an uncorrected `p`. `x` places
        a point along a curve: a stimulus, a quantile, a lag or a sample.
        With more than two choices, ``confusion`` is how often the choice at index `x` was made
        when `level` was the right answer.
    participants
        The same for each participant, as `value`.
    reference
        The `source` of the people: ``human``, or ``simulated``.
    one_step_ahead
        The models that were given the person's history, with the columns that they needed it for.
    drawn
        The models whose choices were measured from random draws, and not from probabilities.
    """

    task: Task
    table: pd.DataFrame
    participants: pd.DataFrame
    reference: str
    one_step_ahead: Mapping[str, str] = field(default_factory=dict)
    drawn: tuple[str, ...] = ()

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

    def headline(self) -> pd.DataFrame:
        """Return the table's rows for the planned contrast or, for want of one, for accuracy."""
        effects = self.table[self.table["measure"] == "effect"]
        if self.reference in set(effects["source"]):
            return effects
        return self.table[(self.table["measure"] == "accuracy") & (self.table["level"] == ALL)]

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
        return panels.figure([*strips, *panels.effect_and_agreement()], legend=panels.colors)


def compare(task: Task, trials: pd.DataFrame, twins: pd.DataFrame | TwinRuns) -> Comparison:
    """Set people beside the twins that `replay` gave them.

    Only the trials that count for the person count for a twin. Each measure is worked out for each
    participant, pooling sessions and a model's instances, and then averaged across participants.
    A twin's choice probabilities, where it has them, are used in place of its choices.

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
    one_step_ahead, drawn = {}, []
    for source, runs in twins.items() if isinstance(twins, dict) else _runs(task, people, twins):
        answers = Answers.of_runs(runs, len(people))
        measured[source] = measures.of_twins(answers)
        if borrowed := max((run.borrowed for run in runs), key=len):
            one_step_ahead[source] = borrowed
        if not answers.is_exact:
            drawn.append(source)
    participants = pd.concat(measured, names=["source", None]).reset_index(0).reset_index(drop=True)
    table = _across_people(participants, reference)
    return Comparison(task, table, participants, reference, one_step_ahead, tuple(drawn))


def _runs(
    task: Task, people: pd.DataFrame, twins: pd.DataFrame
) -> Iterator[tuple[str, list[TwinRun]]]:
    """Match a table of twins to the people's trials, which must have had the same stimuli."""
    require_columns(getattr(twins, "columns", ()), ["source", "choice"], "A table of twins")
    # An outcome that `replay` left blank is not a stimulus, even where a task lists it as one.
    stimuli = [name for name in task.stimulus_columns if name in twins and name in people]
    stimuli = [name for name in stimuli if twins[name].notna().any()]
    responses = ["choice", "response_time", ONE_STEP_AHEAD, *probability_columns(task)]
    kept = twins.columns.intersection(["source", "instance", *_TRIAL, *responses, *stimuli])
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
        runs = [
            _run(task, rows.iloc[places], faced[places])
            for places in rows.groupby("instance").indices.values()
        ]
        yield str(source), runs


def _run(task: Task, rows: pd.DataFrame, faced: np.ndarray) -> TwinRun:
    """Read one instance of a model from a table."""
    times = rows.reindex(columns=["response_time"]).to_numpy(float)[:, 0]
    probabilities = rows.reindex(columns=probability_columns(task)).to_numpy(np.float32)
    return TwinRun(
        rows["instance"].iloc[0],
        faced,
        pd.Index(task.choices).get_indexer(rows["choice"]).astype(np.int16),
        None if np.isnan(times).all() else times,
        None if np.isnan(probabilities).all() else probabilities,
        max(rows.get(ONE_STEP_AHEAD, pd.Series()).dropna().unique(), key=len, default=""),
    )


def _across_people(participants: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Average each cell across participants, and test each model's difference from them."""
    own = participants[participants["source"] == reference].drop(columns="source")
    paired = participants.merge(own, "left", on=[*_CELL, "participant"], suffixes=("", "_own"))
    is_model = paired["source"] != reference
    paired["difference"] = (paired["value"] - paired["value_own"]).where(is_model)
    rows = []
    for cell, group in paired.groupby(["source", *_CELL], sort=False, dropna=False):
        test = paired_test(group["difference"])
        rows.append((*cell, *mean_interval(group["value"]), *test[:3], test.p))
    statistics = ["mean", "low", "high", "n_participants"]
    differences = ["difference", "difference_low", "difference_high", "p"]
    table = pd.DataFrame(rows, columns=["source", *_CELL, *statistics, *differences])
    table = table.astype(dict.fromkeys(["x", *statistics[:3], *differences], float))
    is_share = table["measure"].isin(_SHARES)
    table.loc[is_share, ["low", "high"]] = table.loc[is_share, ["low", "high"]].clip(0, 1)
    return table
