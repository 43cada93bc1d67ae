"""The order in which trials ran. Rows move only by a key that is unique within their session."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from yoked.study.importing import programs
from yoked.study.importing.account import Account
from yoked.support.errors import YokedError
from yoked.support.names import listed, shown

# Columns that last until the files of an import are joined.
FILE, COUNTER, IS_RENUMBERED = "<file>", "<counter>", "<renumbered>"
_SESSION = ["source", "participant", "session"]
# So many consecutive rows, with their response times, are never alike by chance.
_MIN_COPIED_ROWS = 8


def numbered(
    table: pd.DataFrame, cells: pd.DataFrame, account: Account, *, renumber: bool
) -> pd.DataFrame:
    """Give each of a file's trials its number in its session."""
    sessions = table.groupby(list(table.filter(_SESSION)), dropna=False, sort=False).ngroup()
    program, key = programs.program_of(cells), programs.running_order(cells)
    if not _is_key(key, sessions):
        key = key[[]]
    if "trial" in table and not renumber:
        _check_given_numbers(table, sessions, key, program)
        _count_moved(table[["trial"]], sessions, account)
        return table.assign(**{IS_RENUMBERED: False})
    if not key.empty:
        account.note(f"trials are numbered as {program} ran them")
    elif {"block", "trial"} <= set(table) and _is_key(table[["block", "trial"]], sessions):
        account.note("trials are numbered in the order of block and trial")
        key = table[["block", "trial"]]
    else:
        _refuse_copies(table, cells, sessions)
        _refuse_disorder(table, cells, sessions)
        account.note("trials are numbered in the order of the rows")
    if not key.empty:
        _count_moved(key, sessions, account)
        sessions = sessions[key.sort_values(list(key)).index]
    marks = {COUNTER: table.get("trial", np.nan), IS_RENUMBERED: True}
    return table.assign(**marks, trial=sessions.groupby(sessions).cumcount() + 1)


def joined(files: list[tuple[str, pd.DataFrame]], account: Account) -> pd.DataFrame:
    """Join the files' trials, and number through the sessions that lie in several files."""
    names, tables = zip(*files, strict=True)
    table = pd.concat((t.assign(**{FILE: n}) for n, t in enumerate(tables)), ignore_index=True)
    is_shared = table.groupby(_SESSION)[FILE].transform("nunique") > 1
    parts = [table[~is_shared]]
    for _, rows in table[is_shared].groupby(_SESSION):
        if rows[IS_RENUMBERED].any():
            parts.append(_numbered_through(rows, names, account))
        else:
            is_copy = rows.drop(columns=FILE).duplicated()
            parts.append(account.leave_out(rows, is_copy, "which another file also holds"))
    return pd.concat(parts).drop(columns=[FILE, COUNTER, IS_RENUMBERED], errors="ignore")


def _numbered_through(rows: pd.DataFrame, names: Sequence[str], account: Account) -> pd.DataFrame:
    files: list[pd.DataFrame] = []
    for _, of_file in rows.groupby(FILE):
        part = of_file.drop(columns=FILE).reset_index(drop=True)
        if any(map(part.equals, files)):
            account.leave_out(part, pd.Series(True, part.index), "which another file also holds")
        else:
            files.append(part)
    if len(files) > 1:
        keys = [name for name in ("block", COUNTER) if name in rows and rows[name].notna().all()]
        spans = [sorted(map(tuple, part[keys].to_numpy())) for part in files]
        order = sorted(range(len(files)), key=lambda n: spans[n][0])
        if any(spans[a][-1] >= spans[b][0] for a, b in pairwise(order)):
            first = rows.iloc[0]
            raise YokedError(
                f"Session {first['session']} of participant {shown(first['participant'])} lies in "
                f"{listed(names[n] for n in rows[FILE].unique())}, and nothing says which ran "
                "first. If they are separate sessions, import each with its own --session. If "
                "they are parts of one, give each file a block column with numbers of its own."
            )
        files = [files[n] for n in order]
        account.count("sessions joined from several files, in the order of their numbers", 1)
    session = pd.concat(files, ignore_index=True)
    return session.assign(trial=np.arange(len(session)) + 1)


def _is_key(key: pd.DataFrame, sessions: pd.Series) -> bool:
    is_complete = not key.empty and not key.isna().any(axis=None)
    return is_complete and not key.assign(session=sessions).duplicated().any()


def _places(key: pd.DataFrame, sessions: pd.Series) -> pd.Series:
    """Return each row's place in its session, were the rows sorted by the key."""
    in_order = sessions[key.sort_values(list(key), kind="stable").index]
    return in_order.groupby(in_order).cumcount()[sessions.index]


def _count_moved(key: pd.DataFrame, sessions: pd.Series, account: Account) -> None:
    is_moved = _places(key, sessions) != sessions.groupby(sessions).cumcount()
    account.count("rows moved into running order", is_moved.sum())


def _check_given_numbers(
    table: pd.DataFrame, sessions: pd.Series, key: pd.DataFrame, program: str | None
) -> None:
    numbers = table[["trial"]]
    if (gaps := table["trial"].isna()).any():
        raise YokedError(
            f"Column 'trial' is empty at line {table.index[gaps][0]}: every trial needs one. If "
            "such rows are trials, add --number-trials. If not, delete them."
        )
    if not _is_key(numbers, sessions):
        return
    if "block" in table:
        blocks = table.filter(["phase", "block"])
        by_number = blocks.loc[table["trial"].sort_values(kind="stable").index]
        n_blocks = len(blocks.assign(session=sessions).drop_duplicates())
        if _n_runs(blocks, sessions) == n_blocks < _n_runs(by_number, sessions):
            raise YokedError(
                "The rows go block by block, but column 'trial' would mix the blocks, so it may "
                "number stimuli. To go by the rows, add --map trial= with no name. To go by "
                "'trial', add --map block= with no name."
            )
    if not key.empty and not _places(numbers, sessions).equals(_places(key, sessions)):
        raise YokedError(
            f"Column 'trial' does not follow the order in which {program} ran the trials, so it "
            "may number stimuli. Add --number-trials to number them as they ran."
        )


def _n_runs(labels: pd.DataFrame, sessions: pd.Series) -> int:
    """Count the runs of consecutive rows that share their labels, over all sessions."""
    codes = labels.groupby(list(labels), dropna=False).ngroup()
    return int((codes.groupby(sessions).diff() != 0).sum())


def _refuse_copies(table: pd.DataFrame, cells: pd.DataFrame, sessions: pd.Series) -> None:
    """Refuse rows that were pasted in twice, which would pass for a count that restarts."""
    if "response_time" not in table:
        return
    rows = pd.util.hash_pandas_object(cells, index=False).astype("int64").astype(float)
    by_session = rows.groupby(sessions)
    stretches = pd.DataFrame({n: by_session.shift(-n) for n in range(_MIN_COPIED_ROWS)})
    has_own_time = table["response_time"].diff(-1).abs() > 0
    is_copy = stretches.assign(session=sessions)[has_own_time].dropna().duplicated()
    if is_copy.any():
        raise YokedError(
            f"From about line {is_copy.idxmax()}, rows repeat earlier ones of their session "
            "exactly, with their response times. Delete the copy."
        )


def _refuse_disorder(table: pd.DataFrame, cells: pd.DataFrame, sessions: pd.Series) -> None:
    """Refuse to go by the rows where the file's own counters show that they were sorted."""
    if "trial" in table and not _could_have_run(table["trial"], sessions):
        raise YokedError(
            "Column 'trial' does not count up through the rows, and with 'block' it gives no "
            "order either. Put the rows in the order in which they ran. If they are already, add "
            "--map trial= with no name."
        )
    counts = programs.counters(cells)
    for kind, rows in counts.groupby(programs.row_kinds(cells)):
        filled = rows.loc[:, rows.nunique() > 1]
        if not filled.empty and not any(_could_have_run(filled[c], sessions) for c in filled):
            raise YokedError(
                f"{programs.program_of(cells)}'s counters for '{shown(kind)}' show that the rows "
                "are not in the order in which they ran. Import the file as it was written, or "
                "add a column 'trial' that numbers each session's trials."
            )


def _could_have_run(counter: pd.Series, sessions: pd.Series) -> bool:
    """Say whether a counter only rises or restarts: with n starts, some number occurs n times."""
    counter = counter.dropna()
    sessions = sessions[counter.index]
    n_starts = (~(counter.groupby(sessions).diff() > 0)).groupby(sessions).sum()
    n_passes = counter.groupby([sessions, counter]).size().groupby(level=0).max()
    return bool((n_starts == n_passes).all())
