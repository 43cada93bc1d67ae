"""The trial-level labels that every task with changing probabilities shares."""

import numpy as np
import pandas as pd

from yoked.core.task import Contrast

LIKELY_MINUS_RARE = Contrast("expectation", "likely", "rare")
EXPECTATION_NOTE = (
    "Whether the right answer was the more probable one at the time (likely), the less probable "
    "one (rare), or neither (neutral)."
)


def expectation_labels(table: pd.DataFrame, p_column: str, choice: str) -> dict[str, pd.Series]:
    """Label each answer likely, rare or neutral, given the column that holds P(`choice`)."""
    if p_column not in table or "answer" not in table:
        return {}
    p_answer = np.where(table["answer"] == choice, table[p_column], 1 - table[p_column])
    labels = np.select([p_answer > 0.5, p_answer < 0.5], ["likely", "rare"], "neutral")
    is_known = table["answer"].notna() & table[p_column].notna()
    return {"expectation": pd.Series(labels, table.index, "str").where(is_known)}
