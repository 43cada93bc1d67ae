"""Models yoked to the trials that people faced."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.simulation.outcomes import (
    Outcomes,
    outcomes_of,
    own_columns,
    with_earned,
    yoke_observer,
)
from yoked.analysis.simulation.participants import as_models
from yoked.core.formulas.varying import set_up
from yoked.core.guards import overrides
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.model import Model, Twin, TwinSource, twins_of
from yoked.core.observer import Observer
from yoked.core.outcomes import blank_outcome, to_answer
from yoked.core.table import ANSWERED, in_reading_order, require_one_record_a_session
from yoked.core.table_reading import with_task
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng

MOST_REPEATS = 10_000
ONE_STEP_AHEAD = "one_step_ahead"
_LAB_COLUMNS = ("onset_s", "dropped_frames")


class TwinRun(NamedTuple):
    """One twin's responses in one session."""

    instance: int
    rows: NDArray[np.intp]
    """The session's rows in the people's table."""
    choice_index: NDArray[np.int16]
    times: NDArray[np.float64] | None
    """None for a model with no clock."""
    probabilities: NDArray[np.float32] | None
    """Trials by choices. None for a model that can only be drawn from."""
    borrowed: str = ""
    """The columns for which it was given the person's history, and so answered one step ahead."""
    columns: Mapping[str, NDArray[Any]] = {}
    """Its further responses, their times and its outcomes, as far as it has them."""


Models = Model | TwinSource | Sequence[Model | TwinSource]
TwinRuns = dict[str, list[TwinRun]]
"""By model. It holds what the table of `replay` does, in a fraction of the memory."""


def probability_columns(task: Task) -> list[str]:
    """Name the columns that hold a twin's probability of each choice."""
    return [f"p_choose_{choice}" for choice in task.choices]


def replay(
    task: Task | Models | None,
    models: Models | pd.DataFrame,
    trials: pd.DataFrame | None = None,
    *,
    map: Mapping[str, str] | None = None,
    seed: int = 0,
    n_repeats: int = 1,
    jobs: JobMap | int = 1,
) -> pd.DataFrame:
    """Let models answer the very trials that each person faced, in the same order.

    Parameters
    ----------
    task
        The experiment. Leave it out for a plain table.
    models
        Fits (each session gets its own fitted observers), trained networks, or plain observers.
    trials
        The people's trial table.
    map
        For a plain table, our columns' names to its own, as in `task_of`.
    seed
        Fixes the models' noise.
    n_repeats
        How often each observer does each session. Each network does it once.
    jobs
        A number of local processes, or a job map.

    Returns
    -------
    DataFrame
        A trial table of twins: the person's `participant` and stimuli, and the model's `source`,
        `instance`, responses and outcomes, which are blank where it has none. Where a twin knows
        its choice probabilities, they are in ``p_choose_<choice>``. Where it read an outcome of
        the person's choices, such as a reward, `one_step_ahead` names that column.

    Examples
    --------
    >>> from yoked import simulate
    >>> from yoked.experiments import Orientation
    >>> from yoked.models import FixedCriterion, LearnedPrior
    >>> trials = simulate(Orientation(), LearnedPrior(), seed=1)
    >>> twins = replay(Orientation(), FixedCriterion(), trials, seed=2)
    >>> twins["stimulus_deg"].equals(trials["stimulus_deg"])
    True
    """
    task, sources_of_twins, trials = with_task(task, models, trials, map)
    table = task.prepare(trials)
    by_model = twin_responses(
        task, sources_of_twins, table, seed=seed, n_repeats=n_repeats, jobs=jobs
    )
    sources = [name for name, own in by_model.items() for _ in own]
    runs = list(chain(*by_model.values()))
    run_of_trial = np.repeat(np.arange(len(runs)), [len(run.rows) for run in runs])
    # What followed from the person's choices is not the twin's.
    borrowed = {name for run in runs for name in run.borrowed.split(", ")}
    not_faced = [*_LAB_COLUMNS, ONE_STEP_AHEAD, *probability_columns(task)]
    faced = table.drop(columns=not_faced, errors="ignore")
    faced = faced.assign(**dict.fromkeys(borrowed & set(faced) - {"choice"}, np.nan))
    faced = faced.take(np.concatenate([run.rows for run in runs])).reset_index(drop=True)
    replayed = faced.assign(
        source=pd.array(sources, "str").take(run_of_trial), **response_columns(task, runs)
    )
    if not task.choices:
        name, kind = next(iter(task.responses.items()))
        replayed[ANSWERED] = kind.is_answered(replayed[name])
    if earned := outcomes_of(task, task.as_trials(table)).derived:
        parts = replayed.groupby(run_of_trial)
        derived = pd.concat(pd.DataFrame(dict(task.derive(p)), p.index) for _, p in parts)
        replayed[list(earned)] = derived[list(earned)]
    return in_reading_order(replayed)


def response_columns(task: Task, runs: Sequence[TwinRun]) -> pd.DataFrame:
    """Return what twins did as a table, with the runs end to end."""
    lengths = [len(run.rows) for run in runs]
    choices = np.concatenate([run.choice_index for run in runs])
    times = [np.full(len(run.rows), np.nan) if run.times is None else run.times for run in runs]
    table = pd.DataFrame(
        {
            "instance": np.repeat([run.instance for run in runs], lengths),
            "choice": pd.array(task.choices, "str").take(choices, allow_fill=True),
            "response_time": np.concatenate(times),
        }
    )
    if not task.choices:
        del table["choice"]
    blanks = to_answer(task, Trials({"trial": np.arange(max(lengths))}, task.choices))
    for name in own_columns(task):
        values = np.concatenate(
            [run.columns.get(name, blanks[name][: len(run.rows)]) for run in runs]
        )
        is_text = values.dtype.kind == "U"
        table[name] = pd.Series(values, dtype="str").mask(values == "") if is_text else values
    if any(run.probabilities is not None for run in runs):
        table[probability_columns(task)] = np.concatenate(
            [
                np.full((len(run.rows), len(task.choices)), np.nan)
                if run.probabilities is None
                else run.probabilities
                for run in runs
            ],
            dtype=float,
        )
    if any(run.borrowed for run in runs):
        borrowed = pd.array([run.borrowed or None for run in runs], "str")
        table[ONE_STEP_AHEAD] = borrowed.repeat(lengths)
    return table


class _Replay(NamedTuple):
    """One session's job."""

    task: Task
    twins: list[Twin]
    session: Trials
    seed: int
    n_repeats: int
    repeats_exact_twins: bool


def twin_responses(
    task: Task,
    models: Models,
    table: pd.DataFrame,
    *,
    seed: int,
    n_repeats: int,
    jobs: JobMap | int,
    repeats_exact_twins: bool = True,
) -> TwinRuns:
    """Do as `replay` on a prepared table, but return only the twins' responses.

    Repeats tell nothing more of a twin that only chooses, with known probabilities, so they can
    be spared.
    """
    if not 1 <= n_repeats <= MOST_REPEATS:
        raise YokedError(f"n_repeats must be from 1 to {MOST_REPEATS:,}, not {n_repeats:,}.")
    require_one_record_a_session(table)
    sources, every = as_models(models, (Model, TwinSource)), task.as_trials(table)
    # A prepared table is in order, so each session can be a view of it.
    sessions = [(rows, every.take(slice(rows[0], rows[-1] + 1))) for rows in every.session_rows()]
    offers = [
        twins_of(source, task, [session for _, session in sessions])
        if isinstance(source, TwinSource)
        else [[Twin(set_up(source, task, every))]] * len(sessions)
        for source in sources
    ]
    session_rows, items = [], []
    for (rows, session), *offered in zip(sessions, *offers, strict=True):
        if twins := _distinct(chain(*offered)):
            session_rows.append(rows)
            items.append(_Replay(task, twins, session, seed, n_repeats, repeats_exact_twins))
    if not items:
        raise YokedError("None of these participants has a model. Fit these very trials first.")
    records = job_map(jobs)(_replay_job, items, label="Replaying")
    runs: TwinRuns = {}
    further = own_columns(task)
    for rows, item, record in zip(session_rows, items, records, strict=True):
        for place, twin in enumerate(item.twins):
            times, known = record.get(f"times_{place}"), record.get(f"probabilities_{place}")
            for repeat, choices in enumerate(record[f"choices_{place}"]):
                instance = repeat if twin.instance is None else twin.instance
                timed = None if times is None else times[repeat]
                columns = {
                    name: record[key][repeat]
                    for number, name in enumerate(further)
                    if (key := f"column_{number}_{place}") in record
                }
                borrowed = record["borrowed"][place]
                run = TwinRun(instance, rows, choices, timed, known, borrowed, columns)
                runs.setdefault(twin.model.name, []).append(run)
    return {name: sorted(runs[name], key=lambda run: run.instance) for name in sorted(runs)}


def _distinct(offered: Iterable[Twin]) -> list[Twin]:
    twins = list(offered)
    seen: dict[str, set[int | None]] = {}
    for model, instance in twins:
        earlier = seen.setdefault(model.name, set())
        if earlier and (instance is None or earlier & {None, instance}):
            raise YokedError(f"'{model.name}' is given twice. Replay each model once.")
        earlier.add(instance)
    return twins


def _replay_job(item: _Replay) -> Record:
    task, session, unanswered = item.task, item.session, to_answer(item.task, item.session)
    who = (session.key.participant, session.key.session)
    has_observers = any(isinstance(twin.model, Observer) for twin in item.twins)
    outcomes = outcomes_of(task, session) if has_observers or blank_outcome(task) else Outcomes()
    record: Record = {"borrowed": []}
    for place, (model, instance) in enumerate(item.twins):
        if isinstance(model, Observer) and not overrides(model, "respond"):
            draw, probabilities, borrowed = yoke_observer(model, task, session, outcomes)
        else:
            draw, borrowed = partial(model.respond, task, unanswered), ()
            probabilities = _probabilities(model, task, unanswered)
        responses, has_clock = [], False
        for number in range(item.n_repeats) if instance is None else [instance]:
            drawn = draw(derive_rng(item.seed, *who, "replay", model.name, number))
            is_earning = outcomes.earned and not borrowed
            responses.append(with_earned(task, session, drawn) if is_earning else drawn)
            has_clock = has_clock or not np.isnan(responses[-1].times).all()
            is_exact = probabilities is not None and not has_clock and not responses[-1].columns
            if is_exact and not item.repeats_exact_twins:
                break
        record["borrowed"].append(", ".join(borrowed))
        record[f"choices_{place}"] = np.array([each.choice_index for each in responses], np.int16)
        if has_clock:
            record[f"times_{place}"] = np.array([each.times for each in responses])
        for number, name in enumerate(own_columns(task)):
            if all(name in each.columns for each in responses):
                record[f"column_{number}_{place}"] = np.array([x.columns[name] for x in responses])
        if probabilities is not None:
            record[f"probabilities_{place}"] = np.asarray(probabilities, np.float32)
    return record


def _probabilities(model: Model, task: Task, trials: Trials) -> NDArray[np.float64] | None:
    """Ask a model that offers ``probabilities(task, trials)``.

    A method of that name which needs more, as a feedback network's does, is something else.
    """
    method = getattr(model, "probabilities", None)
    if callable(method) and list(inspect.signature(method).parameters) == ["task", "trials"]:
        return method(task, trials)
    return None
