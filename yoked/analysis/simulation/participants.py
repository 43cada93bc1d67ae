"""Models as participants, on trials of their own."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from yoked.analysis.simulation.population import require_participants
from yoked.core.contracts.tasks import require_drawable
from yoked.core.formulas.varying import set_up
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.model import Model
from yoked.core.responding import simulate_session
from yoked.core.schedule import draw_schedule
from yoked.core.table import in_reading_order
from yoked.core.table_task import Table
from yoked.core.task import Task
from yoked.core.trials import Trials, to_table
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng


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
    models = [set_up(each, task) for each in as_models(model, (Model,))]
    n_participants = len(models) if n_participants is None else n_participants
    require_participants(n_participants)
    for each in models:
        require_own_outcomes(task, each)
    items = [
        (task, models[index % len(models)], first_number + index, session, seed, n_trials)
        for index in range(n_participants)
        for session in range(1, task.n_sessions + 1)
    ]
    records = job_map(jobs)(_simulate_job, items, label="Simulating")
    sessions = (Trials(columns, task.choices, task.responses) for columns in records)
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


def require_own_outcomes(task: Task, model: Model | None) -> None:
    """Refuse to simulate a model that reads what its responses earn, where no rule gives that."""
    outcomes = task.outcomes if isinstance(task, Table) else ()
    if model and (read := [name for name in getattr(model, "requires", ()) if name in outcomes]):
        raise YokedError(
            f"'{model.name}' learns from '{read[0]}', and the table does not say what other "
            "responses would have earned, so it can be fitted but not simulated. Import the table "
            "into a study of a task that has that rule, such as: yoked init DIR --task bandit"
        )


def as_models(given: object, kinds: tuple[type, ...]) -> list[Any]:
    """Return one model or several as a list, refusing anything that is not of these kinds."""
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
