"""``yoked analyze``: every step from a cohort's trials to its report."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from yoked.analysis.behaviour import section as behaviour
from yoked.analysis.behaviour.omissions import omissions
from yoked.analysis.behaviour.statistics import Behaviour
from yoked.analysis.comparison import section as comparison
from yoked.analysis.comparison.compare import Comparison, compare
from yoked.analysis.fitting import section as fits
from yoked.analysis.fitting.by_design import twins_by_design
from yoked.analysis.fitting.maximum_likelihood import Fits
from yoked.analysis.networks import section as networks
from yoked.core.table import is_scored
from yoked.eeg.report import section as eeg
from yoked.lab import section as sessions
from yoked.models.networks.participants import Networks
from yoked.report.page import Section, write_page
from yoked.report.wording import counted
from yoked.steps import designs, overview, plan
from yoked.steps import dissect as dissection_pages
from yoked.steps.behaviour import study_behaviour
from yoked.steps.eeg import EegResult, analyze_eeg
from yoked.steps.methods_text import methods
from yoked.steps.train import train_study
from yoked.study.cache import uncached
from yoked.study.cohort import Cohort
from yoked.study.folder import Study
from yoked.study.observers import fit_study, study_observers
from yoked.support.errors import YokedError
from yoked.support.progress import console
from yoked.support.tsv import write_tsv

_NOT_DONE = "The task or study.toml asks for these analyses, and the methods leave them out."


@dataclass(frozen=True)
class Analysis:
    """A cohort's results, each worked out and written to disk when it is first asked for."""

    cohort: Cohort

    def __post_init__(self) -> None:
        if not is_scored(self.cohort.trials).any():
            raise YokedError(
                "There is nothing to analyse yet: every trial is practice, unanswered or excluded."
            )

    @cached_property
    def behaviour(self) -> Behaviour:
        """Accuracy, response times and their tests."""
        with self.cohort.updating():
            return study_behaviour(self.cohort)

    @cached_property
    def fits(self) -> Fits | None:
        """The fitted observers, if the study has any."""
        if not study_observers(self.cohort.study):
            return None
        self._announce("Fitting observers")
        return fit_study(self.cohort)

    @cached_property
    def networks(self) -> Networks | None:
        """The trained networks, if the study has any."""
        self._announce("Training networks")
        with self.cohort.updating():
            return train_study(self.cohort.study, self.cohort.jobs)

    @cached_property
    def comparison(self) -> Comparison:
        """The participants beside their twins."""
        cohort, models = self.cohort, self._models
        if not models:
            raise YokedError(
                "This study has neither observers nor networks to compare people with."
            )
        self._announce("Replaying each participant's trials")
        with cohort.updating():
            result = compare(cohort.task, cohort.trials, twins_by_design(cohort, models))
            write_tsv(result.table, cohort.results / "comparison.tsv")
            write_tsv(result.participants, cohort.results / "comparison_participants.tsv")
        return result

    @cached_property
    def eeg(self) -> EegResult | None:
        """What the recordings show, if there are any."""
        with self.cohort.updating():
            return analyze_eeg(self.cohort, fits=self.fits)

    def sections(self) -> list[Section]:
        """Run every step, and return the report's sections."""
        with self.cohort.updating():
            return self._sections()

    def _sections(self) -> list[Section]:
        cohort = self.cohort
        side_by_side = comparison.sections(cohort, self.comparison) if self._models else []
        recordings = self.eeg
        self._announce("Drawing figures")
        first, *exclusions = behaviour.sections(cohort, self.behaviour)
        not_done = omissions(cohort, self.behaviour, self.fits)
        paragraphs = methods(
            cohort, behaviour=self.behaviour, fits=self.fits, networks=self.networks, eeg=recordings
        )
        return [
            overview.section(cohort),
            *designs.sections(cohort),
            *plan.plan_sections(cohort),
            *([Section("Not done", [_NOT_DONE, *not_done], not_done)] if not_done else []),
            *side_by_side,
            first,
            *(fits.sections(cohort, self.fits) if self.fits else []),
            *(eeg.sections(cohort, recordings) if recordings else []),
            *(networks.sections(cohort, self.networks, recordings) if self.networks else []),
            *dissection_pages.sections(cohort.study, self.networks, cohort.jobs),
            *sessions.sections(cohort),
            *exclusions,
            plan.methods_section(cohort, paragraphs),
        ]

    @property
    def _models(self) -> list[Fits | Networks]:
        return [each for each in (self.fits, self.networks) if each is not None]

    def _announce(self, step: str) -> None:
        console.print(f"{self.cohort.study.settings.name}: {step} ...")


def analyze(source: Study | Cohort) -> Path:
    """Bring a study's results up to date, and return the path of its report."""
    cohort = source if isinstance(source, Cohort) else Cohort.load(source)
    analysis = Analysis(cohort)
    with cohort.updating():
        return write_page(
            cohort.results / "report.html",
            title=f"{cohort.study.settings.name}: the {cohort.task.name} task",
            provenance=provenance(cohort),
            simulated=cohort.simulated,
            sections=analysis.sections(),
            figures=cohort.results / "figures",
            jobs=uncached(cohort.jobs),
        )


def provenance(cohort: Cohort) -> str:
    """Say what in a cohort's report is measured, and what is simulated."""
    n = cohort.trials["participant"].nunique()
    if not cohort.simulated:
        return (
            f"The data of {counted(n, 'person', 'people')}{' (pilots)' * cohort.pilots}, shown in "
            "black. Everything labelled with a model's name is simulated."
        )
    sources = ", ".join(cohort.trials["source"].unique())
    return (
        f"No person took part. The {counted(n, 'participant')} and any EEG are simulated "
        f"({sources}), so nothing here is evidence about people."
    )
