"""The step that measures and tests a cohort's behaviour."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from yoked.steps.step import Step
from yoked.study.folder import Study

if TYPE_CHECKING:
    import pandas as pd

    from yoked.analysis.behaviour import statistics
    from yoked.report.page import Section


class Behaviour(Step["statistics.Behaviour"]):
    """The measures of each response and outcome, with the tests that the task declares."""

    name = "behaviour"
    writes = ("behaviour",)

    def run(self) -> "statistics.Behaviour":
        from yoked.analysis.behaviour.statistics import analyze_behaviour

        cohort = self.cohort
        result = analyze_behaviour(cohort.task, cohort.trials, seed=cohort.seed("behaviour"))
        for name, table in result.tables.items():
            self.write(f"behaviour/{name}.tsv", table.assign(simulated=cohort.simulated))
        return result

    def sections(self, result: "statistics.Behaviour") -> Iterator["Section"]:
        from yoked.analysis.behaviour.section import section

        cohort = self.cohort
        yield section(cohort.task, result, cohort.trials, simulated=cohort.simulated)

    def methods(self, result: "statistics.Behaviour") -> dict[str, str]:
        from yoked.analysis.behaviour.methods import measures_taken, tests_done

        return {"Measures": measures_taken(result), "Tests": tests_done(self.cohort.task, result)}

    def person_values(self, result: "statistics.Behaviour") -> Iterator["pd.DataFrame"]:
        from yoked.analysis.groups.values import behaviour_values

        return behaviour_values(result)

    def omissions(self) -> list[str]:
        from yoked.analysis.behaviour.methods import omissions

        assert self.result is not None
        return omissions(self.cohort.task, self.result, self.cohort.trials)

    @classmethod
    def preregistration(cls, study: Study) -> dict[str, str]:
        from yoked.analysis.behaviour.methods import describe_contrasts
        from yoked.analysis.behaviour.scores import named_contrasts

        planned = describe_contrasts(study.task, named_contrasts(study.task))
        return {"Planned tests": planned or "(To be written.)"}

    @classmethod
    def plan(cls, study: Study, planned: Mapping[str, Any]) -> dict[str, Any]:
        from yoked.analysis.behaviour.scores import PLANNED, named_contrasts
        from yoked.analysis.behaviour.task_measures import main_measure, planned_measure

        task = study.task
        tests = {name: f"{each.column}: {each}" for name, each in named_contrasts(task).items()}
        measure, usual = planned_measure(task), main_measure(task)
        if measure and measure.name != (usual and usual.name):
            tests[PLANNED] += f", in {measure.name}"
        return {
            **{f"tests.{name}": test for name, test in tests.items()},
            "tests.anovas": [list(factors) for factors in task.anovas],
        }
