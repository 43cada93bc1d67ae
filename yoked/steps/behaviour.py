"""A study's behavioural statistics and exclusions, as tables in its results."""

from collections.abc import Iterable, Mapping
from typing import Any

from yoked.analysis.behaviour.statistics import analyze_behaviour
from yoked.report.page import Section
from yoked.steps.fit import Fit
from yoked.steps.step import Step
from yoked.study.cohort import Cohort
from yoked.study.exclusions import list_exclusions
from yoked.study.folder import Study
from yoked.support.tsv import write_tsv


def study_behaviour(cohort: Cohort) -> Any:
    """Write ``behaviour/*.tsv`` and ``exclusions.tsv``, and return the statistics."""
    behaviour = analyze_behaviour(cohort.task, cohort.trials, seed=cohort.seed("behaviour"))
    tables = {f"behaviour/{name}": table for name, table in vars(behaviour).items()}
    for name, table in (tables | {"exclusions": list_exclusions(cohort.trials)}).items():
        write_tsv(table.assign(simulated=cohort.simulated), cohort.results / f"{name}.tsv")
    return behaviour


class Behaviour(Step[Any]):
    """Accuracy, response times and their tests."""

    name = "behaviour"
    writes = ("behaviour",)

    def run(self) -> Any:
        return study_behaviour(self.cohort)

    def methods(self, result: Any) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"Tests": text._tests_done(self.cohort.task, result)}

    @classmethod
    def preregistration(cls, study: Study) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"Planned tests": text.describe_tests(study.task) or "(To be written.)"}

    def sections(self, result: Any) -> Iterable[Section]:
        from yoked.analysis.behaviour.section import sections

        return sections(self.cohort, result)[:1]

    def omissions(self) -> Iterable[str]:
        from yoked.analysis.behaviour.omissions import omissions

        return omissions(self.cohort, self.result, self.analysis[Fit])
