"""The participants that an analysis is about: a study's people, or else its simulated ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.jobs import JobMap, job_map
from yoked.core.seeds import derive_seed
from yoked.core.task import Task
from yoked.study.cache import CachedJobs
from yoked.study.exclusions import apply_exclusions
from yoked.study.folder import SessionFolder, Study
from yoked.study.freshness import updating
from yoked.study.inputs import Fingerprints, fingerprints
from yoked.study.store import load_trials


@dataclass(frozen=True)
class Cohort:
    """What every analysis step starts from. People and simulated participants never mix."""

    study: Study
    simulated: bool
    trials: pd.DataFrame
    results: Path
    """Where this cohort's tables and report go."""
    jobs: JobMap
    """Keeps each job's result, so a step that is up to date costs little to call again."""
    pilots: bool = False
    """Whether these are the people who took part before the plan was frozen."""
    made_from: Fingerprints | None = field(default=None, repr=False)
    """The study as it was when the trials were read."""

    @classmethod
    def load(
        cls, study: Study, *, simulated: bool = False, pilots: bool = False, jobs: JobMap | int = 1
    ) -> "Cohort":
        """Take the study's people; failing those, its pilots; failing those, simulated ones.

        Asking for pilots or simulated participants ahead of their turn puts their results in a
        folder of their own.
        """
        if simulated and pilots:
            raise YokedError("Choose either the pilots or the simulated participants.")
        # Taken first, so that trials which arrive during the reading count as a change.
        made_from = fingerprints(study)
        everybody, usual = load_trials(study), "simulated"
        if len(everybody):
            usual = "pilots" if everybody["participant"].isin(study.pilots).all() else "people"
        wanted = "simulated" if simulated else "pilots" if pilots else usual
        simulated, pilots = wanted == "simulated", wanted == "pilots"
        if simulated:
            everybody = load_trials(study, simulated=True)
        is_wanted = pd.Series(simulated, everybody.index)
        if len(everybody) and not simulated:
            is_wanted = everybody["participant"].isin(study.pilots) == pilots
        if not is_wanted.any():
            raise YokedError(
                f"{study.root.resolve()} has no {'pilots' if pilots else 'such trials yet'}. "
                "Trials come from 'yoked run', 'yoked import' or 'yoked simulate'."
            )
        # On people and pilots together, so that an exclusion by name is known to either group.
        marked = apply_exclusions(everybody, study.settings.exclusions, simulated=simulated)
        trials = marked[is_wanted].reset_index(drop=True)
        results = study.results if wanted == usual else study.results / wanted
        return cls(study, simulated, trials, results, cached_jobs(study, jobs), pilots, made_from)

    @contextmanager
    def updating(self) -> Iterator[None]:
        """Work out and write this cohort's results within this block. It nests."""
        with updating(self.study, self.made_from):
            for participant in () if self.simulated else self.trials["participant"].unique():
                if not self.study.participant_folder(participant, simulated=False).exists():
                    raise YokedError(
                        "Somebody has withdrawn since these trials were read, so nothing was "
                        "written. Run the command, or Cohort.load, again."
                    )
            yield

    @property
    def task(self) -> Task:
        """The study's task."""
        return self.study.task

    @property
    def who(self) -> str:
        """What sentences and legends call the participants."""
        return "simulated participants" if self.simulated else "people"

    @property
    def session_folders(self) -> list[SessionFolder]:
        """Where each session's files lie."""
        folders = self.study.session_folders(simulated=self.simulated)
        pilots = set() if self.simulated else self.study.pilots
        return [folder for folder in folders if (folder.participant in pilots) == self.pilots]

    def seed(self, purpose: str) -> int:
        """Return the study's seed for one step."""
        return derive_seed(self.study.settings.seed, purpose)


def cached_jobs(study: Study, jobs: JobMap | int) -> JobMap:
    """Return a job map that keeps its results in the study."""
    return CachedJobs(study.results / "cache", job_map(jobs))
