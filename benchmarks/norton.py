"""The 11 people of Norton, Acerbi, Ma and Landy (2019), if their data lies beside the project."""

from pathlib import Path

import pandas as pd

_FILE = Path(__file__).resolve().parents[2] / "shared/data/behaviour/norton2019_changing_priors.csv"


def norton_trials() -> pd.DataFrame | None:
    if not _FILE.is_file():
        print(f"Leaving out the real people, since there is no {_FILE}")
        return None
    table = pd.read_csv(_FILE).query("task == 'covert'")
    return table.rename(columns={"response": "choice", "category": "answer"})
