"""``yoked analyze``: the report, which holds every other step's sections."""

from pathlib import Path
from typing import TYPE_CHECKING

from yoked.report.wording import counted
from yoked.steps.step import Analysis, Step
from yoked.study.cache import uncached
from yoked.study.cohort import Cohort
from yoked.study.folder import Study
from yoked.study.inputs import Input

if TYPE_CHECKING:
    from yoked.report.page import Section


class Report(Step[Path]):
    """The page, and each of its figures as files."""

    name = "report"
    rests_on = (Input.EVERYTHING,)
    writes = ("report.html", "figures/figure-*")

    def run(self) -> Path:
        from yoked.report.page import write_page

        cohort = self.cohort
        return write_page(
            cohort.results / "report.html",
            title=f"{self.study.settings.name}: the {cohort.task.name} task",
            provenance=_provenance(cohort),
            simulated=cohort.simulated,
            sections=self.all_sections(),
            figures=cohort.results / "figures",
            jobs=uncached(cohort.jobs),
        )

    def all_sections(self) -> list["Section"]:
        """Run every other step, and return their sections."""
        steps = [step for step in self.analysis.steps() if not isinstance(step, Report)]
        with self.cohort.updating():
            ran = [step for step in steps if step.result is not None]
            self.announce("Drawing figures")
            ran.sort(key=lambda step: step.is_appendix)
            return [section for step in ran for section in step.sections(step.result)]


def analyze(source: Study | Cohort) -> Path:
    """Bring a study's results up to date, and return the path of its report."""
    path = Analysis(source if isinstance(source, Cohort) else Cohort.load(source))[Report]
    assert path is not None
    return path


def _provenance(cohort: Cohort) -> str:
    """Say what in a cohort's report is measured, and what is simulated."""
    n = cohort.trials["participant"].nunique()
    if not cohort.simulated:
        pilots = " (pilots)" if cohort.pilots else ""
        return (
            f"The data of {counted(n, 'person', 'people')}{pilots}, shown in black. Everything "
            "labelled with a model's name is simulated."
        )
    sources = ", ".join(cohort.trials["source"].unique())
    return (
        f"No person took part. The {counted(n, 'participant')} and any EEG are simulated "
        f"({sources}), so nothing here is evidence about people."
    )
