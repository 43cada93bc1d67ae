"""Each person's effect in each measure, with the difference wave and its peak."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.task import Contrast
from yoked.eeg.group.pooling import SessionResult, paired_differences, pool_courses, pool_sessions
from yoked.eeg.measures.definitions import LATERAL, Measure, Potential

_KEYS = ["participant", "measure", "contrast"]


class Differences(NamedTuple):
    """Both tables are empty where there is nothing to compare."""

    sizes: pd.DataFrame
    """The `difference` in each measure's window and, for a potential, `peak_s` and `peak_uv`."""
    waves: pd.DataFrame
    """The potentials' `difference_uv` at each `time_s`."""


def differences(
    sessions: Sequence[SessionResult], contrast: Contrast | None, measures: Sequence[Measure]
) -> Differences:
    """Take a contrast, and any contralateral minus ipsilateral, with each one's sessions pooled."""
    participants, rows, tables = pool_sessions(sessions, measures), [], []
    for measure in (each for each in measures if each.column in participants):
        for name, sizes, waves in _compared(sessions, participants, contrast, measure):
            for who, size in sizes.dropna().items():
                keys = dict(zip(_KEYS, (who, measure.column, name), strict=True))
                peak = np.nan, np.nan
                if isinstance(measure, Potential):
                    peak = measure.find_peak(wave := waves.loc[who])
                    points = {"time_s": wave.index, "difference_uv": wave.to_numpy()}
                    tables.append(pd.DataFrame(keys | points))
                rows.append(keys | {"difference": size, "peak_s": peak[0], "peak_uv": peak[1]})
    waves = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return Differences(pd.DataFrame(rows), waves)


def _compared(
    sessions: Sequence[SessionResult],
    participants: pd.DataFrame,
    contrast: Contrast | None,
    measure: Measure,
) -> Iterator[tuple[str, pd.Series, pd.DataFrame]]:
    """Yield what is compared, with each participant's size of it and curve."""
    if measure.side_column:
        overall = participants[participants["factor"] == "trials"].set_index("participant")
        curves = pool_courses(sessions, measure.name, "trials", measure.count_column)
        if len(curves):
            yield LATERAL, overall[measure.column], curves.droplevel(0)
    if contrast:
        sizes = paired_differences(participants, contrast, [measure])[measure.column]
        if sizes.notna().any():
            curves = pool_courses(sessions, measure.name, contrast.column, measure.count_column)
            level, versus = (curves.xs(each) for each in (contrast.level, contrast.versus))
            yield str(contrast), sizes, level - versus
