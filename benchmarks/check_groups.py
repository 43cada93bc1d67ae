"""How often the tests between people reject with no effect, and with a planted one.

Run it with ``python -m benchmarks.check_groups [N_STUDIES]``.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

import yoked as yk
from yoked.analysis.groups.effects import group_effects
from yoked.analysis.groups.people import People
from yoked.analysis.groups.values import behaviour_values, fitted_values
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Bandit
from yoked.models import QLearning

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


def people_of(sizes: tuple[int, ...], **covariates: np.ndarray) -> People:
    groups = np.repeat(list("abc")[: len(sizes)], sizes)
    table = pd.DataFrame({"group": groups, **covariates}).rename_axis("participant")
    return People.of(table, "group", ())


def count(table: pd.DataFrame, counts: Counter[str]) -> None:
    for row in table.dropna(subset="p_holm").itertuples():
        counts[f"{row.measure}: {row.test}, {row.effect}"] += row.p < 0.05
    counts["any, after Holm's correction"] += (table["p_holm"] < 0.05).any()


def normal_studies(
    sizes: tuple[int, ...], sds: tuple[int, ...], effect: float, n_studies: int
) -> Counter[str]:
    """The first group is `effect` of its SD higher, and twice that in the first condition."""
    rng, n, counts = np.random.default_rng(1), sum(sizes), Counter[str]()
    sd, shift = np.repeat(sds, sizes), effect * sds[0] * (np.arange(n) < sizes[0])
    index = pd.MultiIndex.from_product([range(n), list("xyz")], names=["participant", "cue"])
    for _ in range(n_studies):
        people = people_of(sizes, age=rng.normal(size=n))
        scores = pd.DataFrame({"score": sd * rng.normal(size=n) + shift}, people.table.index)
        cells = sd[:, None] * rng.normal(size=(n, 3)) @ MIXING.T + np.outer(shift, [2, 1, 1])
        tables = [scores, pd.DataFrame({"score": cells.ravel()}, index)]
        count(group_effects(tables, people).table, counts)
    return counts


def measured(n_participants: int, alpha: tuple[float, float], seed: int) -> pd.DataFrame:
    task, observer = Bandit(), QLearning().redeclaring("alpha", plausible=alpha)
    trials = yk.simulate(task, draw_observers(observer, n_participants, seed=seed), seed=seed)
    fits = yk.fit(task, QLearning(), trials, n_folds=0, interval=None, warn=False)
    behaviour = next(behaviour_values(yk.analyze_behaviour(task, trials)))
    return next(fitted_values(fits)).join(behaviour["accuracy"])


def bandit_studies(first: pd.DataFrame, second: pd.DataFrame, n_studies: int) -> Counter[str]:
    """Draw groups of 12 and 30 from pools of learners who were simulated and fitted."""
    rng, people, counts = np.random.default_rng(2), people_of((12, 30)), Counter[str]()
    for _ in range(n_studies):
        drawn = [
            pool.sample(n, replace=True, random_state=rng)
            for pool, n in ((first, 12), (second, 30))
        ]
        count(group_effects([pd.concat(drawn).set_axis(people.table.index)], people).table, counts)
    return counts


def show(title: str, counts: Counter[str], n_studies: int) -> float:
    print(f"{title} ({n_studies} studies)")
    for name, n_rejected in counts.items():
        print(f"  {n_rejected / n_studies:6.1%}  {name}")
    return max(counts.values()) / n_studies


def main(n_studies: int = 1000) -> None:
    slow, fast = measured(300, (0.1, 0.4), seed=1), measured(300, (0.3, 0.6), seed=2)
    rates = [
        show(f"No effect: {name}", normal_studies(*design, 0, n_studies), n_studies)
        for name, design in DESIGNS.items()
    ]
    rates.append(show("No effect: bandit", bandit_studies(slow, slow, n_studies), n_studies))
    n_planted = n_studies // 10
    show("Planted: 1 SD", normal_studies(*DESIGNS["equal"], 1, n_planted), n_planted)
    planted = bandit_studies(slow, fast, n_planted)
    show("Planted: learning rates 0.2 apart", planted, n_planted)
    print(f"The highest false-positive rate was {max(rates):.1%}.")
    is_found = planted["q-learning.alpha: contrast, a minus b"] > 0.8 * n_planted
    if max(rates) > MOST_FALSE_POSITIVES or not is_found:
        sys.exit("FAILED")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
