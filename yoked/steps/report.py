"""``yoked analyze``: the report, which holds every other step's sections."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from yoked.core.jobs import JobMap
from yoked.core.table import is_scored
from yoked.report.wording import counted
from yoked.steps.step import Analysis, Step
from yoked.study.cache import uncached
from yoked.study.cohort import Cohort
from yoked.study.folder import Study
from yoked.study.freshness import leave_receipt, valid_receipt
from yoked.study.inputs import Input
from yoked.study.storage.strays import require_no_strays
from yoked.support.errors import noting_warnings, warn_user
from yoked.support.progress import console

if TYPE_CHECKING:
    from yoked.report.page import Section


class Reported(NamedTuple):
    """Where the report lies, and what it says was not done, or not as planned."""

    path: Path
    notices: list[str]


class Report(Step[Reported]):
    """The page, and each of its figures as files."""

    name = "report"
    rests_on = (Input.EVERYTHING,)
    writes = ("report.html", "figures/figure-*")

    def run(self) -> Reported:
        from yoked.report.page import Finding, Priority, write_page

        cohort, sections = self.cohort, self.all_sections()
        subject = f"the {cohort.task.name} task" if cohort.task.has_display else "an imported table"
        path = write_page(
            cohort.results / "report.html",
            title=f"{self.study.settings.name}: {subject}",
            provenance=_provenance(cohort),
            simulated=cohort.simulated,
            sections=sections,
            figures=cohort.results / "figures",
            jobs=uncached(cohort.jobs),
        )
        findings = [each for s in sections for each in s.findings if isinstance(each, Finding)]
        return Reported(path, [str(each) for each in findings if each.priority is Priority.NOTICE])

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
    if isinstance(source, Cohort):  # no record knows whether its trials are still the study's
        return _report(source).path
    return current_report(source) or update_report(source)


def current_report(study: Study, *, simulated: bool = False, pilots: bool = False) -> Path | None:
    """Return the report if all is as `update_report` left it, and repeat what that warned of."""
    if (receipt := valid_receipt(study, _command(simulated, pilots))) is None:
        return None
    require_no_strays(study)  # no input's hash covers data that lies in the wrong place
    for notice in receipt["notices"]:
        console.print(notice)
    for message in receipt["warnings"]:
        warn_user(message)
    return study.results / receipt["report"]


def update_report(
    study: Study, *, simulated: bool = False, pilots: bool = False, jobs: JobMap | int = 1
) -> Path:
    """Run every step on a cohort, chosen as `Cohort.load` does, and return its report's path."""
    with noting_warnings() as messages:
        cohort = Cohort.load(study, simulated=simulated, pilots=pilots, jobs=jobs)
        with cohort.updating():
            path, notices = _report(cohort)
            name = path.relative_to(study.results).as_posix()
            receipt = {"report": name, "notices": notices, "warnings": messages}
            leave_receipt(study, _command(simulated, pilots), receipt)
    return path


def _report(cohort: Cohort) -> Reported:
    reported = Analysis(cohort)[Report]
    assert reported is not None
    return reported


def _command(simulated: bool, pilots: bool) -> str:
    flags = {"--simulated": simulated, "--pilots": pilots}
    return " ".join(["analyze", *(flag for flag, is_set in flags.items() if is_set)])


def _provenance(cohort: Cohort) -> str:
    """Say what in a cohort's report is measured, and what is simulated."""
    names = cohort.trials["participant"]
    n = names[is_scored(cohort.trials)].nunique()
    left_out = ""
    if n_more := names.nunique() - n:
        left_out = f" {n_more} more {'is' if n_more == 1 else 'are'} excluded, or gave no answer."
    if not cohort.simulated:
        pilots = " (pilots)" if cohort.pilots else ""
        return (
            f"The data of {counted(n, 'person', 'people')}{pilots}, shown in black.{left_out} "
            "Everything labelled with a model's name is simulated."
        )
    sources = ", ".join(cohort.trials["source"].unique())
    return (
        f"No person took part. The {counted(n, 'participant')} and any EEG are simulated "
        f"({sources}), so nothing here is evidence about people.{left_out}"
    )
