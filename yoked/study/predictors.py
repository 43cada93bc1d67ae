"""The columns that a study's formulas read from outside its trials: people's, and the EEG's."""

from dataclasses import replace

import pandas as pd

from yoked.eeg.result import RecordingResult
from yoked.eeg.session import analyze_session
from yoked.study.cohort import Cohort
from yoked.study.eeg.recordings import session_recordings
from yoked.study.eeg.session import recorded_sessions
from yoked.study.enrolment.covariates import covariates_input
from yoked.study.folder import SETTINGS_FILE, Study
from yoked.study.inputs import files_hash
from yoked.study.observers import formula_predictors
from yoked.support.errors import YokedError, require_extra
from yoked.support.names import column_key, unknown_name

TRIAL = ["participant", "session", "trial"]
_EEG_ENDINGS = ("_db", "_uv", "_uv_per_s")


def with_predictors(cohort: Cohort) -> Cohort:
    """Return the cohort as its observers are fitted to it.

    Its trials have each column that a formula names. Those that lack a value are excluded,
    whichever observers are fitted, so that any two can be ranked.
    """
    if not (names := formula_predictors(cohort.study)):
        return cohort
    from yoked.analysis.fitting.predictors import without_missing

    trials, of_people = cohort.trials, cohort.participants.columns
    # A column that changes within a person is the trials' own, whatever the file says of its name.
    personal = [
        name
        for name in names
        if column_key(name) in of_people
        and (name not in trials or trials.groupby("participant")[name].nunique().max() <= 1)
    ]
    people = cohort.covariates(personal)
    trials = trials.assign(**{name: trials["participant"].map(people[name]) for name in personal})
    # An import respells its columns, which a formula may still call what the user's file does.
    respelled = [name for name in names if name not in trials and column_key(name) in trials]
    trials = trials.assign(**{name: trials[column_key(name)] for name in respelled})
    if absent := [name for name in names if name not in trials]:
        measures = _eeg_measures(cohort) if any(map(_is_eeg, absent)) else pd.DataFrame()
        known = [*trials, *of_people, *filter(_is_eeg, measures)]
        if unknown := [name for name in absent if name not in known]:
            remedy = " No recording has such a measure." if _is_eeg(unknown[0]) else ""
            raise YokedError(
                f"{cohort.study.root / SETTINGS_FILE}, under [fit.formulas]: "
                f"{unknown_name('column', unknown[0], dict.fromkeys(known))}{remedy}"
            )
        trials = trials.join(measures[absent], on=TRIAL)
    trials.attrs = cohort.trials.attrs
    return replace(cohort, trials=without_missing(trials, names))


def predictors_input(study: Study) -> object:
    """Return what a step's `inputs` holds, so that a change in those columns outdates it."""
    try:
        names = formula_predictors(study)
    except YokedError:  # the step that reads the formulas will refuse them
        return None
    eeg = None
    if any(map(_is_eeg, names)):
        folders = [*study.session_folders(simulated=False), *study.session_folders(simulated=True)]
        places = {part.parent for each in folders for part in session_recordings(each)}
        files = [path for place in places for path in place.rglob("*")]
        eeg = study.settings.eeg.model_dump_json(), files_hash(study.root, files)
    return (covariates_input(study, names), eeg) if names else None


def _is_eeg(name: object) -> bool:
    return str(name).endswith(_EEG_ENDINGS)


def _eeg_measures(cohort: Cohort) -> pd.DataFrame:
    """Return the single-trial measures. The jobs are the EEG step's, so each is done only once."""
    if not (items := recorded_sessions(cohort)):
        return pd.DataFrame()
    require_extra("eeg", "mne")
    records = cohort.jobs(analyze_session, list(items.values()), label="Analysing EEG")
    results = dict(zip(items, map(RecordingResult.from_record, records), strict=True))
    tables = {
        key: each.trials.set_index("trial")
        for key, each in results.items()
        if each.problem is None and len(each.trials)
    }
    return pd.concat(tables, names=TRIAL) if tables else pd.DataFrame()
