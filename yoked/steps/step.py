"""What a step of an analysis declares, and the analysis that runs each step once."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import pandas as pd

from yoked.core.table import is_scored
from yoked.study.cohort import Cohort
from yoked.study.folder import Study
from yoked.study.freshness import drop_out_of_date
from yoked.study.inputs import Input
from yoked.study.known_steps import known_steps
from yoked.support.errors import YokedError
from yoked.support.progress import console
from yoked.support.settings import Settings
from yoked.support.tsv import write_tsv

if TYPE_CHECKING:
    from yoked.report.page import Section

Result = TypeVar("Result")


class Step(Generic[Result]):
    """One step of an analysis.

    ``study.toml``, ``yoked status``, the frozen plan, the methods and the report all follow from
    what the steps declare. `sections` and `methods` are asked only of a step that has a result.
    """

    name: ClassVar[str]
    """Also the name of its table in ``study.toml``, if it has one."""
    command: ClassVar[str] = "analyze"
    """The command that makes its files."""
    settings_type: ClassVar[type[Settings] | None] = None
    """What its table holds. Every setting needs a default."""
    rests_on: ClassVar[tuple[str, ...]] = ()
    """The inputs that outdate its files: an `Input`, or another step's, as in ``*Fit.rests_on``.

    yoked's code, the task, the step's own table and the cohort's trials need not be listed.
    """
    writes: ClassVar[tuple[str, ...]] = ()
    """Its files and folders in ``results``, as glob patterns."""
    needs_trials: ClassVar[bool] = True
    """Whether it is about a cohort. If not, one set of files serves the whole study."""
    is_costly: ClassVar[bool] = False
    """Whether files that were set aside come back if their inputs do, as no cache holds them."""
    is_appendix: ClassVar[bool] = False
    """Whether its sections come after all the others in the report."""
    is_benchmark: ClassVar[bool] = False
    """Whether the models in its `scores` are flexible ones, against which observers are judged."""
    packages: ClassVar[tuple[str, ...]] = ()
    """Further libraries that the methods cite where it ran."""

    def __init_subclass__(cls) -> None:
        trials = (Input.TRIALS, Input.EXCLUSIONS) if cls.needs_trials else ()
        table = (f"[{cls.name}]",) if cls.settings_type else ()
        cls.rests_on = (Input.YOKED, Input.TASK, *trials, *table, *cls.rests_on)

    def __init__(self, analysis: "Analysis") -> None:
        self.analysis, self.cohort, self.study = analysis, analysis.cohort, analysis.cohort.study

    def run(self) -> Result | None:
        """Work out the result and write its files. None means that there was nothing to do."""
        return None

    def sections(self, result: Result) -> Iterable["Section"]:
        """Present the result in the report."""
        return ()

    def methods(self, result: Result) -> Mapping[str, str]:
        """Describe what was done, as text by the heading of its paragraph."""
        return {}

    def scores(self) -> pd.DataFrame | None:
        """Score its models of choices on the folds of `session_folds`, for ``scores.tsv``.

        A row for each `participant` and `model` holds `n_trials`, and the `held_out_log_likelihood`
        of the choices alone, summed over them. None means that it scored no model.
        """
        return None

    def person_values(self, result: Result) -> Iterable[pd.DataFrame]:
        """Offer what was measured of each person, to be tested against groups and covariates.

        Each table has a column for each measure, and is indexed by `participant`. Further levels of
        the index are factors within people, which give a mixed ANOVA.
        """
        return ()

    @property
    def is_asked_for(self) -> bool:
        """Whether the study chose this step. If not, its omissions stay off the first screen."""
        return True

    def omissions(self) -> Iterable[str]:
        """Name what the study asks for and could not be done, each with its reason."""
        return ()

    @classmethod
    def preregistration(cls, study: Study) -> Mapping[str, str]:
        """Describe what is planned, in the past tense, as text by the heading of its paragraph."""
        return {}

    @classmethod
    def plan(cls, study: Study, planned: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return what freezing fixes, as JSON values in nested tables. It names no participant.

        `planned` is the frozen plan that this is to be compared with, or is empty.
        """
        if cls.settings_type is None:
            return {}
        return {cls.name: getattr(study.settings, cls.name).model_dump(mode="json")}

    @classmethod
    def inputs(cls, study: Study) -> Mapping[str, Any]:
        """Return the inputs that it brings, by the words that tell a user of their change."""
        if cls.settings_type is None:
            return {}
        return {f"[{cls.name}]": getattr(study.settings, cls.name).model_dump_json()}

    @property
    def result(self) -> Result | None:
        """What `run` gave, which is worked out once."""
        return self.analysis[type(self)]

    @property
    def settings(self) -> Any:
        """Its table of ``study.toml``."""
        return getattr(self.study.settings, self.name)

    def write(self, name: str, table: pd.DataFrame) -> Path:
        """Write a table among the cohort's results, under a name that `writes` lists."""
        write_tsv(table, path := self.cohort.results / name)
        return path

    def announce(self, doing: str) -> None:
        """Say on the console that long work begins."""
        console.print(f"{self.study.settings.name}: {doing} ...")


class Analysis:
    """A cohort's results. ``analysis[Fit]`` runs that step the first time that it is asked for."""

    def __init__(self, cohort: Cohort) -> None:
        if not is_scored(cohort.trials).any():
            raise YokedError(
                "There is nothing to analyse yet: every trial is practice, unanswered or excluded."
            )
        self.cohort = cohort
        self._results: dict[type[Step], Any] = {}

    def __getitem__(self, step: type[Step[Result]]) -> Result | None:
        if step not in self._results:
            with self.cohort.updating():
                self._results[step] = step(self).run()
                if step.command == "analyze":  # it is up to date now, even if it wrote nothing
                    study = self.cohort.study
                    folder = self.cohort.results if step.needs_trials else study.results
                    drop_out_of_date(study, folder, step.writes)
        return self._results[step]

    def steps(self) -> list[Step]:
        """Return every step, in the order of the list."""
        return [step(self) for step in known_steps()]
