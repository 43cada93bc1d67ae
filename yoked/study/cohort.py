"""The participants that an analysis is about: a study's people, or else its simulated ones."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from yoked.core.jobs import JobMap, job_map
from yoked.core.ranges import check_ranges
from yoked.core.table import is_scored
from yoked.core.task import Task
from yoked.core.variants import DESIGN_COLUMN
from yoked.report.wording import counted
from yoked.study.cache import CachedJobs
from yoked.study.designs import Design, differing_fields, session_designs, stated
from yoked.study.enrolment.allocation import is_as_set
from yoked.study.enrolment.covariates import covariates
from yoked.study.exclusions import apply_exclusions
from yoked.study.folder import SessionFolder, Study
from yoked.study.free_text import without_typed_reasons
from yoked.study.freshness import CACHE_FOLDER, updating
from yoked.study.inputs import Fingerprints, fingerprints
from yoked.study.store import load_trials, pin_designs
from yoked.support.errors import YokedError
from yoked.support.progress import console
from yoked.support.results import shows
from yoked.support.seeds import derive_seed


@shows("who", "design_notes", "trials")
@dataclass(frozen=True)
class Cohort:
    """What every analysis step starts from. People and simulated participants never mix."""

    study: Study
    """With the design that these sessions had, or the commonest, whatever ``study.toml`` says."""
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
    designs: Sequence[Design] = field(default=(), repr=False)
    """The designs of the sessions that have scored trials, the commonest first."""
    design_notes: Sequence[str] = field(default=(), repr=False)
    """How those differ from ``study.toml``, in sentences."""
    _task_as_set: Task | None = field(default=None, repr=False)

    @classmethod
    def load(
        cls, study: Study, *, simulated: bool = False, pilots: bool = False, jobs: JobMap | int = 1
    ) -> "Cohort":
        """Take the study's people; failing those, its pilots; failing those, simulated ones.

        If `pilots` or `simulated` asks for another group than that, its results go to a folder of
        their own.
        """
        if simulated and pilots:
            raise YokedError("Choose either the pilots or the simulated participants.")
        doubtful = pin_designs(study)
        # Taken first, so that trials which arrive during the reading count as a change.
        made_from = fingerprints(study)
        everybody, usual = load_trials(study), "simulated"
        if len(everybody):
            usual = "pilots" if everybody["participant"].isin(study.pilots).all() else "people"
        wanted = usual
        if simulated or pilots:
            wanted = "simulated" if simulated else "pilots"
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
        everybody = without_typed_reasons(everybody)
        marked = apply_exclusions(
            everybody, study.settings.exclusions, task=study.task, simulated=simulated
        )
        trials = marked[is_wanted].reset_index(drop=True)
        results = study.results if wanted == usual else study.results / wanted
        cohort = cls(study, simulated, trials, results, cached_jobs(study, jobs), pilots, made_from)
        cohort = cohort._as_it_was_run(doubtful)
        for part in cohort.by_design():
            _require_ranges(part)
        return cohort

    def _as_it_was_run(self, doubtful: Sequence[SessionFolder]) -> "Cohort":
        """Give the cohort the designs that its sessions had. `doubtful` ones recorded none."""
        trials, folders = self.trials, self.session_folders
        every = session_designs(self.study, _folders_of(trials, folders))
        if not every:
            raise YokedError(
                f"The trials in {self.study.data_folder(simulated=self.simulated)} name other "
                "participants or sessions than their folders do. Give the folders their old names."
            )
        _require_same_choices(every)
        analysed = _folders_of(trials[is_scored(trials)], folders) if len(every) > 1 else []
        designs = session_designs(self.study, analysed) or every
        if len(every) == 1:
            trials = trials.drop(columns=DESIGN_COLUMN, errors="ignore")
        notes = list(_design_notes(self.study, designs, [f for f in doubtful if f in folders]))
        for note in notes:
            console.print(note)
        return replace(
            self,
            study=replace(self.study, task=designs[0].task),
            trials=trials,
            designs=designs,
            design_notes=notes,
            _task_as_set=self.task,
        )

    def by_design(self) -> list["Cohort"]:
        """Split the cohort by design. Each part's trials keep their row numbers as their index."""
        if len(self.designs) < 2:
            return [self]
        sessions = pd.MultiIndex.from_frame(self.trials[["participant", "session"]])
        return [
            replace(
                self,
                study=replace(self.study, task=design.task),
                trials=self.trials[sessions.isin([_key(f) for f in design.sessions])],
                designs=[design],
            )
            for design in self.designs
        ]

    @contextmanager
    def updating(self) -> Iterator[None]:
        """Work out and write this cohort's results within this block. It nests."""
        with updating(self.study, self.made_from):
            for participant in () if self.simulated else self.trials["participant"].unique():
                if not self.study.participant_folder(participant, simulated=False).exists():
                    has_left = self.study.has_withdrawn(participant)
                    cause = "Somebody has withdrawn" if has_left else "A person's folder has moved"
                    raise YokedError(
                        f"{cause} since these trials were read, so nothing was written. Run the "
                        "command, or Cohort.load, again."
                    )
            yield

    @property
    def task(self) -> Task:
        """The study's task, with the design that these sessions had, or the commonest."""
        return self.study.task

    @property
    def task_as_set(self) -> Task:
        """The study's task with the design in ``study.toml``, which later sessions will have."""
        return self._task_as_set or self.task

    @property
    def participants(self) -> pd.DataFrame:
        """The columns of ``participants.tsv`` by participant, less consent, screening and notes."""
        return covariates(self.study, self.trials, None, simulated=self.simulated)

    def covariates(self, names: Iterable[str], *, labels: Collection[str] = ()) -> pd.DataFrame:
        """Return some of the `participants` columns, as floats or labels; NaN where not known.

        An unknown column is refused, and so is one that mixes numbers and words, unless it is among
        the `labels`. A step that calls this puts `covariates_input` among its `inputs`.
        """
        return covariates(self.study, self.trials, names, labels=labels, simulated=self.simulated)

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
    return CachedJobs(study.results / CACHE_FOLDER, job_map(jobs))


def _key(folder: SessionFolder) -> tuple[str, int]:
    return folder.participant, folder.session


def _folders_of(trials: pd.DataFrame, folders: Sequence[SessionFolder]) -> list[SessionFolder]:
    present = set(trials[["participant", "session"]].drop_duplicates().itertuples(index=False))
    return [folder for folder in folders if _key(folder) in present]


def _require_ranges(cohort: Cohort) -> None:
    try:
        check_ranges(cohort.trials, cohort.task.column_ranges)
    except YokedError as error:
        raise YokedError(
            f"{error} Import these trials again with 'yoked import FILE --replace'. Single "
            "response times can also be left out under [exclusions] in study.toml."
        ) from error


def _require_same_choices(designs: Sequence[Design]) -> None:
    first, *others = designs
    for task, (folder, *_) in others:
        if task.choices != first.task.choices:
            raise YokedError(
                f"{folder.path} had the choices {', '.join(task.choices)}, and "
                f"{first.sessions[0].path} had {', '.join(first.task.choices)}, so they cannot be "
                "analysed together. Move the sessions of one design to a study of their own."
            )


def _design_notes(
    study: Study, designs: Sequence[Design], doubtful: Sequence[SessionFolder]
) -> Iterator[str]:
    as_set = study.task
    for task, sessions in designs:
        if not is_as_set(study, task):
            names = differing_fields([as_set, task])
            note = (
                f"study.toml now has {stated(as_set, names)}, which does not apply to "
                f"{_counted(sessions)} that had {stated(task, names)}."
            )
            if not all(folder.journal.exists() for folder in sessions):
                note += (
                    " If an imported session's design was wrong, import it again with "
                    "'yoked import --replace'."
                )
            yield note
    if doubtful:
        yield (
            f"No design is recorded for {_counted(doubtful)}, so the one in study.toml is used, "
            "although the stored columns came from another. Put [design] back as it was or, if it "
            "is right now, import the trials again with 'yoked import --replace'."
        )


def _counted(sessions: Sequence[SessionFolder]) -> str:
    return counted(len(sessions), "stored session")
