"""Decoding over time, as a study's ``[decoding]`` table asks."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from yoked.core.table import is_included
from yoked.eeg.decoding.methods import describe_decoding
from yoked.eeg.decoding.settings import DecodingSettings
from yoked.steps.step import Step
from yoked.study.cohort import Cohort
from yoked.study.eeg.session import recorded_sessions
from yoked.study.folder import Study
from yoked.study.inputs import Input
from yoked.support.errors import YokedError, require_extra
from yoked.support.files import replacing_folder
from yoked.support.tsv import write_tsv

if TYPE_CHECKING:
    import pandas as pd

    from yoked.eeg.decoding.result import DecodingResult
    from yoked.report.page import Section

_HEADING = "Decoding"


class Decoding(Step["DecodingResult"]):
    """What the EEG tells about some columns of the trial table, at each time."""

    name = "decoding"
    settings_type = DecodingSettings
    rests_on = (Input.RECORDINGS, "[eeg]")
    writes = ("decoding",)

    def run(self) -> "DecodingResult | None":
        return decode_cohort(self.cohort) if self.settings.columns else None

    def sections(self, result: "DecodingResult") -> Iterator["Section"]:
        from yoked.eeg.decoding.section import section

        if result.columns:
            yield section(result, self.cohort.who)

    def methods(self, result: "DecodingResult") -> dict[str, str]:
        if not result.columns:
            return {}
        classes = dict(each.target for each in result.columns)
        is_tested = any(each.course.clusters for each in result.columns)
        eeg = self.study.settings.eeg
        return {_HEADING: describe_decoding(classes, self.settings, eeg, is_tested=is_tested)}

    def omissions(self) -> Iterator[str]:
        yield from self.result.omissions if self.result else ()

    @classmethod
    def preregistration(cls, study: Study) -> dict[str, str]:
        settings, eeg = study.settings.decoding, study.settings.eeg
        if not (classes := {name: settings.classes.get(name) for name in settings.columns}):
            return {}
        return {_HEADING: describe_decoding(classes, settings, eeg)}


def decode_cohort(cohort: Cohort) -> "DecodingResult":
    """Decode the columns that the study lists, and write the tables to ``results/decoding``.

    A column or a session that cannot be decoded is named in the result's `omissions`.
    """
    from yoked.eeg.decoding.recording import DecodingPlan, decode_session
    from yoked.eeg.decoding.result import FOLDER, DecodingResult, not_decoded, pool_decoding
    from yoked.eeg.decoding.targets import target_of

    settings, eeg = cohort.study.settings.decoding, cohort.study.settings.eeg
    trials = _with_correct(cohort.trials) if "correct" in settings.columns else cohort.trials
    with cohort.updating():
        if not (sessions := recorded_sessions(cohort, trials)):
            return DecodingResult(omissions=["Nothing was decoded. There are no EEG recordings."])
        require_extra("eeg", "mne")
        is_recorded = trials.set_index(["participant", "session"]).index.isin(list(sessions))
        included = trials[is_recorded & is_included(trials)]
        targets, refused = [], []
        for column in settings.columns:
            try:
                targets.append(target_of(included, column, settings.classes.get(column, ())))
            except YokedError as error:
                refused.append(not_decoded(column, error))
        try:
            plan = DecodingPlan.of(targets, settings, eeg)
        except YokedError as error:
            return DecodingResult(omissions=[f"Nothing was decoded. {error}"])
        if not targets:
            return DecodingResult(omissions=refused)
        items = [(session, plan) for session in sessions.values()]
        records = cohort.jobs(decode_session, items, label="Decoding EEG")
        result = pool_decoding(
            dict(zip(sessions, records, strict=True)),
            plan,
            n_permutations=eeg.n_permutations,
            seed=cohort.seed("decoding"),
        )
        with replacing_folder(cohort.results / FOLDER) as new:
            for name, table in result.tables.items():
                write_tsv(table, new / f"{name}.tsv")
    return replace(result, omissions=[*refused, *result.omissions])


def _with_correct(trials: "pd.DataFrame") -> "pd.DataFrame":
    """Add whether each choice was right, which a trial table only implies."""
    if "correct" in trials or not {"choice", "answer"} <= set(trials):
        return trials
    is_known = trials["choice"].notna() & trials["answer"].notna()
    words = (trials["choice"] == trials["answer"]).map({True: "right", False: "wrong"})
    return trials.assign(correct=words.where(is_known))
