"""Which rows are trials, and which are instructions, fixation or the ends of loops.

An empty response is never the reason for leaving a row out, since misses are trials.
"""

from collections.abc import Sequence

import pandas as pd

from yoked.study.importing import programs
from yoked.study.importing.account import Account
from yoked.support.errors import YokedError
from yoked.support.names import listed, shown


def without_screens(
    table: pd.DataFrame,
    cells: pd.DataFrame,
    shown_in: pd.DataFrame,
    answered: pd.Series,
    responses: str,
    account: Account,
) -> pd.DataFrame:
    """Leave out the rows that are known not to be trials.

    `shown_in` has a column for each of the file's that describes a trial, true where it is filled.
    `responses` is the file's name for the first response, and `answered` marks where it was given.
    """
    program = programs.program_of(cells)
    is_described = shown_in.any(axis="columns") | shown_in.columns.empty
    undescribed = f"with nothing under {listed(shown_in.columns, most=3)}"
    if program not in (programs.PSYCHOPY, programs.JSPSYCH):
        is_numbered = table["trial"].notna() if "trial" in table else False
        is_blank = ~(is_described | answered | is_numbered)
        return account.leave_out(table, is_blank, f"{undescribed}, and no response")
    kinds = programs.row_kinds(cells)
    if program == programs.PSYCHOPY:
        # A keyboard that ran fills some column of its own, even if nobody pressed a key.
        component = responses.rpartition(".")[0] + "."
        own = cells.filter([name for name in cells if name.startswith(component)])
        ran = answered | ((own != "") & (own != "NA")).any(axis="columns")
        table = account.leave_out(table, kinds == "", "outside PsychoPy's loops")
    else:
        ran = answered
    takes_responses = (ran & is_described).groupby(kinds).transform("any")
    for kind in kinds[~takes_responses].unique():
        why = undescribed if ran[kinds == kind].any() else f"which never has a {shown(responses)}"
        is_of_kind = kinds[table.index] == kind
        table = account.leave_out(table, is_of_kind, f"of '{shown(kind)}', {why}")
    is_trial = (is_described | ran) if program == programs.PSYCHOPY else is_described
    return account.leave_out(table, ~is_trial[table.index], undescribed)


def refuse_hidden_screens(
    table: pd.DataFrame,
    cells: pd.DataFrame,
    describing: Sequence[str],
    response: str,
    *,
    is_selected: bool,
) -> None:
    """Refuse jsPsych rows among which other screens could pass for unanswered trials."""
    if programs.program_of(cells) != programs.JSPSYCH:
        return
    people = table.filter(["participant", "session", "trial"])
    if "trial" in table and not people.duplicated().any():
        return
    order = people.drop(columns="trial", errors="ignore").join(programs.running_order(cells))
    table = table.loc[order.sort_values(list(order), kind="stable").index]
    answered = table[response].notna()
    # Data that is set on a whole timeline is written on each of its screens.
    data = table[list(describing)].fillna("")
    has_unanswered_neighbour = pd.Series(False, table.index)
    for step in (1, -1):
        is_alike = data.eq(data.shift(step)).all(axis="columns")
        has_unanswered_neighbour |= is_alike & ~answered.shift(step, fill_value=True)
    is_marked = is_selected or describing or not cells.filter(programs.JSPSYCH_TAGS).columns.empty
    if has_unanswered_neighbour[answered].all() or not (is_marked or answered.all()):
        raise YokedError(
            f"Nothing says whether the {(~answered).sum():,} rows with no response are trials, or "
            "screens such as fixation and feedback. Leave the screens out, as in "
            '--where "stimulus!=+|Correct|Wrong". If every row is a trial, add '
            "--map trial=trial_index."
        )
