"""Do network twins resemble their people? On Norton's data, and on the demo's participants.

Run with ``python -m benchmarks.check_twins``. It takes about a minute.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from yoked.steps.step import Analysis
from yoked.steps.twins import Twins, scored_sessions
from yoked.study.cohort import Cohort
from yoked.study.creation import init
from yoked.study.store import add_trials
from yoked.virtual.demo import _PARTS, _simulated_study

NORTON = Path(__file__).parents[2] / "shared/data/behaviour/norton2019_changing_priors.csv"


def measure(cohort: Cohort) -> tuple[pd.DataFrame, float]:
    """Return each person's and their twins' effect in points, and the held-out score a trial."""
    fits, task = Analysis(cohort)[Twins], cohort.task
    assert fits is not None
    gaps = (fits.table["twin_accuracy"] - fits.table["person_accuracy"]).abs()
    print(f"  Largest gap in accuracy between a person and a twin: {100 * gaps.max():.1f} points")
    assert fits.table["matched"].all()
    parts = []
    for session in scored_sessions(cohort):
        answers = np.arange(len(session)), session.answer_index
        twins = [twin.model.probabilities(task, session) for twin in fits.twins(task, session)]  # type: ignore[attr-defined]
        right = {"person": session.choice_index == answers[1], "twin": np.mean(twins, 0)[answers]}
        labels = {name: session[name] for name in ("participant", "expectation")}
        parts.append(pd.DataFrame(labels | right)[session.scored])
    means = 100 * pd.concat(parts).groupby(["expectation", "participant"]).mean()
    scores = fits.scores
    assert scores is not None
    score = scores["held_out_log_likelihood"].sum() / scores["n_trials"].sum()
    return means.loc["likely"] - means.loc["rare"], score


def report(name: str, cohort: Cohort, *, points: float, r: float = -1, score: float = -9) -> bool:
    """Print what was measured, and say whether it meets these targets."""
    effects, found = measure(cohort)
    (people, twins), correlation = effects.mean(), effects["person"].corr(effects["twin"])
    is_met = abs(people - twins) <= points and correlation >= r and found >= score
    print(
        f"{name}: effect {twins:+.1f} points against {people:+.1f}, r = {correlation:.2f}, "
        f"held out {found:.4f} a trial: {'met' if is_met else 'MISSED'}"
    )
    return bool(is_met)


def main(folder: Path) -> bool:
    """Run every check."""
    met = []
    if NORTON.exists():
        table = pd.read_csv(NORTON).query("task == 'covert'")
        study = init(folder / "norton", task="orientation", seed=1)
        table = table.rename(columns={"response": "choice", "category": "answer"})
        add_trials(study, study.task.prepare(table))
        met.append(report("Norton", Cohort.load(study), points=3, r=0.9, score=-0.350))
    else:
        print(f"Norton: skipped, because {NORTON} is absent")
    for part in _PARTS:
        study = _simulated_study(folder, part, has_eeg=False, jobs=1)
        met.append(report(f"Demo, {part.task}", Cohort.load(study), points=5))
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch)))
