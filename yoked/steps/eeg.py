"""``yoked eeg``: a cohort's recordings, each analysed as one cached job, and then pooled."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yoked.core.model import TwinSource
from yoked.core.observer import Observer
from yoked.eeg.alignment.timing import eeg_contrast, locked_event
from yoked.eeg.report.methods import describe_analysis, describe_settings
from yoked.eeg.result import RecordingResult
from yoked.eeg.session import UNREADABLE, RecordedSession, analyze_session, plans_correct_trials
from yoked.eeg.settings import EegSettings
from yoked.steps.fit import Fit
from yoked.steps.step import Step
from yoked.study.cohort import Cohort
from yoked.study.eeg.recordings import session_recordings
from yoked.study.eeg.session import recorded_session
from yoked.study.folder import Study, participant_folder_name
from yoked.study.free_text import without_foreign_text
from yoked.study.inputs import Input
from yoked.study.store import load_trials
from yoked.support.errors import YokedError, require_extra, warn_user
from yoked.support.files import remove, replacing_folder, write_text
from yoked.support.names import unknown_name
from yoked.support.progress import console
from yoked.support.tsv import write_tsv

if TYPE_CHECKING:
    import pandas as pd

    from yoked.eeg.group.result import EegResult
    from yoked.report.page import Section

_FOLDER = "eeg"
_QUALITY_PAGES = f"{_FOLDER}/quality"


class Eeg(Step["EegResult"]):
    """What the cohort's recordings show, and how good they were."""

    name = command = "eeg"
    settings_type = EegSettings
    rests_on = (*Fit.rests_on, Input.RECORDINGS)
    writes = (_FOLDER,)
    packages = ("mne",)

    def run(self) -> "EegResult | None":
        if result := analyze_eeg(self.cohort, fits=self.analysis[Fit]):
            _write_quality_pages(self.cohort, result)
        return result

    def sections(self, result: "EegResult") -> Iterable["Section"]:
        from yoked.eeg.report.section import sections

        cohort = self.cohort
        return sections(
            cohort.task,
            result,
            self.settings,
            who=cohort.who,
            simulated=cohort.simulated,
            pages=(cohort.results / _QUALITY_PAGES).relative_to(self.study.root).as_posix(),
        )

    def methods(self, result: "EegResult") -> Mapping[str, str]:
        return {"EEG": describe_analysis(self.settings, result)}

    def omissions(self) -> Iterator[str]:
        result = self.result
        for each in result.unmeasured if result and result.measured else ():
            yield (
                f"The EEG measure '{each.name}' was not measured in any recording. The notes in "
                "eeg/quality.tsv say why."
            )

    def person_values(self, result: "EegResult") -> Iterator["pd.DataFrame"]:
        from yoked.analysis.groups.values import eeg_values

        yield from eeg_values(result.participants, result.contrast)
        if result.spectra:
            yield from result.spectra.person_values(result.contrast)

    @classmethod
    def preregistration(cls, study: Study) -> Mapping[str, str]:
        task, settings = study.task, study.settings.eeg.for_task(study.task)
        # What a table holds, such as a column of errors, shows only in its own trials.
        trials = None if task.has_display else load_trials(study)
        text = describe_settings(
            settings,
            list(settings.measured.values()),
            eeg_contrast(task),
            event=locked_event(task),
            is_of_correct_trials=plans_correct_trials(task, settings, trials),
            tests_sides=True,
            has_clusters=bool(settings.bands),
        )
        return {"EEG, if it is recorded": text}

    @classmethod
    def plan(cls, study: Study, planned: Mapping[str, Any]) -> Mapping[str, Any]:
        settings = study.settings.eeg.for_task(study.task)
        contrast = study.task.eeg_contrast or study.task.contrast  # as declared: 1.0 is not 1
        # Overrides are only counted, so that a withdrawal leaves no trace in a plan.
        table = settings.model_dump(mode="json") | {"overrides": len(settings.overrides or ())}
        return {"eeg": table, "tests.eeg": f"{contrast.column}: {contrast}" if contrast else None}


def update_eeg(cohort: Cohort) -> "EegResult":
    """Write the EEG tables and quality pages, and no other step's results."""
    if not any(map(session_recordings, cohort.session_folders)):
        raise YokedError(
            f"The study's {cohort.who} have no recordings. Add some with 'yoked import FILE "
            "--participant ID' or 'yoked simulate --eeg'."
        )
    with cohort.updating():
        result = analyze_eeg(cohort, fits=fits_for_regression(cohort))
        assert result is not None
        _write_quality_pages(cohort, result)
    return result


def analyze_eeg(cohort: Cohort, *, fits: TwinSource | None = None) -> "EegResult | None":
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
    study = cohort.study
    with cohort.updating():
        recorded = [each for each in cohort.session_folders if session_recordings(each)]
        if not recorded:
            remove(cohort.results / _FOLDER)
            return None
        require_extra("eeg", "mne")
        from yoked.eeg.group.pooling import SessionResult
        from yoked.eeg.group.result import analyze_group

        _check_overrides(study)
        settings = study.settings.eeg.for_task(cohort.task)
        items = [recorded_session(study, each, cohort.trials) for each in recorded]
        records = cohort.jobs(analyze_session, items, label="Analysing EEG")
        sessions = [
            SessionResult(each.participant, each.session, RecordingResult.from_record(record))
            for each, record in zip(recorded, records, strict=True)
        ]
        result = analyze_group(
            cohort.task,
            without_foreign_text(cohort.task, cohort.trials),
            sessions,
            all_sessions=[(each.participant, each.session) for each in cohort.session_folders],
            settings=settings,
            seed=cohort.seed("eeg"),
            fits=fits,
        )
        _write_tables(cohort.results, result)
    if not result.is_complete:
        _announce_shortfall(result, items)
    return result


def fits_for_regression(cohort: Cohort) -> TwinSource | None:
    """Fit those of the study's observers that have latent quantities, and write no table.

    Trials that were imported for their EEG alone may not suit an observer, which only warns.
    """
    from yoked.steps.fit import fit_cohort
    from yoked.study.observers import study_observers

    observers = [
        each for each in study_observers(cohort.study) if type(each).latents is not Observer.latents
    ]
    try:
        return fit_cohort(cohort, observers) if observers else None
    except YokedError as error:
        message = f"Power is not regressed on the observers, which cannot be fitted. {error}"
        warn_user(message)
        return None


def _check_overrides(study: Study) -> None:
    """Refuse an override for nobody, since a mistyped ID would leave a known fault uncorrected."""
    folders = [*study.session_folders(simulated=False), *study.session_folders(simulated=True)]
    known = dict.fromkeys(
        key for f in folders for key in (f.participant, f"{f.participant}/{f.session}")
    )
    for key in study.settings.eeg.overrides or {}:
        if key not in known:
            raise YokedError(
                f"In [eeg.overrides]: {unknown_name('participant or session', key, known)}"
            )


def _write_tables(results: Path, result: "EegResult") -> None:
    with replacing_folder(results / _FOLDER) as new:
        for name, table in result.tables.items():
            write_tsv(table, new / f"{name}.tsv")
        for participant, session, each in result.measured:
            stem = f"{participant_folder_name(participant)}_ses-{session}"
            each.write_arrays(new / "recordings", stem)
        if (pages := results / _QUALITY_PAGES).is_dir():  # stale ones have been set aside by now
            shutil.copytree(pages, new / pages.name)


def _write_quality_pages(cohort: Cohort, result: "EegResult") -> None:
    from yoked.eeg.report.quality import participant_pages

    pages = participant_pages(result, simulated=cohort.simulated, jobs=cohort.jobs)
    shutil.rmtree(folder := cohort.results / _QUALITY_PAGES, ignore_errors=True)
    for participant, html in pages.items():
        write_text(folder / f"{participant_folder_name(participant)}.html", html)


def _announce_shortfall(result: "EegResult", items: list[RecordedSession]) -> None:
    """Print what was left out. Why a file is unreadable may quote it, so that is never stored."""
    lines = [f"{result.coverage} The reasons are in eeg/quality.tsv, among the results."]
    for each, item in zip(result.sessions, items, strict=True):
        if UNREADABLE in (each.result.problem or ""):
            retried = RecordingResult(item.name)
            with retried.capturing(str(item.parts[0])):
                item.read()
            lines.append(f"{item.name}: {retried.problem}")
    console.print("\n".join(lines), markup=False, highlight=False, soft_wrap=True)
