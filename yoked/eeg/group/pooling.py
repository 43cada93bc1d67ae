"""Recordings pooled into participants, and participants into tests."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.labels import level_labels
from yoked.core.task import Contrast
from yoked.eeg.arrays import Array
from yoked.eeg.group.statistics import block_test
from yoked.eeg.measures.definitions import LATERAL, Measure, Potential
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.result import RecordingResult
from yoked.eeg.settings import DEFAULTS
from yoked.stats.group_tests import paired_test
from yoked.support.seeds import derive_seed

STANDARD = tuple(DEFAULTS.measured.values())
_CELL = ["participant", "factor", "condition"]


class SessionResult(NamedTuple):
    """A recording's result, and whose it is."""

    participant: str
    session: int
    result: RecordingResult

    @property
    def key(self) -> tuple[str, int]:
        return self.participant, self.session


def pool_sessions(sessions: Sequence[SessionResult], measures: Sequence[Measure]) -> pd.DataFrame:
    """Return a row for each participant and condition. Power is averaged before taking dB."""
    conditions = pd.concat(
        [each.result.conditions.assign(participant=each.participant) for each in sessions],
        ignore_index=True,
    )
    counts = {each.column: each.count_column for measure in measures for each in measure.quantities}
    summed = dict.fromkeys(["n_trials", "n_lost", *(each.count_column for each in measures)])
    pooled = conditions.groupby(_CELL, sort=False)[[k for k in summed if k in conditions]].sum()
    cells = [conditions[name] for name in _CELL]
    for name in conditions.filter(regex="_(db|uv|uv_per_s)$"):
        is_power, values = name.endswith("_db"), conditions[name].astype(float)
        weights = conditions[counts.get(name, "n_trials")].where(values.notna())
        totals = (weights * (10 ** (values / 10) if is_power else values)).groupby(cells).sum()
        means = totals / weights.groupby(cells).sum()
        pooled[name] = decibels(means) if is_power else means
    for each in measures:
        if isinstance(each, Potential) and each.peak and each.column in pooled:
            peaks_s = {
                (who, factor, condition): each.find_peak(wave)[0]
                for factor in conditions["factor"].unique()
                for (condition, who), wave in pool_courses(
                    sessions, each.name, factor, each.count_column
                ).iterrows()
            }
            pooled[each.peak_column] = [peaks_s.get(cell, np.nan) for cell in pooled.index]
    return pooled.reset_index()


def pool_courses(
    sessions: Sequence[SessionResult], name: str, factor: str, count: str = "n_trials"
) -> pd.DataFrame:
    """Return a course or spectrum for each (condition, participant), with its axis as columns.

    Sessions are weighted by their column `count`.
    """
    totals: dict[tuple[str, str], list[tuple[Array, float]]] = {}
    axis = None
    for participant, _, result in sessions:
        if name not in result.arrays:
            continue
        own_axis, table = result.arrays[f"{name}_axis"], result.conditions
        axis = own_axis if axis is None else axis
        for row in np.flatnonzero(table["factor"] == factor):
            if np.isfinite(course := result.arrays[name][row]).any():
                course = np.interp(axis, own_axis, course, left=np.nan, right=np.nan)
                key = (table["condition"].iloc[row], participant)
                totals.setdefault(key, []).append((course, table[count].iloc[row]))
    return pd.DataFrame({key: weighted_mean(parts)[0] for key, parts in totals.items()}, axis).T


def paired_differences(
    participants: pd.DataFrame, contrast: Contrast, measures: Sequence[Measure] = STANDARD
) -> pd.DataFrame:
    """Return each participant's difference between a contrast's conditions, in every quantity."""
    of_factor = participants[participants["factor"] == contrast.column].set_index("participant")
    names = [each.column for measure in measures for each in measure.quantities]
    values, conditions = of_factor.loc[:, of_factor.columns.isin(names)], of_factor["condition"]
    return values[conditions == contrast.level] - values[conditions == contrast.versus]


def contrast_tests(
    participants: pd.DataFrame,
    contrast: Contrast | None,
    measures: Sequence[Measure] = STANDARD,
    *,
    in_all_trials: Contrast | None = None,
) -> pd.DataFrame:
    """Test every quantity across participants.

    A planned measure has one planned test: the contrast or, if it is lateralised, whether it
    differs from zero over all trials. The rest explore. `in_all_trials` is the same contrast with
    errors included, whose test is set beside each.
    """
    rows = []
    if contrast:
        planned = [each.column for each in measures if each.planned and not each.side_column]
        beside = paired_differences(participants, in_all_trials or contrast, measures)
        for name, values in paired_differences(participants, contrast, measures).items():
            if values.isna().all():
                continue
            row = {"measure": name, "contrast": str(contrast), "planned": name in planned}
            rows.append(row | paired_test(values)._asdict())
            if in_all_trials:
                test = paired_test(beside[name])
                rows[-1] |= {
                    f"all_trials_{k}": getattr(test, k) for k in ("mean", "low", "high", "p")
                }
    overall = participants[participants["factor"] == "trials"]
    rows += [
        {"measure": each.column, "contrast": LATERAL, "planned": each.planned}
        | paired_test(overall[each.column])._asdict()
        for each in measures
        if each.side_column and each.column in overall
    ]
    table = pd.DataFrame(rows).rename(columns={"n": "n_participants"})
    return table.sort_values("planned", ascending=False, kind="stable") if rows else table


def within_person_tests(
    trials: pd.DataFrame,
    contrast: Contrast,
    measures: Sequence[Measure] = STANDARD,
    *,
    n_permutations: int,
    seed: int,
) -> pd.DataFrame:
    """Test the planned contrast in each participant, by permuting blocks."""
    if contrast.column not in trials or "block" not in trials:
        return pd.DataFrame()
    labels, rows = level_labels(trials[contrast.column]), []
    compared = trials.assign(is_level=labels == contrast.level)[
        labels.isin([contrast.level, contrast.versus])
    ]
    planned = [each for each in measures if each.planned and not each.side_column]
    for participant, own in compared.groupby("participant"):
        blocks = own.groupby(["session", "block"], dropna=False).ngroup()
        for measure in (each for each in planned if each.column in own):
            values = own[measure.column]
            if measure.unit == "dB":
                means = decibels((10 ** (values / 10)).groupby(own["is_level"]).mean())
            else:
                means = values.groupby(own["is_level"]).mean()
            if means.count() == 2:
                test = block_test(
                    values,
                    blocks,
                    own["is_level"],
                    n_permutations=n_permutations,
                    seed=derive_seed(seed, participant),
                )
                row = {"participant": participant, "measure": measure.column}
                row |= {"contrast": str(contrast)}
                row[f"difference_{measure.suffix}"] = means[True] - means[False]
                rows.append(row | test._asdict())
    return pd.DataFrame(rows)


def weighted_mean(parts: list[tuple[Array, float]]) -> tuple[Array, float]:
    """Pool means, each given with its number of trials."""
    values, weights = zip(*parts, strict=True)
    return np.average(values, axis=0, weights=weights), sum(weights)
