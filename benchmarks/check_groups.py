"""How often the tests between people reject with no effect, and with a planted one.

Run it with ``python -m benchmarks.check_groups [N_STUDIES]``.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

import yoked as yk
from yoked.analysis.groups.values import behaviour_values, fitted_values
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Bandit
from yoked.models import QLearning
from yoked.stats import between

MOST_FALSE_POSITIVES = 0.07
DESIGNS = {
    "equal": ((20, 20), (1, 1)),
    "small group varies more": ((8, 32), (3, 1)),
    "large group varies more": ((8, 32), (1, 3)),
    "three groups": ((8, 16, 32), (3, 2, 1)),
}
"""Each group's size and SD."""
# Conditions that are far from spherical.
MIXING = np.linalg.cholesky([[1, 0.9, 0.2], [0.9, 1, 0.3], [0.2, 0.3, 3]])


def count(p_values: dict[str, float], counts: Counter[str]) -> None:
    for name, p in p_values.items():
        counts[name] += p < 0.05
    counts["any, after Holm's correction"] += min(p_values.values()) * len(p_values) < 0.05


def normal_studies(
    sizes: tuple[int, ...], sds: tuple[int, ...], effect: float, n_studies: int
) -> Counter[str]:
    """The first group is `effect` of its SD higher, and twice that in the first condition."""
    rng, n, counts = np.random.default_rng(1), sum(sizes), Counter[str]()
    sd, shift = np.repeat(sds, sizes), effect * sds[0] * (np.arange(n) < sizes[0])
    ends, dummies = np.cumsum(sizes)[:-1], np.repeat(np.eye(len(sizes)), sizes, axis=0)[:, :-1]
    for _ in range(n_studies):
        age, scores = rng.normal(size=n), sd * rng.normal(size=n) + shift
        cells = sd[:, None] * rng.normal(size=(n, 3)) @ MIXING.T + np.outer(shift, [2, 1, 1])
        groups = np.split(scores, ends)
        mixed = between.mixed_anova(np.split(cells, ends), "group", ["cue"])
        adjusted = between.regression(np.column_stack([dummies, age]), scores)
        tests = {
            "contrast": between.welch_test(groups[0], groups[-1]),
            "one-way ANOVA": between.welch_anova(groups),
            **{f"mixed ANOVA, {name}": test for name, test in mixed.items()},
            "correlation": between.correlation_test(age, scores),
            "regression, group": adjusted[0],
            "regression, covariate": adjusted[-1],
        }
        count({name: test.p for name, test in tests.items()}, counts)
    return counts


def measured(n_participants: int, alpha: tuple[float, float], seed: int) -> pd.DataFrame:
    task, observer = Bandit(), QLearning().redeclaring("alpha", plausible=alpha)
    trials = yk.simulate(task, draw_observers(observer, n_participants, seed=seed), seed=seed)
    fits = yk.fit(task, QLearning(), trials, n_folds=0, interval=None, warn=False)
    behaviour = next(behaviour_values(yk.analyze_behaviour(task, trials)))
    return next(fitted_values(fits)).join(behaviour["accuracy"])


def bandit_studies(first: pd.DataFrame, second: pd.DataFrame, n_studies: int) -> Counter[str]:
    """Draw groups of 12 and 30 from pools of learners who were simulated and fitted."""
    rng, counts = np.random.default_rng(2), Counter[str]()
    for _ in range(n_studies):
        a, b = rng.choice(first.to_numpy(), 12), rng.choice(second.to_numpy(), 30)
        count(
            {name: between.welch_test(a[:, i], b[:, i]).p for i, name in enumerate(first)}, counts
        )
    return counts


def show(title: str, counts: Counter[str], n_studies: int) -> float:
    print(f"{title} ({n_studies} studies)")
    for name, n_rejected in counts.items():
        print(f"  {n_rejected / n_studies:6.1%}  {name}")
    return max(counts.values()) / n_studies


def main(n_studies: int = 1000) -> None:
    rates = [
        show(f"No effect: {name}", normal_studies(*design, 0, n_studies), n_studies)
        for name, design in DESIGNS.items()
    ]
    slow, fast = measured(150, (0.1, 0.4), seed=1), measured(150, (0.3, 0.6), seed=2)
    # These are cheap, and a rate from 1,000 studies has a standard error of 0.7 points.
    n_cheap = 20 * n_studies
    rates.append(show("No effect: bandit", bandit_studies(slow, slow, n_cheap), n_cheap))
    n_planted = n_studies // 10
    show("Planted: 1 SD", normal_studies(*DESIGNS["equal"], 1, n_planted), n_planted)
    planted = bandit_studies(slow, fast, n_planted)
    show("Planted: learning rates 0.2 apart", planted, n_planted)
    print(f"The highest false-positive rate was {max(rates):.1%}.")
    is_found = planted["q-learning.alpha"] > 0.8 * n_planted
    if max(rates) > MOST_FALSE_POSITIVES or not is_found:
        sys.exit("FAILED")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
