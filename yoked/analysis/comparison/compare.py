"""People beside their twins, measure by measure, on the same trials."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yoked.analysis.behaviour.measure import ALL, Measure
from yoked.analysis.behaviour.task_measures import (
    RESPONSE_TIME,
    ResponseMeasures,
    main_measure,
    planned_measure,
)
from yoked.analysis.comparison.answers import Answers
from yoked.analysis.comparison.figures import Panels
from yoked.analysis.comparison.measures import TrialMeasures
from yoked.analysis.comparison.responses import ResponseCells
from yoked.analysis.simulation.outcomes import own_columns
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
from yoked.core.table_reading import with_task
from yoked.core.task import Task
from yoked.stats.group_tests import paired_test
from yoked.stats.intervals import mean_interval
from yoked.support.errors import YokedError
from yoked.support.results import shows

_TRIAL = ["participant", "session", "trial"]
_CELL = ["measure", "condition", "level", "x"]
_SHARES = (
    *("accuracy", "psychometric", "confusion"),
    *("agreement", "chance_agreement", "self_agreement"),
)


@shows("overview", "misfits")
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
        when `level` was the right answer. For a distribution, `x` is the centre of a bin.
    participants
        The same for each participant, as `value`.
    reference
        The `source` of the people: ``human``, or ``simulated``.
    one_step_ahead
        The models that were given the person's history, with the columns that they needed it for.
    drawn
        The models whose choices were measured from random draws, and not from probabilities.
    responses
        What the measures of ratings, reports and outcomes are.
    """

    task: Task
    table: pd.DataFrame
    participants: pd.DataFrame
    reference: str
    one_step_ahead: Mapping[str, str] = field(default_factory=dict)
    drawn: tuple[str, ...] = ()
    responses: ResponseMeasures = field(default_factory=ResponseMeasures)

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

    def headlines(self) -> list[tuple[Measure, pd.DataFrame]]:
        """Return the measures that sum a comparison up, each with its rows of the table.

        They are the planned contrast or, if no twin has one, accuracy; then those of the other
        responses and the outcomes.
        """
        table, planned, main = self.table, planned_measure(self.task), main_measure(self.task)
        own = set(table["measure"][table["source"] == self.reference])
        measures = [each for each in self.responses.measures if each.is_headline]
        if planned and "effect" in own and self._with_effect() != {self.reference}:
            measures.insert(0, replace(planned, name="effect"))
        elif main and "accuracy" in own:
            measures.insert(0, main)
        overall = table[(table["condition"] == ALL) | (table["measure"] == "effect")]
        return [(x, overall[overall["measure"] == x.name]) for x in measures if x.name in own]

    def _with_effect(self) -> set[str]:
        return set(self.table["source"][self.table["measure"] == "effect"])

    def headline(self) -> pd.DataFrame:
        """Return the table's rows for the first of the `headlines`."""
        return next((rows for _, rows in self.headlines()), self.table.iloc[:0])

    def left_out(self) -> dict[str, list[str]]:
        """Return the models that have no values of their own, for each response or outcome."""
        sources: dict[str, set[str]] = {}
        columns = {each.name: each.column for each in self.responses.measures}
        columns |= {each.name: each.column for each in self.responses.distributions}
        for name, column in columns.items():
            rows = self.table[self.table["measure"] == name]
            sources.setdefault(column, set()).update(rows["source"])
        if planned_measure(self.task) is RESPONSE_TIME and self.reference in self._with_effect():
            sources[RESPONSE_TIME.column] = self._with_effect()
        lacking = {name: [x for x in self.models if x not in has] for name, has in sources.items()}
        return {name: models for name, models in lacking.items() if models}

    def misfits(self) -> pd.DataFrame:
        """Return the cells of choices where a model's interval excludes the people, largest first.

        The intervals are not corrected for their number, so these are places to look, not tests.
        """
        of_choices = ["accuracy", "psychometric"] if self.task.choices else []
        if self.task.choices and self.task.contrast and self.task.contrast.is_of_accuracy:
            of_choices.append("effect")
        table = self.table[self.table["measure"].isin(of_choices)]
        apart = table[(table["difference_low"] > 0) | (table["difference_high"] < 0)]
        return apart.sort_values("difference", key=np.abs, ascending=False)

    def plot(self) -> Figure:
        """Draw each measure by condition, the curves, the planned effect and agreement."""
        panels = Panels(self.task, self.table, self.reference, self.task.observers, self.responses)
        strips = [*panels.accuracy(), *panels.psychometric(), *panels.confusion()]
        strips += [*panels.further(), *panels.distributions()]
        return panels.figure([*strips, *panels.effect_and_agreement()], legend=panels.colors)


def compare(
    task: Task | pd.DataFrame | None,
    trials: pd.DataFrame,
    twins: pd.DataFrame | TwinRuns | None = None,
    *,
    map: Mapping[str, str] | None = None,
) -> Comparison:
    """Set people beside the twins that `replay` gave them.

    Only the trials that count for the person count for a twin. Each measure is worked out for each
    participant, pooling sessions and a model's instances, and then averaged across participants.
    A twin's choice probabilities, where it has them, are used in place of its choices.

    Parameters
    ----------
    task
        The experiment. For a plain table, leave it out, and give the `map` that `replay` had.
    trials
        The people's trial table.
    twins
        What `replay` returned for those trials.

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
    if isinstance(task, pd.DataFrame):
        task, trials, twins = None, task, trials
    task, twins, trials = with_task(task, twins, trials, map)
    people = task.prepare(trials)
    require_columns(people.columns, list(task.all_responses)[:1], "A comparison")
    require_one_record_a_session(people)
    reference = HUMAN if (people["source"] == HUMAN).all() else "simulated"
    if reference != HUMAN and (people["source"] == HUMAN).any():
        raise YokedError("These trials mix people with simulated participants. Compare each apart.")
    if not is_scored(people).any():
        raise YokedError("No trial is left to compare: all are unanswered, excluded or practice.")
    measures = TrialMeasures(task, people)
    further = ResponseCells(task, people, measures.groupings)
    measured = {reference: pd.concat([*measures.of_people(), *further.of_people()])}
    one_step_ahead, drawn = {}, []
    for source, runs in twins.items() if isinstance(twins, dict) else _runs(task, people, twins):
        answers = Answers.of_runs(runs, len(people))
        parts = [*measures.of_twins(answers), *further.of_twins(runs, answers)]
        if all(part.empty for part in parts):
            raise YokedError(f"The '{source}' twins gave no response on any trial that counts.")
        measured[source] = pd.concat(parts)
        if borrowed := max((run.borrowed for run in runs), key=len):
            one_step_ahead[source] = borrowed
        if task.choices and not answers.is_exact:
            drawn.append(source)
    participants = pd.concat(measured, names=["source", None]).reset_index(0).reset_index(drop=True)
    table = _across_people(participants, reference, further.responses)
    return Comparison(
        task, table, participants, reference, one_step_ahead, tuple(drawn), further.responses
    )


def _runs(
    task: Task, people: pd.DataFrame, twins: pd.DataFrame
) -> Iterator[tuple[str, list[TwinRun]]]:
    """Match a table of twins to the people's trials, which must have had the same stimuli."""
    needed = ["source", *list(task.all_responses)[:1]]
    require_columns(getattr(twins, "columns", ()), needed, "A table of twins")
    # An outcome that `replay` left blank is not a stimulus, even where a task lists it as one.
    stimuli = [name for name in task.stimulus_columns if name in twins and name in people]
    stimuli = [name for name in stimuli if twins[name].notna().any()]
    stimuli = [name for name in stimuli if name not in own_columns(task)]
    responses = ["choice", "response_time", ONE_STEP_AHEAD, *probability_columns(task)]
    responses += own_columns(task)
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
    own = rows.filter(own_columns(task)).dropna(axis="columns", how="all")
    choices = rows.reindex(columns=["choice"])["choice"]
    return TwinRun(
        rows["instance"].iloc[0],
        faced,
        pd.Index(task.choices).get_indexer(choices).astype(np.int16),
        None if np.isnan(times).all() else times,
        None if np.isnan(probabilities).all() else probabilities,
        max(rows.get(ONE_STEP_AHEAD, pd.Series()).dropna().unique(), key=len, default=""),
        {name: _as_values(own[name]) for name in own},
    )


def _as_values(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float)
    return np.array(column.fillna("").tolist(), str)


def _across_people(
    participants: pd.DataFrame, reference: str, responses: ResponseMeasures
) -> pd.DataFrame:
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
    shares = [each.name for each in responses.measures if each.unit == "%"]
    shares += [each.name for each in responses.distributions]
    is_share = table["measure"].isin([*_SHARES, *shares])
    table.loc[is_share, ["low", "high"]] = table.loc[is_share, ["low", "high"]].clip(0, 1)
    return table
