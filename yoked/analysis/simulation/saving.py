"""Twins' trials as a compressed table, which joins to the people's trials by their key."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from yoked.analysis.simulation.outcomes import own_columns
from yoked.analysis.simulation.replaying import (
    ONE_STEP_AHEAD,
    TwinRuns,
    probability_columns,
    response_columns,
)
from yoked.core.task import Task
from yoked.support.files import replacing
from yoked.support.tsv import tsv_text

_KEY = ["participant", "session", "trial"]
_ROWS_AT_ONCE = 100_000
_DECIMALS = 4


def save_twins(path: Path, task: Task, people: pd.DataFrame, twins: TwinRuns) -> None:
    """Write every model's trials, without the stimuli, which are those of the `people`."""
    # With no name or time in its header, the same trials give the same bytes.
    with (
        replacing(path) as scratch,
        scratch.open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as compressed,
    ):
        for number, part in enumerate(_parts(task, people[_KEY], twins)):
            text = tsv_text(part)
            compressed.write((text.partition("\n")[2] if number else text).encode())


def _parts(task: Task, keys: pd.DataFrame, twins: TwinRuns) -> Iterator[pd.DataFrame]:
    """Yield the table a few sessions at a time, since all of it may not fit in memory."""
    responses = [*(["choice"] if task.choices else []), "response_time", *own_columns(task)]
    names = ["source", "instance", *_KEY, *responses, *probability_columns(task)]
    if any(run.borrowed for runs in twins.values() for run in runs):
        names.append(ONE_STEP_AHEAD)
    for source, runs in twins.items():
        step = max(_ROWS_AT_ONCE // max(len(run.rows) for run in runs), 1)
        for start in range(0, len(runs), step):
            some = runs[start : start + step]
            faced = keys.take(np.concatenate([run.rows for run in some])).reset_index(drop=True)
            done = response_columns(task, some).round(_DECIMALS)
            yield faced.join(done).assign(source=source).reindex(columns=names)
