"""Models as participants: on trials of their own, or yoked to the trials that people faced."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.simulation.population import require_participants
from yoked.core.contracts.tasks import require_drawable
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.model import Model, Twin, TwinSource, twins_of
from yoked.core.responding import simulate_session
from yoked.core.schedule import draw_schedule
from yoked.core.table import in_reading_order, require_one_record_a_session
from yoked.core.task import Task
from yoked.core.trials import Trials, to_table
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng

MOST_REPEATS = 10_000
_LAB_COLUMNS = ("onset_s", "dropped_frames")


class TwinRun(NamedTuple):
    """One twin's responses in one session."""

    instance: int
    rows: NDArray[np.intp]
    """The session's rows in the people's table."""
    choice_index: NDArray[np.int16]
    times: NDArray[np.float64] | None
    """None for a model with no clock."""


TwinRuns = dict[str, list[TwinRun]]
"""By model. It holds what the table of `replay` does, in a hundredth of the memory."""


def simulate(
    task: Task,
    model: Model | Sequence[Model],
    *,
    n_participants: int | None = None,
    seed: int = 0,
    n_trials: int | None = None,
    first_number: int = 1,
    jobs: JobMap | int = 1,
) -> pd.DataFrame:
    """Run virtual participants through every session of a task, staircases included.

    Parameters
    ----------
    task
        The experiment.
    model
        One model for everybody, or several, which the participants take in turn.
    n_participants
        How many, up to 100,000; by default, one for each model.
    seed
        With a participant's number, it fixes that participant's trials and answers.
    n_trials
        Shortens each session to this many trials.
    first_number
        The participants are ``sim001``, ``sim002`` and so on, from this number.
    jobs
        A number of local processes, or a job map.

    Returns
    -------
    DataFrame
        A trial table whose `source` is the model's name, which marks it as simulated.

    Examples
    --------
    >>> from yoked.experiments import Orientation
    >>> from yoked.models import LearnedPrior
    >>> trials = simulate(Orientation(), LearnedPrior(), n_participants=2, seed=1)
    >>> len(trials), trials["source"][0]
    (1640, 'learned-prior')
    """
    models = _as_list(model, (Model,))
    n_participants = len(models) if n_participants is None else n_participants
    require_participants(n_participants)
    items = [
        (task, models[index % len(models)], first_number + index, session, seed, n_trials)
        for index in range(n_participants)
        for session in range(1, task.n_sessions + 1)
    ]
    records = job_map(jobs)(_simulate_job, items, label="Simulating")
    sessions = (Trials(columns, task.choices) for columns in records)
    return in_reading_order(to_table(sorted(sessions, key=lambda session: session.key)))


def _simulate_job(item: tuple[Task, Model, int, int, int, int | None]) -> Record:
    task, model, number, session, seed, n_trials = item
    schedule = virtual_schedule(task, number, session, seed, n_trials)
    rng = derive_rng(seed, virtual_id(number), session, "responses")
    return simulate_session(task, model, schedule, rng).columns


def virtual_id(number: int) -> str:
    """Return the ID of the virtual participant with this number."""
    return f"sim{number:03d}"


def virtual_schedule(
    task: Task, number: int, session: int, seed: int, n_trials: int | None = None
) -> pd.DataFrame:
    """Draw a session for a virtual participant, whose number decides the counterbalancing."""
    require_drawable(task)
    participant, cell = virtual_id(number), (number - 1) % task.n_cells
    return draw_schedule(
        task, seed=seed, participant=participant, session=session, cell=cell, n_trials=n_trials
    )


def replay(
    task: Task,
    models: Model | TwinSource | Sequence[Model | TwinSource],
    trials: pd.DataFrame,
    *,
    seed: int = 0,
    n_repeats: int = 1,
    jobs: JobMap | int = 1,
) -> pd.DataFrame:
    """Let models answer the very trials that each person faced, in the same order.

    Parameters
    ----------
    task
        The experiment.
    models
        Fits (each session gets its own fitted observers), trained networks, or plain observers.
    trials
        The people's trial table.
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
        `instance` and responses.

    Examples
    --------
    >>> from yoked.experiments import Orientation
    >>> from yoked.models import FixedCriterion, LearnedPrior
    >>> trials = simulate(Orientation(), LearnedPrior(), seed=1)
    >>> twins = replay(Orientation(), FixedCriterion(), trials, seed=2)
    >>> twins["stimulus_deg"].equals(trials["stimulus_deg"])
    True
    """
    table = task.prepare(trials)
    by_model = twin_responses(task, models, table, seed=seed, n_repeats=n_repeats, jobs=jobs)
    sources = [name for name, own in by_model.items() for _ in own]
    runs = list(chain(*by_model.values()))
    run_of_trial = np.repeat(np.arange(len(runs)), [len(run.rows) for run in runs])
    choices = np.concatenate([run.choice_index for run in runs])
    times = [np.full(len(run.rows), np.nan) if run.times is None else run.times for run in runs]
    faced = table.drop(columns=list(_LAB_COLUMNS), errors="ignore")
    faced = faced.take(np.concatenate([run.rows for run in runs])).reset_index(drop=True)
    replayed = faced.assign(
        source=pd.array(sources, "str").take(run_of_trial),
        instance=np.take([run.instance for run in runs], run_of_trial),
        choice=pd.array(task.choices, "str").take(choices, allow_fill=True),
        response_time=np.concatenate(times),
    )
    return in_reading_order(replayed)


def twin_responses(
    task: Task,
    models: Model | TwinSource | Sequence[Model | TwinSource],
    table: pd.DataFrame,
    *,
    seed: int,
    n_repeats: int,
    jobs: JobMap | int,
) -> TwinRuns:
    """Do as `replay` on a prepared table, but return only the twins' responses."""
    if not 1 <= n_repeats <= MOST_REPEATS:
        raise YokedError(f"n_repeats must be from 1 to {MOST_REPEATS:,}, not {n_repeats:,}.")
    require_one_record_a_session(table)
    sources, every = _as_list(models, (Model, TwinSource)), Trials.from_table(table, task.choices)
    # A prepared table is in order, so each session can be a view of it.
    sessions = [(rows, every.take(slice(rows[0], rows[-1] + 1))) for rows in every.session_rows()]
    offers = [
        twins_of(source, task, [session for _, session in sessions])
        if isinstance(source, TwinSource)
        else [[Twin(source)]] * len(sessions)
        for source in sources
    ]
    session_rows, items = [], []
    for (rows, session), *offered in zip(sessions, *offers, strict=True):
        if twins := list(_numbered(chain(*offered), n_repeats)):
            session_rows.append(rows)
            items.append((task, twins, session.unanswered(), seed))
    if not items:
        raise YokedError("None of these participants has a model. Fit these very trials first.")
    records = job_map(jobs)(_replay_job, items, label="Replaying")
    runs: TwinRuns = {}
    for rows, (_, twins, *_), record in zip(session_rows, items, records, strict=True):
        times = dict(zip(record["timed"], record["times"], strict=True))
        for place, (model, instance) in enumerate(twins):
            run = TwinRun(instance, rows, record["choices"][place], times.get(place))
            runs.setdefault(model.name, []).append(run)
    return {name: sorted(runs[name], key=lambda run: run.instance) for name in sorted(runs)}


def _numbered(twins: Iterable[Twin], n_repeats: int) -> Iterator[tuple[Model, int]]:
    seen = set()
    for model, instance in twins:
        for number in range(n_repeats) if instance is None else [instance]:
            if (model.name, number) in seen:
                raise YokedError(f"'{model.name}' is given twice. Replay each model once.")
            seen.add((model.name, number))
            yield model, number


def _replay_job(item: tuple[Task, list[tuple[Model, int]], Trials, int]) -> Record:
    task, twins, session, seed = item
    who = (session.key.participant, session.key.session)
    responses = [
        model.respond(task, session, derive_rng(seed, *who, "replay", model.name, instance))
        for model, instance in twins
    ]
    timed = [place for place, each in enumerate(responses) if not np.isnan(each.times).all()]
    return {
        "choices": np.array([each.choice_index for each in responses], np.int16),
        "timed": timed,
        "times": np.array([responses[place].times for place in timed]),
    }


def _as_list(given: object, kinds: tuple[type, ...]) -> list[Any]:
    items = list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    for item in items:
        if isinstance(item, type) or not isinstance(item, kinds):
            raise YokedError(
                f"{item!r} cannot answer trials. Give an observer such as Signal(), the result "
                "of fit, or the networks that train returns."
            )
    if not items:
        raise YokedError("At least one model is needed.")
    return items
