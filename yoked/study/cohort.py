"""The participants that an analysis is about: a study's people, or else its simulated ones."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.jobs import JobMap, job_map
from yoked.core.seeds import derive_seed
from yoked.core.task import Task
from yoked.study.cache import CachedJobs
from yoked.study.exclusions import apply_exclusions
from yoked.study.folder import SessionFolder, Study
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

    @classmethod
    def load(cls, study: Study, *, simulated: bool = False, jobs: JobMap | int = 1) -> "Cohort":
        """Take the study's people or, if asked or if it has none, its simulated participants."""
        trials, results = load_trials(study, simulated=False), study.results
        if simulated and len(trials):
            results /= "simulated"
        if simulated := simulated or trials.empty:
            trials = load_trials(study, simulated=True)
        if trials.empty:
            raise YokedError(
                f"{study.root.resolve()} has no such trials yet. Add some with 'yoked run', "
                "'yoked import' or 'yoked simulate'."
            )
        trials = apply_exclusions(trials, study.settings.exclusions, simulated=simulated)
        return cls(study, simulated, trials, results, cached_jobs(study, jobs))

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
        return self.study.session_folders(simulated=self.simulated)

    def seed(self, purpose: str) -> int:
        """Return the study's seed for one step."""
        return derive_seed(self.study.settings.seed, purpose)


def cached_jobs(study: Study, jobs: JobMap | int) -> JobMap:
    """Return a job map that keeps its results in the study."""
    return CachedJobs(study.results / "cache", job_map(jobs))
