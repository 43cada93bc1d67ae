"""Parameter and model recovery for 200 listeners of 600 trials from each tone observer."""

import sys

import yoked as yk
from yoked.experiments import Tones
from yoked.models import Probabilistic, RandomChoice, Signal

LEAST_R = {"sigma_sensory": 0.94, "p_distractor": 0.55, "p_low": 0.80}
LEAST_MODEL_RECOVERY = 0.95
COVERAGE = (0.85, 0.95)


def main() -> None:
    observers = [Probabilistic(), Signal(), RandomChoice()]
    recovery = yk.recover(Tones(sessions=("unbiased",)), observers, n_participants=200, seed=1)
    parameters = recovery.parameters()
    own = parameters[parameters["model"] == "probabilistic"].set_index("parameter")
    worst, coverage = recovery.confusion().to_numpy().diagonal().min(), own["coverage"].mean()
    print(parameters.round(3).to_string(index=False), recovery.counts(), sep="\n\n")
    print(f"\n90% intervals: {coverage:.1%} for probabilistic, {recovery.coverage():.1%} in all")
    met = {name: own["r"][name] >= least for name, least in LEAST_R.items()}
    met["model recovery"] = worst >= LEAST_MODEL_RECOVERY
    met["coverage"] = COVERAGE[0] <= coverage <= COVERAGE[1]
    if missed := [name for name, is_met in met.items() if not is_met]:
        sys.exit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
