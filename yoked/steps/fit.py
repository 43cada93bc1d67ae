"""Fitting a study's observers, as its ``[fit]`` table asks."""

from collections.abc import Iterable, Mapping
from typing import Any

from yoked.analysis.fitting.settings import FitSettings
from yoked.report.page import Section
from yoked.steps.step import Step
from yoked.study.folder import Study
from yoked.study.inputs import Input
from yoked.study.observers import fit_study, study_observers


class Fit(Step[Any]):
    """Maximum-likelihood fits of the study's observers."""

    name = command = "fit"
    settings_type = FitSettings
    rests_on = (Input.OWN_OBSERVERS,)
    writes = ("fits.tsv",)

    def run(self) -> Any:
        if not study_observers(self.study):
            return None
        self.announce("Fitting observers")
        return fit_study(self.cohort)

    def methods(self, result: Any) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"Observers": text._observers_fitted(self.study, result)}

    @classmethod
    def preregistration(cls, study: Study) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"Observers": text.describe_observers(study)}

    def sections(self, result: Any) -> Iterable[Section]:
        from yoked.analysis.fitting.section import sections

        return sections(self.cohort, result)
