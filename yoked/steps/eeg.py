"""A cohort's EEG: one cached job a recording, then the tables and tests across people."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from yoked.core.model import TwinSource
from yoked.core.task import Contrast
from yoked.eeg.alignment.timing import eeg_contrast
from yoked.eeg.group.maps import MapContrast, map_contrasts
from yoked.eeg.group.pooling import (
    SessionResult,
    contrast_tests,
    pool_courses,
    pool_sessions,
    within_person_tests,
)
from yoked.eeg.result import RecordingResult
from yoked.eeg.settings import EegSettings
from yoked.report.page import Section
from yoked.report.wording import counted
from yoked.steps.fit import Fit
from yoked.steps.step import Step
from yoked.study.cohort import Cohort
from yoked.study.eeg.recordings import session_recordings
from yoked.study.eeg.session import UNREADABLE, RecordedSession, analyze_session
from yoked.study.folder import Study, participant_folder_name
from yoked.study.free_text import without_foreign_text
from yoked.study.inputs import Input
from yoked.support.errors import YokedError, require_extra
from yoked.support.files import remove, replacing_folder
from yoked.support.names import unknown_name
from yoked.support.progress import console
from yoked.support.tsv import write_tsv

_TABLES = (
    "trials",
    "conditions",
    "participants",
    "tests",
    "within",
    "clusters",
    "slopes",
    "regression",
    "ssvep",
    "quality",
)


@dataclass(frozen=True)
class EegResult:
    """Everything measured in a cohort's recordings. A table is empty where nothing applies."""

    sessions: list[SessionResult]
    """Every recording, those that failed included."""
    contrast: Contrast | None
    factor: str | None
    """The column that figures go by: the contrast's, if the trials have it."""
    trials: pd.DataFrame
    """The recorded sessions' trial table, joined to single-trial measures."""
    conditions: pd.DataFrame
    """By participant, session, factor and condition."""
    participants: pd.DataFrame
    """The same with sessions pooled."""
    tests: pd.DataFrame
    """The planned contrast across participants."""
    within: pd.DataFrame
    """The planned contrast within each participant."""
    maps: list[MapContrast]
    slopes: pd.DataFrame
    regression: pd.DataFrame
    ssvep: pd.DataFrame
    quality: pd.DataFrame
    """A row for every session of the cohort, with or without a recording."""

    @property
    def measured(self) -> list[SessionResult]:
        """The recordings that could be analysed."""
        return [each for each in self.sessions if each.result.problem is None]

    @property
    def is_complete(self) -> bool:
        """Whether every session has a recording that was analysed."""
        return len(self.measured) == len(self.quality)

    @property
    def coverage(self) -> str:
        """How many recordings were analysed, in words."""
        n_recorded = counted(len(self.sessions), "EEG recording")
        said = f"{len(self.measured)} of {n_recorded} could be analysed."
        if n_without := len(self.quality) - len(self.sessions):
            said += f" No recording exists for {counted(n_without, 'session')}."
        return said

    @property
    def levels(self) -> list[str]:
        """The conditions of `factor`, those of the planned contrast first."""
        present = self.participants.loc[self.participants["factor"] == self.factor, "condition"]
        first = [self.contrast.level, self.contrast.versus] if self.contrast else []
        return [name for name in dict.fromkeys([*first, *present]) if name in set(present)]

    def curves(self, name: str) -> pd.DataFrame:
        """Return a row for each (condition, participant), and a column a second or hertz.

        `name` is a band, with ``_induced``, ``_response`` or ``_spectrum`` if wanted, or ``vn``,
        ``cpp``, ``cpp_response`` or ``ssvep_spectrum``. Power is not in dB.
        """
        return pool_courses(self.measured, name, str(self.factor))

    @property
    def clusters(self) -> pd.DataFrame:
        """A row for each cluster of each map."""
        rows = [
            {"band": each.band, "map": each.kind, "permuted": each.units, "n_units": each.n_units}
            | {"summed_t": mass, "p": p, "smallest_p": each.clusters.smallest_p}
            | {"extent": _extent(each, each.clusters.labels == number)}
            for each in self.maps
            if each.clusters is not None
            for number, (mass, p) in enumerate(
                zip(each.clusters.masses, each.clusters.p, strict=True)
            )
        ]
        return pd.DataFrame(rows)


def has_recordings(cohort: Cohort) -> bool:
    """Say whether any of a cohort's sessions has EEG."""
    return any(map(session_recordings, cohort.session_folders))


def analyze_eeg(cohort: Cohort, *, fits: TwinSource | None = None) -> EegResult | None:
    """Analyse a cohort's recordings, and write the tables to its ``results/eeg``.

    A recording that fails does not stop the rest: its problem is in the table `quality`.

    Parameters
    ----------
    cohort
        The study's people, or its simulated participants.
    fits
        With these, single-trial power is regressed on the observers' latent quantities.

    Returns
    -------
    EegResult or None
        None where there are no recordings.
    """
    folder = cohort.results / "eeg"
    with cohort.updating():
        recorded = [each for each in cohort.session_folders if session_recordings(each)]
        if not recorded:
            remove(folder)
            return None
        require_extra("eeg", "mne")
        _check_overrides(cohort)
        items = [RecordedSession.find(cohort.study, each, cohort.trials) for each in recorded]
        records = cohort.jobs(analyze_session, items, label="Analysing EEG")
        sessions = [
            SessionResult(each.participant, each.session, RecordingResult.from_record(record))
            for each, record in zip(recorded, records, strict=True)
        ]
        result = _across_people(cohort, sessions, fits)
        _write(result, folder)
    if not result.is_complete:
        _announce_shortfall(result, items)
    return result


def _announce_shortfall(result: EegResult, items: list[RecordedSession]) -> None:
    lines = [f"{result.coverage} The reasons are in eeg/quality.tsv, among the results."]
    for each, item in zip(result.sessions, items, strict=True):
        if UNREADABLE in (each.result.problem or ""):
            retried = RecordingResult(item.name)
            with retried.listening(str(item.parts[0])):
                item.read()
            lines.append(f"{item.name}: {retried.problem}")
    console.print("\n".join(lines), markup=False, highlight=False, soft_wrap=True)


def _check_overrides(cohort: Cohort) -> None:
    """Refuse an override for nobody, since a mistyped ID would leave a known fault uncorrected."""
    folders = [
        f for simulated in (False, True) for f in cohort.study.session_folders(simulated=simulated)
    ]
    known = dict.fromkeys(
        key for f in folders for key in (f.participant, f"{f.participant}/{f.session}")
    )
    for key in cohort.study.settings.eeg.overrides or {}:
        if key not in known:
            raise YokedError(
                f"In [eeg.overrides]: {unknown_name('participant or session', key, known)}"
            )


def _across_people(
    cohort: Cohort, sessions: list[SessionResult], fits: TwinSource | None
) -> EegResult:
    settings, seed = cohort.study.settings.eeg, cohort.seed("eeg")
    contrast = eeg_contrast(cohort.task)
    measured = [each for each in sessions if each.result.problem is None]
    trials, conditions = _joined_trials(cohort, sessions), _stacked(measured, "conditions")
    participants = tests = within = slopes = regression = pd.DataFrame()
    factor, maps = None, []
    if measured:
        participants = pool_sessions(conditions)
        firsts = [each.result.conditions["factor"].iloc[0] for each in measured]
        factor = contrast.column if contrast and contrast.column in firsts else firsts[0]
        tested = contrast if contrast and contrast.column == factor else None
        maps = list(map_contrasts(measured, factor, tested, settings, seed))
        if tested:
            tests = contrast_tests(participants, tested)
            within = within_person_tests(
                trials, tested, n_permutations=settings.n_permutations, seed=seed
            )
        if fits is not None:
            from yoked.eeg.group.regression import latent_slopes, slope_tests

            slopes = latent_slopes(cohort.task, trials, fits)
            regression = slope_tests(slopes)
    summaries = {each[:2]: each.result.summary() for each in sessions}
    quality = pd.DataFrame(
        {"participant": f.participant, "session": f.session}
        | summaries.get((f.participant, f.session), {"problem": "No recording."})
        for f in cohort.session_folders
    ).drop(columns="recording")
    ssvep = _stacked(measured, "ssvep")
    return EegResult(
        sessions,
        contrast,
        factor,
        trials,
        conditions,
        participants,
        tests,
        within,
        maps,
        slopes,
        regression,
        ssvep,
        quality,
    )


def _stacked(sessions: list[SessionResult], table: str) -> pd.DataFrame:
    parts = {each[:2]: part for each in sessions if len(part := getattr(each.result, table))}
    if not parts:
        return pd.DataFrame()
    return pd.concat(parts, names=["participant", "session", None]).droplevel(2).reset_index()


def _joined_trials(cohort: Cohort, sessions: list[SessionResult]) -> pd.DataFrame:
    """Return every trial of the recorded sessions. One that has no measures has a reason."""
    key, measures = ["participant", "session", "trial"], _stacked(sessions, "trials")
    is_recorded = pd.MultiIndex.from_frame(cohort.trials[key[:2]]).isin(
        [each[:2] for each in sessions]
    )
    trials = without_foreign_text(cohort.task, cohort.trials[is_recorded])
    if len(measures):
        trials = trials.merge(
            measures, how="left", on=key, suffixes=("_imported", ""), validate="1:1"
        )
    failed = [each[:2] for each in sessions if each.result.problem]
    has_failed = pd.MultiIndex.from_frame(trials[key[:2]]).isin(failed)
    reasons = trials.get("rejected", pd.Series(np.nan, trials.index)).astype("str")
    trials = trials.assign(rejected=reasons.mask(has_failed, "recording not analysed"))
    trials.attrs["choices"] = cohort.task.choices
    return trials


def _extent(each: MapContrast, points: np.ndarray) -> str:
    if each.kind == "scalp":
        return " ".join(each.axes["channels"][points])
    hz = each.axes["frequencies_hz"][points.any(axis=1)]
    times = each.axes["times_s"][points.any(axis=0)]
    return f"{hz[0]:g} to {hz[-1]:g} Hz, {times[0]:.2f} to {times[-1]:.2f} s"


def _write(result: EegResult, folder: Path) -> None:
    with replacing_folder(folder) as new:
        for name in _TABLES:
            if len(table := getattr(result, name)):
                write_tsv(table, new / f"{name}.tsv")
        for participant, session, each in result.measured:
            stem = f"{participant_folder_name(participant)}_ses-{session}"
            each.write_arrays(new / "recordings", stem)
        if (pages := folder / "quality").is_dir():  # stale ones have been set aside by now
            shutil.copytree(pages, new / pages.name)


class Eeg(Step[Any]):
    """What the cohort's recordings show."""

    name = command = "eeg"
    settings_type = EegSettings
    rests_on = (*Fit.rests_on, Input.RECORDINGS)
    writes = ("eeg",)
    packages = ("mne",)

    def run(self) -> Any:
        return analyze_eeg(self.cohort, fits=self.analysis[Fit])

    def methods(self, result: Any) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"EEG": text._eeg_analysed(self.cohort, result)}

    @classmethod
    def preregistration(cls, study: Study) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"EEG, if it is recorded": text.describe_eeg(study)}

    def sections(self, result: Any) -> Iterable[Section]:
        from yoked.eeg.report.section import sections

        return sections(self.cohort, result)
