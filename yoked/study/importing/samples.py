"""A second table with a row for each sample of each trial, joined to the trials as columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from yoked.core.task import Task
from yoked.study.importing.account import Account
from yoked.study.importing.columns import column_of
from yoked.support.errors import YokedError
from yoked.support.names import listed, plain, shown
from yoked.support.readers.cells import read_cells
from yoked.support.readers.values import sortable
from yoked.support.tsv import unguarded

MOST_SAMPLES = 500
_KEY = ("participant", "session", "block", "trial")
_PLACE = re.compile(
    r"(sample|frame|pulse|tone|item|element)_?(n|no|nr|num|number|id|idx|index|pos|position)?"
    r"|position|index|order|time(_m?s)?|onset(_m?s)?"
)


def read_samples(path: Path, expected: Collection[str], encoding: str | None) -> pd.DataFrame:
    """Return the cells of a table of samples."""
    if not path.is_file():
        raise YokedError(f"There is no file {path}.")
    cells = unguarded(read_cells(path, expected=expected, encoding=encoding))
    cells.attrs = {}
    return cells


def sample_names(task: Task, derived: Collection[str]) -> Sequence[str]:
    """Return the task's columns of samples or, if it derives those, the ones that it reads."""
    if set(task.sample_columns).isdisjoint(derived):
        return task.sample_columns
    numbered = [name for name in task.stimulus_columns if re.search(r"_\d+(_|$)", name)]
    return numbered if len(numbered) == len(task.sample_columns) else ()


def with_samples(
    cells: pd.DataFrame,
    samples: pd.DataFrame,
    matches: Mapping[str, str],
    wanted: Sequence[str],
    account: Account,
) -> tuple[pd.DataFrame, list[str]]:
    """Return the trials with ``NAME_1``, ``NAME_2``, ... for each column of the samples.

    Also returns the first column's names. Where the samples have one column and the task has
    `wanted` ones, they get those names.
    """
    named = {matches.get(ours, ours): ours for ours in _KEY}
    samples = samples.rename(columns={o: t for t, o in named.items() if t not in samples})
    shared = [name for name in samples.columns.unique() if name in cells]
    keys = [name for name in shared if name in named] if matches.get("trial") in shared else shared
    if not keys:
        raise YokedError(
            "The samples share no column with the trials. Give both a participant and a trial."
        )
    trial_keys, sample_keys = (_keys(each, keys) for each in (cells, samples))
    if (twice := trial_keys.duplicated() & trial_keys.isin(sample_keys)).any():
        raise YokedError(
            f"{listed(keys)} do not tell line {twice.idxmax()} from an earlier trial, so its "
            "samples are unknown. Give both tables the participant, session, block and trial."
        )
    if (stray := ~sample_keys.isin(trial_keys)).any():
        raise YokedError(
            f"Line {stray.idxmax()} of the samples belongs to no trial, by {listed(keys)} "
            f"({stray.sum():,} rows are like this). Correct or delete them."
        )
    own = [name for name in samples.columns.unique() if name not in shared]
    places = _places(samples, own, sample_keys, account)
    if not own:
        raise YokedError("The samples have no column of values that the trials lack.")
    if (n_samples := int(places.max())) > MOST_SAMPLES:
        raise YokedError(f"A trial has {n_samples:,} samples, past the limit of {MOST_SAMPLES}.")
    names = {name: [f"{name}_{n + 1}" for n in range(n_samples)] for name in own}
    if len(own) == 1 and wanted and not set(wanted) & set(names[own[0]]):
        if n_samples > len(wanted):
            raise YokedError(f"A trial has {n_samples} samples, but the task has {len(wanted)}.")
        names[own[0]] = list(wanted[:n_samples])
    parts = [cells]
    for name, columns in names.items():
        if taken := [each for each in columns if each in cells]:
            raise YokedError(f"The trials already have a column '{shown(taken[0])}'.")
        long = pd.DataFrame({"key": sample_keys, "place": places, "x": column_of(samples, name)})
        wide = long.pivot(index="key", columns="place", values="x").reindex(trial_keys)
        parts.append(wide.set_axis(columns, axis=1).set_axis(cells.index).fillna("").astype("str"))
        account.note(
            f"the samples of {shown(name)} are {shown(columns[0])} to {shown(columns[-1])}"
        )
    account.count("samples", len(samples))
    account.count("rows with no samples", (~trial_keys.isin(sample_keys)).sum())
    return pd.concat(parts, axis="columns"), names[own[0]]


def _keys(table: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    columns = [column_of(table, name) for name in names]
    first, *others = (each.map({x: plain(x) for x in each.unique()}) for each in columns)
    return first.str.cat(others, sep="\t") if others else first


def _places(samples: pd.DataFrame, own: list[str], keys: pd.Series, account: Account) -> pd.Series:
    """Return each sample's place in its trial, and take a mere counter out of `own`."""
    for name in (name for name in own if _PLACE.fullmatch(name) and len(own) > 1):
        numbers = sortable(column_of(samples, name))
        is_clock = name.startswith(("time", "onset"))
        is_counter = (numbers % 1 == 0).all() and numbers.between(0, MOST_SAMPLES).all()
        if numbers.hasnans or not (is_clock or is_counter):
            continue
        if (twice := pd.DataFrame({"key": keys, "place": numbers}).duplicated()).any():
            raise YokedError(
                f"Line {twice.idxmax()} of the samples repeats the {shown(name)} of an earlier "
                "sample of its trial, so their order is unknown."
            )
        account.note(f"samples are in the order of '{shown(name)}'")
        own.remove(name)
        if is_clock:
            own.append(name)
        # A sample that is missing from a count leaves a gap, and does not move the later ones.
        ranks = numbers.groupby(keys).rank() if is_clock else numbers.rank(method="dense")
        return ranks.astype(int)
    account.note("samples are in the order of their rows")
    return keys.groupby(keys).cumcount() + 1
