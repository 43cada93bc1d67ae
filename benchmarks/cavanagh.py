"""The 14 patients of Cavanagh and colleagues (2011), if their data lies beside the project."""

from pathlib import Path

import pandas as pd

FILE = Path(__file__).resolve().parents[2] / "shared/data/behaviour/cavanagh2011_theta.csv"


def cavanagh_trials() -> pd.DataFrame | None:
    if not FILE.is_file():
        print(f"Leaving out the patients, since there is no {FILE}")
        return None
    return pd.read_csv(FILE)
