"""Whether the replications' verdicts hold over five seeds, and stand clear of their controls.

    python -m benchmarks.check_replications [NAME ...] [--out DIR] [--jobs N]

It fails if one seed reproduces a claim that another does not reproduce, or if a reproduced claim
has no control or is passed by it. Overall, a claim keeps its verdict only if every seed gives it,
and is otherwise inconclusive. `cued-counting` is costly, so it runs only if named, with one seed.
Give --out to keep the reports, and to resume.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from yoked.replications import replicate

PAPERS = ("moving-bump", "populations", "relevance", "expectation")
N_SEEDS = 5


def summary(claims: pd.DataFrame) -> pd.DataFrame:
    """Return a row a claim: the mean and range of its values, and the verdicts of its seeds."""
    return claims.groupby("claim", sort=False).agg(
        rule=("rule", "first"),
        mean=("measured", "mean"),
        least=("measured", "min"),
        most=("measured", "max"),
        control=("control", lambda names: " / ".join(names.unique())),
        control_mean=("control_measured", "mean"),
        control_passes=("control_passes", lambda passes: passes.eq(True).sum()),
        seeds=("verdict", lambda v: ", ".join(f"{n} {x}" for x, n in v.value_counts().items())),
        overall=("verdict", lambda v: v.iloc[0] if v.nunique() == 1 else "inconclusive"),
    )


def faults(claims: pd.DataFrame) -> Iterator[str]:
    """Name the claims whose verdicts contradict each other or their controls."""
    for claim, rows in claims.groupby("claim", sort=False):
        if len(set(rows["verdict"]) - {"inconclusive"}) > 1:
            yield f"The verdict turns on the seed: {claim}"
        reproduced = rows[rows["verdict"] == "reproduced"]
        if not reproduced["control_passes"].eq(False).all():
            yield f"Reproduced, but not clear of a control: {claim}"


def main() -> int:
    """Run the seeds, and print each paper's summary."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=PAPERS)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    options, found = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch)
        for name in options.names:
            claims = pd.concat(
                replicate(name, out / name / f"seed-{seed}", seed=seed, jobs=options.jobs)
                for seed in range(1 if name == "cued-counting" else N_SEEDS)
            )
            table = summary(claims).to_csv(sep="\t", float_format="%.3g")
            print(f"{name}\n{table}", flush=True)
            found += faults(claims)
    print("\n".join(found) or "No verdict contradicts another seed's, or its control.")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
