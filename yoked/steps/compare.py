"""People beside their twins."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import Field

from yoked.analysis.comparison import section
from yoked.analysis.comparison.compare import compare
from yoked.analysis.fitting.by_design import twins_by_design
from yoked.report.page import Section
from yoked.steps.fit import Fit
from yoked.steps.step import Step
from yoked.steps.train import Train
from yoked.study.folder import Study
from yoked.support.settings import Settings


class CompareSettings(Settings):
    """The ``[compare]`` table of ``study.toml``."""

    n_repeats: int = Field(
        5, ge=1, le=1000, description="How often each fitted observer answers each session."
    )


class Compare(Step[Any]):
    """Each model answers each person's trials."""

    name = command = "compare"
    settings_type = CompareSettings
    rests_on = (*Fit.rests_on, *Train.rests_on)
    writes = ("comparison*.tsv",)

    def run(self) -> Any:
        cohort = self.cohort
        models = [m for m in (self.analysis[Fit], self.analysis[Train]) if m is not None]
        if not models:
            return None
        self.announce("Replaying each participant's trials")
        result = compare(cohort.task, cohort.trials, twins_by_design(cohort, models))
        self.write("comparison.tsv", result.table)
        self.write("comparison_participants.tsv", result.participants)
        return result

    def sections(self, result: Any) -> Iterable[Section]:
        return section.sections(self.cohort, result)

    @classmethod
    def plan(cls, study: Study, planned: Mapping[str, Any]) -> Mapping[str, Any]:
        return {}  # more repeats only make the same comparison more precise
