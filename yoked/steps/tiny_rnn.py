"""The flexible benchmark, as a study's ``[tiny_rnn]`` table asks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from yoked.analysis.tiny_rnn.settings import TinyRnnSettings
from yoked.steps.step import Step
from yoked.study.folder import Study

if TYPE_CHECKING:
    from yoked.analysis.tiny_rnn.fitting import TinyRnnFit
    from yoked.report.page import Section

_HEADING = "Flexible benchmark"


class TinyRnn(Step["TinyRnnFit"]):
    """A small gated network fitted to the choices, which shows what the theories leave out."""

    name = "tiny_rnn"
    settings_type = TinyRnnSettings
    is_benchmark = True

    def run(self) -> "TinyRnnFit | None":
        from yoked.analysis.tiny_rnn.fitting import cross_validate

        if not _is_wanted(self.study) or self._why_not():
            return None
        self.announce("Fitting tiny-rnn")
        cohort, n_folds = self.cohort, self.study.settings.fit.n_folds
        return cross_validate(
            cohort.task, cohort.trials, self.settings, n_folds, cohort.seed("fit"), cohort.jobs
        )

    def scores(self) -> pd.DataFrame | None:
        return self.result.scores if self.result else None

    def sections(self, result: "TinyRnnFit") -> Iterator["Section"]:
        from yoked.analysis.tiny_rnn.section import section

        yield section(result.seen)

    def methods(self, result: "TinyRnnFit") -> dict[str, str]:
        from yoked.analysis.tiny_rnn.methods import describe_inputs, describe_network

        fitting = describe_network(self.settings, self.study.settings.fit.n_folds)
        return {_HEADING: f"{fitting} {describe_inputs(result.seen)}"}

    @property
    def is_asked_for(self) -> bool:
        return bool(self.settings.model_fields_set)

    def omissions(self) -> Iterator[str]:
        if _is_wanted(self.study) and (reason := self._why_not()):
            yield reason

    def _why_not(self) -> str | None:
        from yoked.analysis.tiny_rnn.fitting import why_not

        return why_not(self.cohort.task, self.cohort.trials, self.settings)

    @classmethod
    def preregistration(cls, study: Study) -> dict[str, str]:
        from yoked.analysis.tiny_rnn.fitting import FEWEST_TRIALS
        from yoked.analysis.tiny_rnn.methods import describe_network

        settings, n_folds = study.settings.tiny_rnn, study.settings.fit.n_folds
        if not _is_wanted(study) or (not study.task.has_display and settings.columns is None):
            return {}
        needed = f"It needed at least {FEWEST_TRIALS:,} scored trials over all participants."
        return {_HEADING: f"{describe_network(settings, n_folds)} {needed}"}


def _is_wanted(study: Study) -> bool:
    """Its only result is a held-out score of choices, so it needs folds and choices."""
    settings = study.settings
    return bool(settings.tiny_rnn.n_averaged and settings.fit.n_folds and study.task.choices)
