"""The contract checks, run on a study's task, keys and observers."""

from yoked.core.contracts.observers import check_observer
from yoked.core.contracts.promises import Outcome, outcomes, short_session
from yoked.core.contracts.tasks import check_task
from yoked.core.observer import Observer
from yoked.core.trials import Trials
from yoked.lab.plan import require_distinct_keys
from yoked.lab.wording import WORDING_FILE, read_wording
from yoked.study.fitting import study_observers
from yoked.study.folder import Study
from yoked.study.store import has_trials, load_trials


def check_study(study: Study) -> list[Outcome]:
    """Check the task, the session's keys and wording, and each observer that the study fits."""
    task = study.task

    def can_start() -> None:
        read_wording(study.root / WORDING_FILE)
        for cell in range(task.n_cells):
            require_distinct_keys(task.key_map(cell), study.settings.session)

    found = check_task(task) + outcomes(task.name, {"a session can start": can_start})
    observers: list[Observer] = []
    (made,) = outcomes(
        task.name, {"its observers can be set up": lambda: observers.extend(study_observers(study))}
    )
    for observer in observers:
        found += check_observer(observer, task, _trials_for(study, observer))
    return [*found, made]


def _trials_for(study: Study, observer: Observer) -> Trials | None:
    """Take people's trials for an observer that needs more than the task draws."""
    if not has_trials(study):
        return None
    is_drawn = {*short_session(study.task).columns} - {"response_time"} >= {*observer.requires}
    return None if is_drawn else Trials.from_table(load_trials(study), study.task.choices)
