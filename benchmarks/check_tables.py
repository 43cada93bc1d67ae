"""Whether published tables, as they are, give their known answers by commands alone.

    python -m benchmarks.check_tables

It needs ``../shared/data``. The table of counts is quick, and is among the tests.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from tests.cli.test_published_tables import by_commands
from tests.conftest import SHARED_DATA

DATA = SHARED_DATA / "behaviour"
BY_STIMULUS = {"drift": "0 + stim"}
BY_THETA = {
    "drift": "0 + stim:C(dbs)",
    "non_decision_s": "0 + C(dbs)",
    "boundary": "0 + C(dbs) + theta:conf:C(dbs)",
}
REVERSAL = "(theta:conf=HC:dbs=0) - (theta:conf=HC:dbs=1)"


def claims(root: Path) -> Iterator[tuple[str, bool]]:
    """Yield each result, and whether it is as it should be."""
    plain = pd.read_csv(DATA / "cavanagh2011_reference.csv").query("model == 'drift_by_stim'")
    theta = pd.read_csv(DATA / "cavanagh2011_reference_theta.csv")
    for name, formulas, reference in (("stim", BY_STIMULUS, plain), ("theta", BY_THETA, theta)):
        fit = {"models": ["diffusion"], "fixed": {"p_lapse": 0.05}, "n_folds": 0}
        table = DATA / "cavanagh2011_theta.csv"
        results = by_commands(root / name, table, "fit", fit=fit | {"formulas": formulas})
        ours = results("fits.tsv").set_index("participant")["log_likelihood"]
        gain = ours - reference.groupby("participant")["loglik"].sum()
        text = f"{name}: log-likelihood less the reference, {gain.min():.3f} to {gain.max():.3f}"
        yield text, bool((gain > -0.1).all())
    # The reference has t = 3.49, but two of its fits fall short of the maximum.
    test = results("coefficient_tests.tsv").set_index("term").loc[REVERSAL]
    yield (
        f"theta's effect, off minus on: t(13) = {test['t']:.2f}",
        test["t"] > 0 and test["p"] < 0.05,
    )

    groups = {"column": "platform", "planned": ["accuracy"]}
    table = DATA / "zorowitz2023_bandit.csv"
    results = by_commands(root / "bandit", table, "analyze", fit={"models": []}, groups=groups)
    t = results("groups/tests.tsv").set_index("measure").loc["accuracy", "t"]
    yield f"accuracy by platform: t = {t:.3f}", abs(t + 1.877) < 0.001


def main() -> int:
    """Print each result, and fail if any is wrong."""
    with tempfile.TemporaryDirectory() as root:
        found = list(claims(Path(root)))
    for text, holds in found:
        print("PASS" if holds else "FAIL", text)
    return int(not all(holds for _, holds in found))


if __name__ == "__main__":
    sys.exit(main())
