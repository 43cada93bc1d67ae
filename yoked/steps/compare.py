"""``yoked compare``: the step that sets people beside their twins."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from yoked.analysis.comparison.settings import CompareSettings
from yoked.core.model import TwinSource
from yoked.core.order import NO_ORDER, is_from_counts
from yoked.steps.fit import Fit
from yoked.steps.own_twins import OwnTwins
from yoked.steps.step import Step
from yoked.steps.twins import Twins
from yoked.study.folder import Study

if TYPE_CHECKING:
    from yoked.analysis.comparison.compare import Comparison
    from yoked.analysis.simulation.replaying import TwinRuns
    from yoked.report.page import Section

TWIN_TRIALS = "twin_trials.tsv.gz"


class Compare(Step["Comparison"]):
    """Each fitted observer and trained network answers each person's trials."""

    name = command = "compare"
    settings_type = CompareSettings
    rests_on = (*Fit.rests_on, *OwnTwins.rests_on)
    writes = ("comparison*.tsv", TWIN_TRIALS)

    def run(self) -> "Comparison | None":
        from yoked.analysis.comparison.compare import compare
        from yoked.analysis.simulation.saving import save_twins

        own = self.analysis[OwnTwins] or {}
        results = (self.analysis[Fit], self.analysis[Twins], *own.values())
        models = [result for result in results if result is not None]
        if not models:
            return None
        self.announce("Replaying each participant's trials")
        task, people, twins = self.cohort.task, self.cohort.trials, self._replay(models)
        comparison = compare(task, people, twins)
        save_twins(self.cohort.results / TWIN_TRIALS, task, people, twins)
        self.write("comparison.tsv", comparison.table)
        self.write("comparison_participants.tsv", comparison.participants)
        return comparison

    def sections(self, result: "Comparison") -> Iterator["Section"]:
        from yoked.analysis.comparison.section import section

        fits = self.analysis[Fit]
        observers = [] if fits is None else list(fits.observers)
        yield section(result, observers, who=self.cohort.who)

    def methods(self, result: "Comparison") -> dict[str, str]:
        from yoked.analysis.comparison.section import methods

        return {"Comparison with models": methods(result, self.settings.n_repeats)}

    def omissions(self) -> Iterator[str]:
        if self.result and is_from_counts(self.cohort.trials):
            yield f"The pull of earlier trials was not measured, since {NO_ORDER}."

    @classmethod
    def plan(cls, study: Study, planned: Mapping[str, Any]) -> dict[str, Any]:
        return {}  # more repeats only make the same comparison more precise

    def _replay(self, models: Sequence[TwinSource]) -> "TwinRuns":
        """Have the models answer each session, with the design that it had."""
        from yoked.analysis.simulation.replaying import twin_responses

        runs: TwinRuns = {}
        for part in self.cohort.by_design():
            cohort_rows = part.trials.index.to_numpy()
            runs_of_part = twin_responses(
                part.task,
                models,
                part.trials.reset_index(drop=True),
                seed=self.cohort.seed("replay"),
                n_repeats=self.settings.n_repeats,
                jobs=self.cohort.jobs,
                repeats_exact_twins=False,
            )
            for model, of_model in runs_of_part.items():
                renumbered = [run._replace(rows=cohort_rows[run.rows]) for run in of_model]
                runs.setdefault(model, []).extend(renumbered)
        return {
            model: sorted(runs[model], key=lambda run: (run.instance, run.rows[0]))
            for model in sorted(runs)
        }
