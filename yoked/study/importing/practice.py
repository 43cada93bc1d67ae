"""Which trials are practice, in a file that has no `phase` column."""

import pandas as pd

from yoked.core.table_practice import practice_flag, practice_labels, says_yes
from yoked.study.importing import programs
from yoked.study.importing.account import Account
from yoked.support.errors import YokedError
from yoked.support.names import as_typed, listed, shown


def phases(cells: pd.DataFrame, account: Account) -> pd.Series | None:
    """Return each row's phase if the file marks practice, and refuse if it only seems to."""
    kinds = programs.row_kinds(cells)
    is_practice = programs.is_practice(kinds)
    why = f"by their place in {listed(kinds[is_practice].unique())}"
    if (flag := practice_flag(cells)) and not is_practice.any():
        is_practice, why = says_yes(cells[flag]), f"by the column '{flag}'"
    if is_practice.any():
        account.count(f"practice trials, {why}", is_practice.sum())
        return is_practice.map({True: "practice", False: "main"})
    if not flag and (found := practice_labels(cells)):
        name, labels = found
        options = ["--map", f"phase={shown(name)}", "--value", "phase:*=main"]
        for label in labels[:10]:
            options += ["--value", f"phase:{shown(label)}=practice"]
        raise YokedError(
            f"Column '{shown(name)}' holds '{shown(labels[0])}'. If such rows are practice, add "
            f"{' '.join(map(as_typed, options))}. If they are not, add --map phase= with no name."
        )
    return None
