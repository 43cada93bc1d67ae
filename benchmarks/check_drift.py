"""Does a slow drift over the session pass for an effect in the flicker task? All is simulated.

Each person's single-trial measure is noise plus a drift that everybody shares, with no effect of
any condition. Each of the task's contrasts then gets a paired t test. A contrast that drift can
pass for has to be one that the report marks.
"""

import numpy as np
import pandas as pd
from scipy.stats import ttest_1samp

import yoked as yk
from yoked.core.table import is_scored
from yoked.experiments import Flicker
from yoked.stats.drift import Drifts

N_STUDIES, MOST_FALSE_POSITIVES = 2000, 0.07
NEUTRAL = {
    "expected or neutral": yk.Contrast("context", "expected", "neutral"),
    "likely or neutral": yk.Contrast("expectation", "likely", "neutral"),
}
"""The ANOVAs compare these too. No order balances them against a curved drift."""
DRIFTS = {
    "linear": lambda x: x,
    "settling": lambda x: 1 - np.exp(-x / 0.15),
    "late": lambda x: x**4,
    "arch": lambda x: np.sin(np.pi * x),
    "wave": lambda x: np.sin(2 * np.pi * x) / 2,
}
SIZES = (0.1, 0.3, 1, 3)
"""From a drift's lowest to its highest, in SDs of one trial."""


def false_positives(task: Flicker, n_people: int) -> pd.DataFrame:
    """Return each contrast's highest share of significant studies, and whether it is marked."""
    contrasts = {"planned": task.contrast, "planned EEG": task.eeg_contrast}
    contrasts |= {**task.further_contrasts, **NEUTRAL}
    weights: dict[str, list] = {name: [] for name in contrasts}
    tables = []
    for number in range(n_people):
        table = yk.draw_schedule(task, seed=1, participant=f"p{number}", cell=number % task.n_cells)
        table = table[is_scored(table.assign(choice=table["answer"]))]
        tables.append(table)
        for name, contrast in contrasts.items():
            level, versus = (table[contrast.column] == x for x in (contrast.level, contrast.versus))
            weights[name].append(level / level.sum() - versus / versus.sum())
    rng, drifts, rates = np.random.default_rng(0), Drifts(pd.concat(tables, ignore_index=True)), {}
    for name, rows in weights.items():
        # A person's difference is a weighted sum of trials, so its noise is drawn in one go.
        each = np.array(rows)
        noise = rng.standard_normal((N_STUDIES, n_people)) * np.linalg.norm(each, axis=1)
        shifts = [each @ drift(np.linspace(0, 1, each.shape[1])) for drift in DRIFTS.values()]
        worst = [max(_significant(noise + size * x) for size in SIZES) for x in shifts]
        contrast = contrasts[name]
        is_marked = drifts.could_pass_for(contrast.column, [contrast.level, contrast.versus])
        rates[name] = {"linear": worst[0], "worst": max(worst), "marked": is_marked}
    return pd.DataFrame(rates.values(), list(rates))


def _significant(differences: np.ndarray) -> float:
    return float(np.mean(ttest_1samp(differences, 0, axis=1).pvalue < 0.05))


def main() -> None:
    rates = {"one order, 20": false_positives(Flicker(counterbalance_contexts=False), 20)}
    rates |= {f"counterbalanced, {n}": false_positives(Flicker(), n) for n in (12, 19, 20, 32)}
    table = pd.concat(rates)
    print(table.to_string(float_format="{:.1%}".format))
    assert table["worst"][~table["marked"]].max() <= MOST_FALSE_POSITIVES


if __name__ == "__main__":
    main()
