"""Decoding the events of recordings that belong to no study."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from yoked.core.jobs import JobMap, Record, job_map
from yoked.eeg.decoding.recording import DecodingPlan
from yoked.eeg.decoding.result import FOLDER, DecodingResult, pool_decoding
from yoked.eeg.decoding.settings import DecodingSettings
from yoked.eeg.decoding.targets import target_of
from yoked.eeg.files import DECODING_PAGE, POOLED, RecordedFile, recorded_files
from yoked.eeg.settings import DEFAULTS, EegSettings
from yoked.eeg.single_trials import SingleTrials
from yoked.support.errors import YokedError
from yoked.support.names import listed
from yoked.support.settings import validate
from yoked.support.tsv import write_tsv

if TYPE_CHECKING:
    import mne

_COLUMN = "condition"


class FileDecodingSettings(DecodingSettings):
    """How the events of bare files are decoded."""

    files: Literal["runs", "people"] = Field(
        "runs", description='"runs" of one person, which are held out in turn, or "people".'
    )


def checked_decoding(
    values: object, events: Sequence[str], settings: EegSettings
) -> FileDecodingSettings:
    """Check what ``--set`` gave under ``decoding``, before any file is read."""
    if not isinstance(values, dict):
        raise YokedError(f"To decode the events, give --set decoding.columns={_COLUMN}.")
    decoding = validate(FileDecodingSettings, {"columns": _COLUMN} | values, "In decoding")
    _plan(events, decoding, settings)
    return decoding


def _plan(
    events: Sequence[str | int], decoding: FileDecodingSettings, settings: EegSettings
) -> DecodingPlan:
    if set(decoding.columns) - {_COLUMN}:
        raise YokedError(
            f"Bare files have only their events to decode: set decoding.columns={_COLUMN}. For "
            "other columns, import the trials and the recordings into a study."
        )
    if len(set(events)) < 2:
        raise YokedError("Decoding tells events apart. Name two or more, each with --event.")
    named = pd.DataFrame({_COLUMN: list(map(str, events))})
    target = target_of(named, _COLUMN, decoding.classes.get(_COLUMN, ()))
    return DecodingPlan.of([target], decoding, settings.for_files())


def decode_files(
    paths: Sequence[str | os.PathLike[str]],
    *,
    events: Sequence[str | int],
    events_files: Sequence[str | os.PathLike[str]] = (),
    settings: EegSettings = DEFAULTS,
    decoding: FileDecodingSettings | None = None,
    jobs: JobMap | int = 1,
) -> DecodingResult:
    """Tell some events apart at each time. What is left out is named in the result's `omissions`.

    The arguments are those of `analyze_files`. The files are the runs of one person, unless
    `decoding` has ``files="people"``.
    """
    decoding = decoding or FileDecodingSettings()
    plan = _plan(events, decoding, settings)
    files = recorded_files(paths, events, events_files, settings)
    is_runs = decoding.files == "runs" and len(files) > 1
    items = [(each, plan) for each in files]
    found = job_map(jobs)(_read_run if is_runs else _decode_file, items, label="Decoding EEG")
    records = {(each.name, 1): record for each, record in zip(files, found, strict=True)}
    left_out: list[str] = []
    if is_runs:
        record, left_out = _decode_runs(found, plan)
        records = {(POOLED, 1): record}
    result = pool_decoding(records, plan, n_permutations=settings.n_permutations, seed=0)
    return replace(result, omissions=[*left_out, *result.omissions])


def write_decoding(result: DecodingResult, out: Path, *, simulated: bool) -> None:
    """Write the tables, and a page with the figure, into a folder of results."""
    from yoked.eeg.decoding.section import section
    from yoked.report.page import write_page

    for name, table in result.tables.items():
        write_tsv(table, out / FOLDER / f"{name}.tsv")
    if result.columns:
        write_page(
            out / DECODING_PAGE,
            title="Decoding",
            provenance="Made by yoked's simulator." if simulated else "Measured from recordings.",
            simulated=simulated,
            sections=[section(result, "people")],
        )


def _decode_file(item: tuple[RecordedFile, DecodingPlan]) -> Record:
    from yoked.eeg.epoching import from_file_epochs

    return from_file_epochs(item[0], item[1].decode)


def _read_run(item: tuple[RecordedFile, DecodingPlan]) -> Record:
    from yoked.eeg.epoching import from_file_epochs

    def read(epochs: "mne.BaseEpochs") -> Record:
        run = item[1].single_trials(epochs)
        conditions = run.trials[_COLUMN].tolist()
        return {"uv": run.uv, "times_s": run.times_s, "channels": run.channels, _COLUMN: conditions}

    return from_file_epochs(item[0], read)


def _decode_runs(records: list[Record], plan: DecodingPlan) -> tuple[Record, list[str]]:
    """Join the runs on the channels that they share, and say what that leaves out."""
    left_out = [f"Decoding leaves out a run. {r['problem']}" for r in records if "problem" in r]
    if not (runs := [each for each in records if "problem" not in each]):
        return {"problem": "No run could be read."}, left_out
    every = dict.fromkeys(name for run in runs for name in run["channels"])
    shared = [name for name in every if all(name in run["channels"] for run in runs)]
    if not shared:
        return {"problem": "The runs have no channel in common."}, left_out
    if others := [name for name in every if name not in shared]:
        left_out.append(f"Decoding leaves out the channels that some run lacks: {listed(others)}.")
    uv = np.concatenate([run["uv"][:, list(map(run["channels"].index, shared))] for run in runs])
    trials = pd.DataFrame(
        [(number, name) for number, run in enumerate(runs) for name in run[_COLUMN]],
        columns=["run", _COLUMN],
    )
    return plan.decode_trials(SingleTrials(uv, trials, runs[0]["times_s"], shared)), left_out
