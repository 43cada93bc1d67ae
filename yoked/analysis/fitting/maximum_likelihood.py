"""Maximum-likelihood fits of observers to each participant's sessions."""

import itertools
from collections.abc import Mapping, Sequence
from operator import itemgetter

import pandas as pd

from yoked.analysis.fitting import predictors
from yoked.analysis.fitting.estimation import FitOptions, fit_participant
from yoked.analysis.fitting.fits import SUMMED_COLUMNS, Fits
from yoked.analysis.fitting.likelihood import free_parameters
from yoked.analysis.simulation.population import require_observers
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.model import is_timed, predicted_responses
from yoked.core.observer import Observer
from yoked.core.table import KEY, RESPONSE_COLUMNS, SESSION_KEY, is_included, require_columns
from yoked.core.table_reading import with_task
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.support.errors import YokedError, warn_user

_FIRST_COLUMNS = ("participant", "session", "model", "fitted_to", *SUMMED_COLUMNS)
_LAST_COLUMNS = ("source", "instance", "warnings")


def fit(
    task: Task | Observer | Sequence[Observer] | None,
    observers: Observer | Sequence[Observer] | pd.DataFrame | None = None,
    trials: pd.DataFrame | None = None,
    *,
    map: Mapping[str, str] | None = None,
    seed: int = 0,
    n_starts: int = 3,
    interval: float | None = 0.95,
    n_folds: int = 5,
    share_sessions: bool | None = None,
    warn: bool = True,
    jobs: JobMap | int = 1,
) -> Fits:
    """Fit each observer to each participant.

    Only answered, included trials of the main phase are scored, but an observer that learns sees
    every trial of its session.

    Parameters
    ----------
    task
        The experiment. For data with no task, leave it out: ``fit(observers, table)``.
    observers
        One or several. Choose what is estimated with their `freeing`, `fixing`, `sharing`,
        `varying` and `with_lapses`.
    trials
        A trial table.
    map
        With no task, the table's names for yoked's columns, as in ``{"choice": "response"}``.
    seed
        With the participant and session, it fixes the starting points and the folds.
    n_starts
        The fewest starting points. Up to twice as many more are tried until two agree.
    interval
        The level of the profile-likelihood intervals. None saves their time.
    n_folds
        Folds of the held-out likelihood. 0 saves their time.
    share_sessions
        Whether a participant's sessions share all their parameters. By default they do, unless the
        task's `sessions_differ`, or an observer is `sharing` some by name.
    warn
        Whether to raise `Fits.warnings` as Python warnings too.
    jobs
        A number of local processes, or a job map.

    Examples
    --------
    >>> from yoked import simulate
    >>> from yoked.experiments import Orientation
    >>> from yoked.models import FixedCriterion, LearnedPrior
    >>> trials = simulate(Orientation(), LearnedPrior(sigma=8), n_participants=2, seed=1)
    >>> fits = fit(Orientation(), [FixedCriterion(), LearnedPrior()], trials)
    >>> fits.ranking()["model"].tolist()
    ['learned-prior', 'fixed-criterion']
    """
    if n_starts < 1:
        raise YokedError(f"n_starts must be at least 1, not {n_starts}.")
    if interval is not None and not 0 < interval < 1:
        raise YokedError(f"interval must be a level such as 0.95, or None, not {interval}.")
    if n_folds < 0 or n_folds == 1:
        raise YokedError(f"n_folds must be 0 or at least 2, not {n_folds}.")
    task, given, trials = with_task(task, observers, trials, map)
    candidates, people = prepare_fits(task, given, trials)
    if any(len(sessions) > 1 for sessions in people):
        candidates = across_sessions(task, candidates, share_sessions)
    predictors.require_identifiable(candidates, people)
    covariates = predictors.person_covariates(candidates, people)
    options = FitOptions(seed, n_starts, interval, n_folds)
    items = [(candidates, sessions, options) for sessions in people]
    records = job_map(jobs)(fit_participant, items, label="Fitting")
    if not (rows := [row for record in records for row in record["rows"]]):
        are_timed = all(is_timed(each) for each in candidates)
        needs = "a response time" if are_timed else "a response"
        raise YokedError(
            f"There is nothing to fit: no included trial of the main phase has {needs}."
        )
    keys = [session.key for own in people for session in own if not _is_excluded(session)]
    fits = Fits(
        _as_table(rows, candidates),
        {each.name: each for each in candidates},
        keys,
        interval,
        covariates=covariates,
        left_out=predictors.count_left_out(people),
    )
    for message in fits.warnings if warn else ():
        warn_user(message)
    return fits


def prepare_fits(
    task: Task,
    observers: Observer | Sequence[Observer],
    trials: pd.DataFrame,
    *,
    keep: Sequence[str] = (),
) -> tuple[list[Observer], list[list[Trials]]]:
    """Return the observers, checked and suited to the task, and each participant's sessions."""
    candidates = _as_observers(observers)
    table = task.prepare(trials)
    predicted = {name for observer in candidates for name in predicted_responses(observer)}
    needed = [name for name in task.all_responses if name in predicted]
    if any(map(is_timed, candidates)):
        needed.append("response_time")
    require_columns(table.columns, needed, "A fit")
    require_columns(table.columns, predictors.named_by(candidates), "A formula")
    read = {name for observer in candidates for name in observer.requires}
    # Drop the text columns that no observer reads, which take most of a large table's memory.
    # If one is missing, they stay for the error to list.
    if read <= set(table) and all(each.requires or each.choices for each in candidates):
        read |= {*KEY, *RESPONSE_COLUMNS, *task.responses, "phase", "excluded", *keep}
        read.update(predictors.named_by(candidates))
        table = table[[name for name in table if name in read or table[name].dtype != "str"]]
    every = task.as_trials(predictors.without_missing(table, predictors.named_by(candidates)))
    candidates = [observer.checked(task, every) for observer in candidates]
    sessions = [every.take(slice(rows[0], rows[-1] + 1)) for rows in every.session_rows()]
    people = itertools.groupby(sessions, lambda session: session.key[:3])
    return candidates, [list(own) for _, own in people]


def across_sessions(
    task: Task, observers: Sequence[Observer], share_sessions: bool | None
) -> list[Observer]:
    """Return the observers as they are fitted to somebody who did several sessions."""
    if share_sessions is None:
        names_some = any(each.shared for o in observers for each in free_parameters(o).values())
        share_sessions = not (task.sessions_differ or names_some)
    return [each.sharing(*free_parameters(each)) if share_sessions else each for each in observers]


def _is_excluded(session: Trials) -> bool:
    """Tell a session that was left out on purpose from one that lacks responses."""
    has_reasons = "excluded" in session and (session["excluded"] != "").any()
    return bool(has_reasons and not is_included(session.columns).any())


def _as_observers(given: Observer | Sequence[Observer]) -> list[Observer]:
    observers, names = require_observers(given), []
    for observer in observers:
        if observer.name in names:
            raise YokedError(
                f"'{observer.name}' is given twice. Call each variant something of its own, with "
                "observer.named(...)."
            )
        if taken := set(observer.parameters()) & {*_FIRST_COLUMNS, *_LAST_COLUMNS}:
            raise YokedError(
                f"'{observer.name}' has a parameter '{min(taken)}', which is a column of every "
                "table of fits. Rename it."
            )
        names.append(observer.name)
    return observers


def _as_table(rows: Sequence[Record], observers: Sequence[Observer]) -> pd.DataFrame:
    names = [name for observer in observers for name in observer.parameters()]
    estimates = [name + end for name in names for end in ("", "_lower", "_upper")]
    present = dict.fromkeys(itertools.chain(*rows))
    wanted = dict.fromkeys([*_FIRST_COLUMNS, *estimates, *present])
    columns = [name for name in wanted if name in present and name not in _LAST_COLUMNS]
    return pd.DataFrame(
        sorted(rows, key=itemgetter(*SESSION_KEY)), columns=[*columns, *_LAST_COLUMNS]
    )
