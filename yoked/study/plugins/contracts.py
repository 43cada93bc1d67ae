"""The contract checks, run on a study's task, keys, observers and networks."""

from functools import partial

from yoked.analysis.behaviour.task_measures import planned_measure
from yoked.core.contracts.observers import check_observer
from yoked.core.contracts.promises import Outcome, outcomes, short_session
from yoked.core.contracts.tasks import check_task
from yoked.core.formulas.varying import Varying
from yoked.core.model import is_timed
from yoked.core.observer import Observer
from yoked.lab.controls import controls_of
from yoked.lab.keys import response_keys, with_session_keys
from yoked.lab.wording import WORDING_FILE, read_wording
from yoked.study.folder import Study
from yoked.study.observers import study_observers
from yoked.study.own_networks import load_network, networks_to_train
from yoked.study.plugins.networks import ModuleClass
from yoked.study.store import has_trials, load_trials


def check_study(study: Study) -> list[Outcome]:
    """Check the task, the session's keys and wording, its observers and its own networks."""
    task = study.task

    def can_start() -> None:
        read_wording(study.root / WORDING_FILE)
        settings = study.settings.session
        for cell in range(task.n_cells):
            controls = controls_of(task, task.key_map(cell), settings.keys)
            with_session_keys(settings, response_keys(controls))

    def has_measure() -> None:
        planned_measure(task)

    found = check_task(task) + outcomes(task.name, {"a session can start": can_start})
    if getattr(task.contrast, "measure", None):
        found += outcomes(task.name, {"its planned measure is known": has_measure})
    observers: list[Observer] = []
    found += outcomes(
        task.name, {"its observers can be set up": lambda: observers.extend(study_observers(study))}
    )
    for observer in observers:
        # A formula's predictors may come with the people or their EEG, so the fit checks those.
        plain = observer.plain.named(observer.name) if isinstance(observer, Varying) else observer
        found += _check_on_suitable_trials(study, plain)
    for network in networks_to_train(study):
        found += outcomes(network.name, {"it can be trained": partial(_try, study, network)})
    return found


def _try(study: Study, network: ModuleClass) -> None:
    load_network(study, network).check(study.task)


def _check_on_suitable_trials(study: Study, observer: Observer) -> list[Outcome]:
    """Take people's trials for an observer that reads more than the task draws."""
    try:
        drawn = set(short_session(study.task).columns)
    except Exception:  # the task's own checks say why
        return []
    if not is_timed(observer):
        drawn.discard("response_time")
    lacking = [name for name in observer.requires if name not in drawn]
    if not lacking or isinstance(observer.requires, str):
        return check_observer(observer, study.task)
    if has_trials(study):
        trials = study.task.as_trials(load_trials(study))
        return check_observer(observer, study.task, trials)
    problem = (
        f"It needs {', '.join(lacking)}, which the task's schedule lacks. Correct its requires or, "
        "if only your data has that, import the data and check again."
    )
    return [Outcome(f"{observer.name}: the columns that it reads exist", problem)]
