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
    """How well each model predicts choices that it was not fitted to."""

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
        return Scale(
            table,
            list(fits.observers) if fits else [],
            [name for names in flexible for name in names],
            len(self.cohort.task.choices),
        )

    def sections(self, result: "Scale") -> Iterator["Section"]:
        from yoked.analysis.scoring.section import section

        yield section(result, self.cohort.who)

    def methods(self, result: "Scale") -> dict[str, str]:
        return self.preregistration(self.study)

    def omissions(self) -> Iterator[str]:
        if not self.study.settings.fit.n_folds:
            yield "No model was scored on held-out choices, since n_folds is 0 under [fit]."

    @classmethod
    def preregistration(cls, study: Study) -> dict[str, str]:
        if not (n_folds := study.settings.fit.n_folds):
            return {}
        return {
            "Held-out choices": (
                f"Each session's scored trials were dealt at random into {n_folds} folds, the same "
                "for every model. A model's score is the log-likelihood of each fold's choices "
                "under its fit to the other folds."
            )
        }
