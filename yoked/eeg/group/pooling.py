"""Recordings pooled into participants, and participants into tests."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.task import Contrast
from yoked.eeg.arrays import Array
from yoked.eeg.group.statistics import block_test
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.result import RecordingResult
from yoked.eeg.settings import BANDS
from yoked.stats.group_tests import paired_test
from yoked.support.seeds import derive_seed

PLANNED = tuple(f"{band}_db" for band in BANDS)
_CELL = ["participant", "factor", "condition"]


class SessionResult(NamedTuple):
    """A recording's result, and whose it is."""

    participant: str
    session: int
    result: RecordingResult

    @property
    def key(self) -> tuple[str, int]:
        return self.participant, self.session


def pool_sessions(conditions: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each participant and condition. Power is averaged before taking dB."""
    pooled = conditions.groupby(_CELL, sort=False)[["n_trials", "n_lost"]].sum()
    cells = [conditions[name] for name in _CELL]
    for name in conditions.filter(regex="_(db|uv|uv_per_s)$"):
        is_power, values = name.endswith("_db"), conditions[name].astype(float)
        weights = conditions[_weight_column(name)].where(values.notna())
        totals = (weights * (10 ** (values / 10) if is_power else values)).groupby(cells).sum()
        means = totals / weights.groupby(cells).sum()
        pooled[name] = decibels(means) if is_power else means
    return pooled.reset_index()


def pool_courses(sessions: Sequence[SessionResult], name: str, factor: str) -> pd.DataFrame:
    """Return a course or spectrum for each (condition, participant), with its axis as columns."""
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
                weight = table[_weight_column(name)].iloc[row]
                key = (table["condition"].iloc[row], participant)
                totals.setdefault(key, []).append((course, weight))
    return pd.DataFrame({key: weighted_mean(parts)[0] for key, parts in totals.items()}, axis).T


def paired_differences(participants: pd.DataFrame, contrast: Contrast) -> pd.DataFrame:
    """Return each participant's difference between a contrast's conditions, in every measure."""
    of_factor = participants[participants["factor"] == contrast.column].set_index("participant")
    measures = of_factor.filter(regex="(?<!_pooled)_(db|uv|uv_per_s)$")
    conditions = of_factor["condition"]
    return measures[conditions == contrast.level] - measures[conditions == contrast.versus]


def contrast_tests(participants: pd.DataFrame, contrast: Contrast) -> pd.DataFrame:
    """Test every measure across participants. Alpha and theta are planned; the rest explore."""
    differences = paired_differences(participants, contrast)
    rows = [
        {"measure": name, "contrast": str(contrast), "planned": name in PLANNED}
        | paired_test(values)._asdict()
        for name, values in differences.items()
        if values.notna().any()
    ]
    table = pd.DataFrame(rows).rename(columns={"n": "n_participants"})
    return table.sort_values("planned", ascending=False, kind="stable") if rows else table


def within_person_tests(
    trials: pd.DataFrame, contrast: Contrast, *, n_permutations: int, seed: int
) -> pd.DataFrame:
    """Test alpha and theta in each participant, by permuting blocks."""
    if contrast.column not in trials or "block" not in trials:
        return pd.DataFrame()
    labels, rows = trials[contrast.column].astype("str"), []
    compared = trials.assign(is_level=labels == contrast.level)[
        labels.isin([contrast.level, contrast.versus])
    ]
    for participant, own in compared.groupby("participant"):
        blocks = own.groupby(["session", "block"], dropna=False).ngroup()
        for measure in own.columns.intersection(PLANNED):
            means = decibels((10 ** (own[measure] / 10)).groupby(own["is_level"]).mean())
            if means.count() == 2:
                test = block_test(
                    own[measure],
                    blocks,
                    own["is_level"],
                    n_permutations=n_permutations,
                    seed=derive_seed(seed, participant),
                )
                found = {"participant": participant, "measure": measure, "contrast": str(contrast)}
                rows.append(found | {"difference_db": means[True] - means[False]} | test._asdict())
    return pd.DataFrame(rows)


def _weight_column(measure: str) -> str:
    return "n_responses" if "response" in measure or "slope" in measure else "n_trials"


def weighted_mean(parts: list[tuple[Array, float]]) -> tuple[Array, float]:
    """Pool means, each given with its number of trials."""
    values, weights = zip(*parts, strict=True)
    return np.average(values, axis=0, weights=weights), sum(weights)
