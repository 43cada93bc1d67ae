"""Every step's held-out scores, gathered on one scale."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from yoked.steps.fit import Fit
from yoked.steps.step import Step
from yoked.study.folder import Study
from yoked.study.inputs import Input

if TYPE_CHECKING:
    from yoked.analysis.scoring.scale import Scale
    from yoked.report.page import Section


class Scores(Step["Scale"]):
    """How well each model predicts responses that it was not fitted to."""

    name = "scores"
    rests_on = (Input.EVERYTHING,)  # any step may offer scores
    writes = ("scores.tsv",)

    def run(self) -> "Scale | None":
        from yoked.analysis.scoring.scale import COLUMNS, Scale

        offered = [(step, step.scores()) for step in self.analysis.steps()]
        tables = [(step, table) for step, table in offered if table is not None and len(table)]
        if not tables:
            return None
        table = pd.concat([each for _, each in tables], ignore_index=True)
        self.write("scores.tsv", table[COLUMNS].sort_values("participant", kind="stable"))
        fits = self.analysis[Fit]
        flexible = [each["model"].unique() for step, each in tables if step.is_benchmark]
        response, kind = next(iter(self.cohort.task.all_responses.items()))
        return Scale(
            table,
            list(fits.observers) if fits else [],
            [name for names in flexible for name in names],
            response,
            kind.chance,
        )

    def sections(self, result: "Scale") -> Iterator["Section"]:
        from yoked.analysis.scoring.section import section

        yield section(result, self.cohort.who)

    def methods(self, result: "Scale") -> dict[str, str]:
        return self.preregistration(self.study)

    def omissions(self) -> Iterator[str]:
        if not self.study.settings.fit.n_folds:
            scored = _scored(self.study)
            yield f"No model was scored on held-out {scored}, since n_folds is 0 under [fit]."

    @classmethod
    def preregistration(cls, study: Study) -> dict[str, str]:
        if not (n_folds := study.settings.fit.n_folds):
            return {}
        return {
            f"Held-out {_scored(study)}": (
                f"Each session's scored trials were dealt at random into {n_folds} folds, the same "
                "for every model. A model's score was the log-likelihood of each fold's "
                f"{_scored(study)} under its fit to the other folds."
            )
        }


def _scored(study: Study) -> str:
    from yoked.analysis.fitting.ranking import responses_in_words

    return responses_in_words(next(iter(study.task.all_responses)))
