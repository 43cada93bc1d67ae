"""Everything measured in a group's recordings: the tables, and the tests across people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from yoked.core.labels import level_labels
from yoked.core.model import TwinSource
from yoked.core.task import Contrast, Task
from yoked.eeg.alignment.timing import among_correct, eeg_contrast, locked_event
from yoked.eeg.group.differences import Differences, differences
from yoked.eeg.group.maps import MapContrast, map_contrasts
from yoked.eeg.group.pooling import (
    STANDARD,
    SessionResult,
    contrast_tests,
    pool_courses,
    pool_sessions,
    within_person_tests,
)
from yoked.eeg.group.regression import latent_slopes, slope_tests
from yoked.eeg.measures.definitions import Measure
from yoked.eeg.settings import EegSettings
from yoked.eeg.spectra.result import Spectra, fit_spectra
from yoked.report.wording import counted
from yoked.stats.drift import Drifts

_SESSION = ["participant", "session"]


@dataclass(frozen=True)
class EegResult:
    """Everything measured in a cohort's recordings. A table is empty where nothing applies."""

    sessions: list[SessionResult]
    """Every recording, those that failed included."""
    contrast: Contrast | None
    """The planned one. Among correct trials, its column is the task's with ``_correct`` added."""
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
    differences: pd.DataFrame
    """Each participant's effect in each measure, and the peak of its difference wave."""
    waves: pd.DataFrame
    """Those difference waves."""
    measures: tuple[Measure, ...] = STANDARD
    event: str = "target"
    """The name of the event that the task locks EEG to."""
    is_of_correct_trials: bool = False
    """Whether the planned contrast, with its figures and maps, leaves out errors."""
    spectra: Spectra | None = None
    """The aperiodic slopes and peaks, if the settings ask for them."""

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that has rows, by name."""
        every = vars(self) | {"clusters": self.clusters}
        every |= self.spectra.tables if self.spectra else {}
        return {name: t for name, t in every.items() if isinstance(t, pd.DataFrame) and len(t)}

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
    def follows_time(self) -> bool:
        """Whether the planned contrast's levels came at different times, across participants."""
        if not self.contrast or self.contrast.column not in self.trials:
            return False
        kept = self.trials[self.trials["rejected"].isna()]
        drifts = Drifts(kept.assign(side=level_labels(kept[self.contrast.column])))
        return drifts.could_pass_for("side", [self.contrast.level, self.contrast.versus])

    @property
    def levels(self) -> list[str]:
        """The conditions of `factor`, those of the planned contrast first."""
        present = self.participants.loc[self.participants["factor"] == self.factor, "condition"]
        first = [self.contrast.level, self.contrast.versus] if self.contrast else []
        return [name for name in dict.fromkeys([*first, *present]) if name in set(present)]

    def curves(self, name: str) -> pd.DataFrame:
        """Return a row for each (condition, participant), with times or frequencies as columns.

        `name` is a measure's, with ``_induced``, ``_response`` or ``_spectrum`` where it has
        those, or is ``ssvep_spectrum``. Power is not in dB.
        """
        counts = {
            each.name: each.count_column for measure in self.measures for each in measure.courses
        }
        return pool_courses(self.measured, name, str(self.factor), counts.get(name, "n_trials"))

    @property
    def unmeasured(self) -> list[Measure]:
        """The measures that no recording gave."""
        return [each for each in self.measures if each.column not in self.participants]

    @property
    def without_alpha_peak(self) -> list[str]:
        """The recordings in which the bands that follow the alpha peak were not measured."""
        return [each.result.name for each in self.measured if each.result.lacks_alpha_peak]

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


def analyze_group(
    task: Task,
    trials: pd.DataFrame,
    sessions: list[SessionResult],
    *,
    all_sessions: Sequence[tuple[str, int]],
    settings: EegSettings,
    seed: int,
    fits: TwinSource | None = None,
) -> EegResult:
    """Pool the results of single recordings, and test the task's planned contrast.

    Parameters
    ----------
    all_sessions
        The participant and number of every session, with or without a recording.
    fits
        With these, single-trial power is regressed on the observers' latent quantities.
    """
    settings, contrast = settings.for_task(task), eeg_contrast(task)
    measures = tuple(settings.measured.values())
    measured = [each for each in sessions if each.result.problem is None]
    trials, conditions = _joined_trials(task, trials, sessions), _stacked(measured, "conditions")
    participants = tests = within = slopes = regression = pd.DataFrame()
    factor, maps, effects = None, [], Differences(pd.DataFrame(), pd.DataFrame())
    if measured:
        participants, in_all_trials = pool_sessions(measured, measures), None
        firsts = [each.result.conditions["factor"].iloc[0] for each in measured]
        tested = contrast if contrast and contrast.column in firsts else None
        correct = among_correct(task, trials[trials["rejected"].isna()])
        if tested and correct and correct[0].column in set(participants["factor"]):
            in_all_trials, tested = tested, correct[0]
            contrast, trials[tested.column] = correct
        factor = tested.column if tested else firsts[0]
        maps = list(map_contrasts(measured, factor, tested, settings, seed))
        tests = contrast_tests(participants, tested, measures, in_all_trials=in_all_trials)
        effects = differences(measured, tested, measures)
        if tested:
            within = within_person_tests(
                trials, tested, measures, n_permutations=settings.n_permutations, seed=seed
            )
        if fits is not None:
            slopes = latent_slopes(task, trials, fits, settings.bands)
            regression = slope_tests(slopes)
    summaries = {each.key: each.result.summary() for each in sessions}
    quality = pd.DataFrame(
        dict(zip(_SESSION, key, strict=True)) | summaries.get(key, {"problem": "No recording."})
        for key in all_sessions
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
        *effects,
        measures,
        locked_event(task),
        contrast != eeg_contrast(task),
        fit_spectra(measured, settings),
    )


def _stacked(sessions: list[SessionResult], table: str) -> pd.DataFrame:
    parts = {each.key: part for each in sessions if len(part := getattr(each.result, table))}
    if not parts:
        return pd.DataFrame()
    return pd.concat(parts, names=[*_SESSION, None]).droplevel(2).reset_index()


def _joined_trials(task: Task, trials: pd.DataFrame, sessions: list[SessionResult]) -> pd.DataFrame:
    """Return every trial of the recorded sessions. One that has no measures has a reason."""
    trials = trials[_belongs_to(trials, sessions)]
    if len(measures := _stacked(sessions, "trials")):
        trials = trials.merge(
            measures,
            how="left",
            on=[*_SESSION, "trial"],
            suffixes=("_imported", ""),
            validate="1:1",
        )
    has_failed = _belongs_to(trials, [each for each in sessions if each.result.problem])
    reasons = trials.get("rejected", pd.Series(np.nan, trials.index)).astype("str")
    trials = trials.assign(rejected=reasons.mask(has_failed, "recording not analysed"))
    trials.attrs["choices"] = task.choices
    return trials


def _belongs_to(trials: pd.DataFrame, sessions: list[SessionResult]) -> np.ndarray:
    return pd.MultiIndex.from_frame(trials[_SESSION]).isin([each.key for each in sessions])


def _extent(each: MapContrast, points: np.ndarray) -> str:
    if each.kind == "scalp":
        return " ".join(each.axes["channels"][points])
    hz = each.axes["frequencies_hz"][points.any(axis=1)]
    times = each.axes["times_s"][points.any(axis=0)]
    return f"{hz[0]:g} to {hz[-1]:g} Hz, {times[0]:.2f} to {times[-1]:.2f} s"
