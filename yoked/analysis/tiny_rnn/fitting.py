"""The benchmark's held-out predictions, on the folds that every model shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from yoked.analysis.tiny_rnn.inputs import Seen, network_inputs
from yoked.analysis.tiny_rnn.job import FoldJob
from yoked.analysis.tiny_rnn.settings import TinyRnnSettings
from yoked.core.folds import NO_FOLD, session_folds
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.order import NO_ORDER, is_from_counts
from yoked.core.table import KEY, is_scored, require_columns, require_one_record_a_session
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.support.errors import YokedError
from yoked.support.results import shows
from yoked.support.seeds import derive_seed
from yoked.support.settings import validate

NAME = "tiny-rnn"
FEWEST_TRIALS = 2000
"""With fewer, it falls too far short of the model that made the choices to be a benchmark."""


@shows("scores")
@dataclass(frozen=True)
class TinyRnnFit:
    """What `fit_tiny_rnn` found."""

    scores: pd.DataFrame
    """Each `participant`'s `n_trials` and summed `held_out_log_likelihood`."""
    predictions: pd.DataFrame
    """Each scored trial's key, `fold`, `choice`, and held-out probability ``p_CHOICE`` of each."""
    seen: Seen
    """The columns that it was given."""


def fit_tiny_rnn(
    task: Task,
    trials: pd.DataFrame,
    *,
    n_gated_units: int = 4,
    n_averaged: int = 3,
    columns: Sequence[str] | None = None,
    outcomes: Sequence[str] | None = None,
    n_folds: int = 5,
    seed: int = 0,
    jobs: JobMap | int = 1,
) -> TinyRnnFit:
    """Find how well a small gated network, which holds no theory, predicts held-out choices.

    One network serves everybody, with offsets for each person. It sees each trial's stimulus and
    the earlier trials of its session.

    Parameters
    ----------
    task
        The experiment.
    trials
        A trial table with at least 2,000 scored trials, over all participants.
    n_gated_units
        Gated units in each network.
    n_averaged
        How many networks are fitted in each fold. Their probabilities are averaged.
    columns
        What a person knows of a trial before choosing. By default, the task's stimulus columns,
        samples and psychometric axis, without its true prior.
    outcomes
        What a person is told after choosing, which the network sees from the next trial on. By
        default, the task's outcomes, such as `reward`, or the `answer` if it has none.
    n_folds
        Folds of the held-out likelihood.
    seed
        Fixes the starting weights and the folds, which are those of `fit` with the same seed.
    jobs
        A number of local processes, or a job map.
    """
    size = {"n_gated_units": n_gated_units, "n_averaged": n_averaged}
    shown = {"columns": columns, "outcomes": outcomes}
    settings = validate(TinyRnnSettings, size | shown, "fit_tiny_rnn")
    if n_folds < 2 or n_averaged < 1:
        raise YokedError("tiny-rnn needs n_folds of at least 2, and n_averaged of at least 1.")
    table = task.prepare(trials)
    if task.choices:
        require_columns(table.columns, ("choice",), NAME)
    require_one_record_a_session(table)
    if reason := why_not(task, table, settings):
        raise YokedError(reason)
    return cross_validate(task, table, settings, n_folds, seed, job_map(jobs))


def why_not(task: Task, table: pd.DataFrame, settings: TinyRnnSettings) -> str | None:
    """Say why the benchmark cannot be fitted to these trials, if it cannot."""
    if not task.choices:
        return f"The flexible benchmark, {NAME}, predicts choices, and '{task.name}' has none."
    if is_from_counts(table):
        return f"The flexible benchmark, {NAME}, reads earlier trials, but {NO_ORDER}."
    if not task.has_display and settings.columns is None:
        return (
            f"The flexible benchmark, {NAME}, was not fitted. A table does not say what a person "
            "knew before choosing, so list that as columns (under [tiny_rnn] in study.toml)."
        )
    if (n_trials := int(is_scored(table).sum())) >= FEWEST_TRIALS:
        return None
    return (
        f"The flexible benchmark, {NAME}, needs at least {FEWEST_TRIALS:,} scored trials over all "
        f"participants, and has {n_trials:,}."
    )


def cross_validate(
    task: Task,
    table: pd.DataFrame,
    settings: TinyRnnSettings,
    n_folds: int,
    seed: int,
    jobs: JobMap,
) -> TinyRnnFit:
    """Fit and score a table that `Task.prepare` has checked."""
    table = _sessions_with_scores(table)
    needed = [name for name in (*KEY, "choice", "phase", "excluded") if name in table]
    trials = Trials.from_table(table[needed], task.choices)
    folds, is_first = np.full(len(table), NO_FOLD), np.zeros(len(table), bool)
    for rows in trials.session_rows():
        folds[rows], is_first[rows[0]] = session_folds(trials.take(rows), n_folds, seed), True
    inputs, seen = network_inputs(task, table, is_first, settings.columns, settings.outcomes)
    person, is_used = pd.factorize(table["participant"])[0], folds != NO_FOLD
    numbers = np.unique(folds[is_used]).tolist()
    items = [
        FoldJob(
            inputs,
            is_first,
            person,
            targets=np.where(is_used & (folds != number), trials.choice_index, NO_CHOICE),
            is_held_out=folds == number,
            n_choices=len(task.choices),
            n_networks=settings.n_averaged,
            n_units=settings.n_gated_units,
            seed=derive_seed(seed, NAME, number),
        )
        for number in numbers
    ]
    probabilities = np.empty((len(table), len(task.choices)))
    for item, record in zip(items, jobs(_fold_job, items, label="Fitting tiny-rnn"), strict=True):
        probabilities[item.is_held_out] = record["probabilities"]
    probabilities = probabilities[is_used]
    predictions = table.loc[is_used, [*KEY, "choice"]].reset_index(drop=True)
    predictions["fold"] = folds[is_used]
    predictions[[f"p_{choice}" for choice in task.choices]] = probabilities
    p_chosen = probabilities[np.arange(len(probabilities)), trials.choice_index[is_used]]
    by_person = pd.Series(np.log(p_chosen)).groupby(predictions["participant"])
    scores = by_person.agg(n_trials="size", held_out_log_likelihood="sum").reset_index()
    scores.insert(1, "model", NAME)
    return TinyRnnFit(scores, predictions, seen)


def _sessions_with_scores(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out excluded sessions, and put each person's together."""
    is_counted = pd.Series(is_scored(table), table.index)
    is_kept = is_counted.groupby([table["participant"], table["session"]]).transform("any")
    key = ["participant", "session", "trial"]
    rows = table.loc[is_kept, key].sort_values(key).index
    # A large table is usually in order already, and is then not copied.
    return (table if rows.equals(table.index) else table.loc[rows]).reset_index(drop=True)


def _fold_job(job: FoldJob) -> Record:
    from yoked.analysis.tiny_rnn.training import fit_and_predict  # a cached fit needs no numba

    return {"probabilities": fit_and_predict(job)[job.is_held_out]}
