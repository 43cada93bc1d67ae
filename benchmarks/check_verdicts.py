"""How often the headline names a wrong observer, over simulated studies of 12 people.

Each study draws its people, without repeats, from pools that are simulated and fitted once, with
parameters drawn evenly from the plausible ranges. So the studies overlap. An observer is the right
one only if it made more of the 12 than any other did, and has no identical rival.
"""

import sys

import numpy as np
import pandas as pd

import yoked as yk
from yoked.analysis.fitting.ranking import rank
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Orientation
from yoked.models import ConservativePrior, FixedCriterion, LearnedPrior

RIVALS = [FixedCriterion(), LearnedPrior(), ConservativePrior()]
GROUPS = {
    "all alike": (12, 0, 0),
    "11 and 1": (11, 1, 0),
    "9 and 3": (9, 3, 0),
    "7 and 5": (7, 5, 0),
    "6, 3 and 3": (6, 3, 3),
    "6 and 6": (6, 6, 0),
    "4, 4 and 4": (4, 4, 4),
    "identical observers": (12, 0, 0),
}
N_STUDIES = 30
"""Of each kind of group."""
POOL_SIZE = 80
N_TRIALS = (800, 200)
MOST_WRONG = 0.05


def fitted_pools(n_trials: int) -> list[list[pd.DataFrame]]:
    """Return, for each rival, the table of fits of each participant that it made."""
    task, pools = Orientation(n_trials=n_trials), []
    for seed, true in enumerate(RIVALS):
        trials = yk.simulate(task, draw_observers(true, POOL_SIZE, seed=seed), seed=seed)
        table = yk.fit(task, RIVALS, trials, interval=None, n_folds=0, warn=False).table
        pools.append([rows for _, rows in table.groupby("participant")])
    return pools


def study(pools: list[list[pd.DataFrame]], group: str, rng: np.random.Generator) -> dict[str, bool]:
    """Draw one study, and judge its headline and the observer of lowest summed BIC."""
    sizes = rng.permutation(GROUPS[group])
    table = pd.concat(
        pool[index]
        for pool, size in zip(pools, sizes, strict=True)
        for index in rng.choice(len(pool), size, replace=False)
    )
    right = RIVALS[sizes.argmax()].name if (sizes == sizes.max()).sum() == 1 else None
    if group == "identical observers":
        table = pd.concat([table, table[table["model"] == right].assign(model="its copy")])
        right = None
    ranking = rank(table).set_index("model")
    named = ranking.index[ranking["is_winner"]].tolist()
    return {
        "right": named == [right],
        "wrong": bool(named) and named != [right],
        "no winner": not named,
        "summed BIC wrong": ranking["bic"].idxmin() != right,
    }


def main() -> None:
    is_met = True
    for n_trials in N_TRIALS:
        pools, rng = fitted_pools(n_trials), np.random.default_rng(0)
        groups = [group for group in GROUPS for _ in range(N_STUDIES)]
        outcomes = pd.DataFrame([study(pools, group, rng) for group in groups], groups)
        counts = outcomes.groupby(level=0, sort=False).sum()
        counts.loc["all"] = counts.sum()
        print(f"\n{len(groups)} studies, {n_trials} trials a person", counts.to_string(), sep="\n")
        is_met &= outcomes["wrong"].mean() <= MOST_WRONG
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
