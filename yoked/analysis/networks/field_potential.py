"""Band power of the twins' field potential, measured as the EEG's are. It is exploratory."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from yoked.analysis.dissection.activity import field_potential
from yoked.analysis.networks.seen import is_seen
from yoked.core.jobs import JobMap, Record
from yoked.core.labels import level_labels
from yoked.core.model import TwinSource, twins_of
from yoked.core.task import Contrast, Task
from yoked.core.trials import Trials
from yoked.eeg.alignment.timing import eeg_contrast
from yoked.eeg.measures.wavelets import array_band_power, decibels, time_grid
from yoked.eeg.settings import DEFAULTS, EegSettings
from yoked.models.networks.recurrent.trained import TrainedRecurrentNetwork
from yoked.support.seeds import derive_rng

SETTLING_S = 0.5
"""A network idles this long before the epoch, so that its start-up is not in the baseline."""
MOST_TRIALS = 150
"""Drawn from each session, since power varies little. Those in the contrast are measured."""
_COURSE_STEP_S = 1 / 32


class FieldPower(NamedTuple):
    """Power in dB against each session's baseline, by `source` (a network), band and level."""

    contrast: Contrast
    windows: pd.DataFrame
    """In each band's window, for each participant."""
    courses: pd.DataFrame
    """Over time, averaged across participants."""


def field_power(
    task: Task,
    source: TwinSource,
    sessions: Sequence[Trials],
    settings: EegSettings,
    *,
    seed: int,
    jobs: JobMap,
) -> FieldPower | str | None:
    """Run each person's twins over that person's trials.

    Returns None if nobody has both levels of the task's EEG contrast. Returns the reason, as a
    sentence, if the networks' steps are too long for the bands or they cannot see the contrast.
    """
    contrast = eeg_contrast(task)
    if contrast is None or not settings.mapped_bands:
        return None
    sessions = [session for session in sessions if any(_levels(session, contrast).values())]
    twins: list[list[Any]] = [
        [twin.model.network for twin in own]  # type: ignore[attr-defined]
        for own in twins_of(source, task, sessions)
    ]
    if not (networks := [network for own in twins for network in own]):
        return None
    dt = networks[0].network.dt
    if max(band.band_hz[1] for band in settings.mapped_bands.values()) >= 0.5 / dt:
        return f"Steps of {dt:g} s are too coarse for the bands. Lower dt."
    # The weights are frozen here, so only a tracked prior carries history.
    expects = any(each.expectation == "tracked" and each.prior_gain for each in networks)
    if not is_seen(task, sessions, contrast, dt, expects=expects):
        return (
            f"Nothing in their inputs clearly tells '{contrast.level}' from '{contrast.versus}' in "
            f"'{contrast.column}'."
        )
    items = [(task, t, s, contrast, settings, seed) for t, s in zip(twins, sessions, strict=True)]
    records = jobs(_session_power, items, label="Field potentials")
    sums = pd.DataFrame([row for record in records for row in record["rows"]])
    if sums.empty:
        return None
    keys = ["source", "band", "level", "participant"]
    people = sums.drop(columns="course").groupby(keys).sum()
    windows = decibels(people["power"] / people["n_trials"]).rename("power_db").reset_index()
    if band_effects(windows, contrast).empty:
        return None
    summed = pd.DataFrame(sums["course"].tolist(), pd.MultiIndex.from_frame(sums[keys]))
    courses = pd.DataFrame(decibels(summed.groupby(keys).sum().div(people["n_trials"], axis=0)))
    means = courses.set_axis(_course_s(settings), axis=1).groupby(keys[:3]).mean()
    long = means.reset_index().melt(keys[:3], var_name="time_s", value_name="power_db")
    return FieldPower(contrast, windows, long.astype({"time_s": float}))


def band_effects(power: pd.DataFrame, contrast: Contrast) -> pd.DataFrame:
    """Return the contrast in dB for each source, band and participant that has both levels."""
    keys = ["source", "band", "participant"]
    wide = power.pivot(index=keys, columns="level", values="power_db")
    wide = wide.reindex(columns=[contrast.level, contrast.versus]).astype(float)
    differences = wide[contrast.level] - wide[contrast.versus]
    return differences.dropna().rename("difference_db").reset_index()


def eeg_windows(
    participants: pd.DataFrame | None,
    contrast: Contrast,
    bands: Sequence[str] = tuple(DEFAULTS.bands),
) -> pd.DataFrame:
    """Return the EEG's power as `FieldPower.windows` gives the networks'; empty with no EEG."""
    names = ["participant", "factor", "condition", *(f"{band}_db" for band in bands)]
    table = (pd.DataFrame() if participants is None else participants).reindex(columns=names)
    table = table[table.pop("factor") == contrast.column]
    table.columns = ["participant", "level", *bands]
    long = table.melt(["participant", "level"], var_name="band", value_name="power_db")
    return long.assign(source="EEG")


def _levels(session: Trials, contrast: Contrast) -> dict[str, list[int]]:
    labels = level_labels(pd.Series(session.columns.get(contrast.column), range(len(session))))
    return {
        level: np.flatnonzero(session.scored & (labels == level)).tolist()
        for level in (contrast.level, contrast.versus)
    }


def _first_s(settings: EegSettings) -> float:
    return min(min(*band.baseline_s, *band.window_s) for band in settings.mapped_bands.values())


def _course_s(settings: EegSettings) -> np.ndarray:
    end_s = max(band.window_s[1] for band in settings.mapped_bands.values())
    return time_grid((_first_s(settings), end_s), _COURSE_STEP_S)


def _trials_to_measure(session: Trials, contrast: Contrast, rng: np.random.Generator) -> np.ndarray:
    drawn = rng.permutation(np.flatnonzero(session.scored))[:MOST_TRIALS]
    return np.intersect1d(drawn, np.concatenate([*_levels(session, contrast).values()])).astype(int)


def _session_power(
    item: tuple[Task, list[TrainedRecurrentNetwork], Trials, Contrast, EegSettings, int],
) -> Record:
    task, twins, session, contrast, settings, seed = item
    who, course_s = session.key, _course_s(settings)
    taken = _trials_to_measure(session, contrast, derive_rng(seed, who.participant, who.session))
    levels, unanswered = _levels(session.take(taken), contrast), session.unanswered()
    if not len(taken):
        return {"rows": []}
    rows = []
    for twin in map(replace, twins):  # a copy, whose kernel is let go afterwards
        rng, dt = derive_rng(seed, who.participant, who.session, twin.number), twin.dynamics.dt
        n_before = math.ceil((SETTLING_S + settings.reach_s - _first_s(settings)) / dt)
        n_after = math.ceil((course_s[-1] + _COURSE_STEP_S + settings.reach_s) / dt)
        epochs = twin.encode(task, unanswered, rng, rows=taken).epoch(n_before, n_after)
        signal = field_potential(twin.dynamics, epochs, rng)
        signal -= signal.mean(axis=1, keepdims=True)
        # Each sample is the state at the end of its step.
        timing = {"rate_hz": 1 / dt, "start_s": (1 - n_before) * dt}
        windows = array_band_power(signal, at_s=None, settings=settings, **timing)
        courses = array_band_power(signal, at_s=course_s, settings=settings, **timing)
        for level, trials in levels.items():
            rows += [
                {
                    "participant": who.participant,
                    "source": twin.number,
                    "band": band,
                    "level": level,
                    "n_trials": len(trials),
                    "power": windows[band][trials].sum(),
                    "course": courses[band][trials].sum(axis=0).tolist(),
                }
                for band in windows
                if trials
            ]
    return {"rows": rows}
