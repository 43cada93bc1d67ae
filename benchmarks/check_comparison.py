"""How often the comparison says that the true, fitted model fails, and that a wrong one does.

Run it with ``python -m benchmarks.check_comparison [N_STUDIES]``.
"""

import sys
import warnings

import yoked as yk
from yoked.analysis.comparison.findings import findings
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Orientation
from yoked.models import ConservativePrior, FixedCriterion

N_PARTICIPANTS = 12


def main(n_studies: int = 60) -> None:
    warnings.simplefilter("ignore", yk.YokedWarning)  # some fits end on a bound
    task, true, wrong = Orientation(n_trials=400), ConservativePrior(), FixedCriterion()
    counts = {(kind, model.name): 0 for kind in ("effect", "weights") for model in (true, wrong)}
    for seed in range(n_studies):
        drawn = draw_observers(true.for_task(task), N_PARTICIPANTS, seed=seed)
        people = yk.simulate(task, drawn, seed=seed)
        fits = yk.fit(task, [true, wrong], people, seed=seed, n_folds=0)
        comparison = yk.compare(task, people, yk.replay(task, fits, people, seed=seed))
        effect, weights = (finding.text for finding in findings(comparison, "people"))
        blamed = {"effect": effect.rpartition("clearly differed")[0], "weights": weights}
        for kind, name in counts:
            counts[kind, name] += name in blamed[kind]
    for (kind, name), count in counts.items():
        print(f"{name} was said to miss the {kind} in {count} of {n_studies} studies")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
