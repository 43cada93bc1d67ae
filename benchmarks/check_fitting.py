"""Recovery and interval coverage of tone fits, over 200 listeners of 600 trials for each observer.

Run with ``python -m benchmarks.check_fitting``.
"""

import numpy as np

import yoked as yk
from yoked.analysis.population import draw_observers
from yoked.experiments import Tones
from yoked.models import Probabilistic, RandomChoice, Signal

N_LISTENERS = 200
TASK, RIVALS = Tones(sessions=("unbiased",)), [Probabilistic(), Signal(), RandomChoice()]


def parameters(listeners, table) -> None:
    covered, kept = [], ~table["warnings"].str.contains("not constrained").to_numpy()
    for name in ("sigma_sensory", "p_distractor", "p_low"):
        truth = np.array([getattr(listener, name) for listener in listeners])
        covered.append((table[f"{name}_lower"] <= truth) & (truth <= table[f"{name}_upper"]))
        r = np.corrcoef(truth, table[name])[0, 1]
        r_kept = np.corrcoef(truth[kept], table[name][kept])[0, 1]
        print(
            f"  {name}: r = {r:.3f} ({r_kept:.3f} without {(~kept).sum()} unconstrained); "
            f"90% intervals cover {covered[-1].mean():.1%}"
        )
    print(f"  pooled coverage: {np.mean(covered):.1%}")
    print(table["warnings"].value_counts().to_string())


def main() -> None:
    for true in RIVALS:
        listeners = draw_observers(true, N_LISTENERS, seed=1)
        trials = yk.simulate(TASK, listeners, seed=1)
        level = 0.9 if true is RIVALS[0] else None
        fits = yk.fit(TASK, RIVALS, trials, interval=level, n_folds=0, warn=False)
        winners = fits.bic_by_participant().idxmin(axis=1)
        print(f"{true.name}: BIC picks it for {(winners == true.name).mean():.1%}")
        if level:
            parameters(listeners, fits.table[fits.table["model"] == true.name])


if __name__ == "__main__":
    main()
