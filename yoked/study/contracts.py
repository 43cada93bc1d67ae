"""The contract checks, run on a study's task and observers."""

from yoked.core.contracts.observers import check_observer
from yoked.core.contracts.promises import Outcome
from yoked.core.contracts.tasks import check_task
from yoked.study.fitting import study_observers
from yoked.study.folder import Study


def check_study(study: Study) -> list[Outcome]:
    """Check the task, and each observer that the study fits."""
    observers = study_observers(study)
    return check_task(study.task) + [
        o for each in observers for o in check_observer(each, study.task)
    ]
