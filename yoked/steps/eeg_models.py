"""Each person's models against that person's EEG, as a study's ``[eeg_models]`` table asks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from yoked.core.model import TwinSource
from yoked.eeg.models.settings import EegModelSettings
from yoked.steps.fit import Fit
from yoked.steps.own_twins import OwnTwins
from yoked.steps.step import Step
from yoked.steps.train import training_seed, why_no_networks
from yoked.steps.twins import Twins
from yoked.study.eeg.recordings import session_recordings
from yoked.study.eeg.session import recorded_sessions
from yoked.study.folder import Study
from yoked.study.inputs import Input
from yoked.study.observers import study_observers
from yoked.study.own_networks import networks_to_train
from yoked.support.errors import YokedError, require_extra
from yoked.support.files import replacing_folder
from yoked.support.tsv import write_tsv

if TYPE_CHECKING:
    from yoked.eeg.models.result import ModelResult
    from yoked.report.page import Section

_HEADING = "Models against the EEG"
_NOT_DONE = "No model was tested against the EEG."


class EegModels(Step["ModelResult"]):
    """How much of the single-trial EEG each observer and network explains."""

    name = "eeg_models"
    settings_type = EegModelSettings
    rests_on = (*OwnTwins.rests_on, Input.RECORDINGS, "[eeg]")
    writes = ("eeg-models",)

    def run(self) -> "ModelResult | None":
        if not self.settings.compare:
            return None
        from yoked.eeg.models.result import ModelResult

        if not any(map(session_recordings, self.cohort.session_folders)):
            return ModelResult([f"{_NOT_DONE} There are no EEG recordings."])
        own = self.analysis[OwnTwins] or {}
        found = [self.analysis[Fit], self.analysis[Twins], *own.values()]
        if not (sources := [each for each in found if each is not None]):
            return ModelResult([f"{_NOT_DONE} The study has neither observers nor networks."])
        return self._compare([*sources])

    def _compare(self, sources: list[TwinSource]) -> "ModelResult":
        require_extra("eeg", "mne")
        from yoked.eeg.models.recording import Entrants, ModelPlan, score_session
        from yoked.eeg.models.result import FOLDER, ModelResult, pool_models
        from yoked.eeg.single_trials import require_window

        cohort, eeg = self.cohort, self.study.settings.eeg
        window_s = self.settings.window_in(eeg.epoch_s)
        try:
            require_window(window_s, eeg.epoch_s, "eeg_models.window_s")
            require_window(eeg.erp_baseline_s, eeg.epoch_s, "erp_baseline_s")
            plan, trials = ModelPlan.of(
                cohort.task, cohort.trials, self.settings, window_s, eeg.erp_baseline_s
            )
        except YokedError as error:
            return ModelResult([f"{_NOT_DONE} {error}"])
        sessions = recorded_sessions(cohort, trials)
        entrants = Entrants(sources, training_seed(self.study))
        items = [
            (each, plan, entrants.of(each.task, each.trials) if len(each.trials) else [])
            for each in sessions.values()
        ]
        records = cohort.jobs(score_session, items, label="Testing models against EEG")
        result = pool_models(
            dict(zip(sessions, records, strict=True)),
            plan,
            n_permutations=eeg.n_permutations,
            seed=cohort.seed(self.name),
        )
        with replacing_folder(cohort.results / FOLDER) as new:
            for name, table in result.tables.items():
                write_tsv(table, new / f"{name}.tsv")
        return result

    def sections(self, result: "ModelResult") -> Iterator["Section"]:
        from yoked.eeg.models.section import section

        if result.verdict:
            yield section(result, result.verdict, self.cohort.who)

    def methods(self, result: "ModelResult") -> dict[str, str]:
        from yoked.eeg.models.methods import describe_comparison
        from yoked.eeg.models.recording import NETWORK, OBSERVER

        if not (result.verdict and result.plan):
            return {}
        text = describe_comparison(
            self.settings,
            self.study.settings.eeg,
            columns=result.plan.columns,
            similarity_by=result.plan.similarity_by if result.similarity else (),
            has_observers=bool(result.of_kind(OBSERVER)),
            has_networks=bool(result.of_kind(NETWORK)),
            is_tested=bool(result.verdict.ranking["p_holm"].notna().any()),
        )
        return {_HEADING: text}

    def omissions(self) -> Iterator[str]:
        yield from self.result.omissions if self.result else ()

    @classmethod
    def preregistration(cls, study: Study) -> dict[str, str]:
        if not (settings := study.settings.eeg_models).compare:
            return {}
        from yoked.eeg.models.methods import describe_comparison
        from yoked.eeg.models.nuisance import nuisance_columns
        from yoked.eeg.models.recording import similarity_columns

        text = describe_comparison(
            settings,
            study.settings.eeg,
            columns=nuisance_columns(study.task, settings.covariates),
            similarity_by=similarity_columns(study.task, settings),
            has_observers=bool(study_observers(study)),
            has_networks=not why_no_networks(study) or bool(networks_to_train(study)),
        )
        return {_HEADING: text}
