"""``yoked eeg --epochs``: a cohort's cleaned epochs, as a FIF file for each session."""

import os
from pathlib import Path

from yoked.core.jobs import JobMap
from yoked.steps.step import Step
from yoked.study.cache import uncached
from yoked.study.cohort import Cohort
from yoked.study.eeg.session import recorded_sessions
from yoked.study.folder import Study, participant_folder_name
from yoked.study.free_text import without_foreign_text
from yoked.study.inputs import Input
from yoked.support.errors import YokedError, require_extra
from yoked.support.files import replacing_folder

_FOLDER = "epochs"


class Epochs(Step[None]):
    """The files lie among the results, so that a withdrawal removes them."""

    name, command = "epochs", "eeg --epochs"
    rests_on = (Input.RECORDINGS, "[eeg]")
    writes = (_FOLDER,)


def write_epochs(
    study: Cohort | Study | str | os.PathLike[str], *, jobs: JobMap | int = 1
) -> list[Path]:
    """Write a study's cleaned epochs to ``results/epochs``, and return the files.

    Each holds a session's kept trials, with the EOG, and with its rows of the trial table as
    metadata. Columns of text that the task does not know are left out. A warning names each
    session that has no file.

    Parameters
    ----------
    study
        A study, its folder, or one of its cohorts.
    jobs
        A number of local processes, or a job map. A cohort brings its own.
    """
    require_extra("eeg", "mne")
    from yoked.eeg.epoch_files import ENDING, save_session_epochs, written

    cohort = study
    if not isinstance(cohort, Cohort):
        cohort = Cohort.load(cohort if isinstance(cohort, Study) else Study.open(cohort), jobs=jobs)
    sessions = recorded_sessions(cohort, without_foreign_text(cohort.task, cohort.trials))
    if not sessions:
        raise YokedError(f"The study's {cohort.who} have no recordings, so there are no epochs.")
    folder = cohort.results / _FOLDER
    with cohort.updating(), replacing_folder(folder.absolute()) as new:
        items = [
            (each, new / f"{participant_folder_name(who)}_ses-{number}{ENDING}", cohort.simulated)
            for (who, number), each in sessions.items()
        ]
        records = uncached(cohort.jobs)(save_session_epochs, items, label="Writing epochs")
    return written(records, folder)
