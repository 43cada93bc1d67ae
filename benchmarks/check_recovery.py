"""Parameter and model recovery for 400 listeners of 600 trials from each tone observer.

They are two samples of 200, shown apart as well, since such figures vary between samples.
"""

import sys
from dataclasses import replace

import pandas as pd

import yoked as yk
from yoked.analysis.planning.recovery import LEVEL, Recovery
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Tones
from yoked.models import Probabilistic, RandomChoice, Signal

N_LISTENERS = 200
TASK, RIVALS = Tones(sessions=("unbiased",)), [Probabilistic(), Signal(), RandomChoice()]
LEAST_R = {"sigma_sensory": 0.94, "p_distractor": 0.55, "p_low": 0.80}
LEAST_MODEL_RECOVERY = 0.95
COVERAGE = (0.85, 0.95)


def by_simulate_and_fit() -> Recovery:
    """Do what `recover` does with the functions that real data goes through."""
    estimates, selections = [], []
    for true in RIVALS:
        listeners = draw_observers(true, N_LISTENERS, seed=1)
        trials = yk.simulate(TASK, listeners, seed=1)
        is_checked = true is RIVALS[0]
        level = LEVEL if is_checked else None
        table = yk.fit(TASK, RIVALS, trials, interval=level, n_folds=0, warn=False).table
        best = table.groupby("participant")["bic"].transform("min")
        selections.append(table.assign(simulated=true.name, chosen=table["bic"] == best))
        own = table[table["model"] == true.name]
        estimates += [
            own[["model", "participant"]].assign(
                parameter=name,
                true=[getattr(listener, name) for listener in listeners],
                fitted=own[name],
                lower=own[f"{name}_lower"],
                upper=own[f"{name}_upper"],
            )
            for name in (LEAST_R if is_checked else ())
        ]
    rivals = {each.name: each for each in RIVALS}
    return Recovery(pd.concat(estimates), pd.concat(selections), rivals, TASK.n_unbiased_trials)


def report(title: str, recovery: Recovery) -> list[str]:
    """Print the figures, and return the targets that they miss."""
    own = recovery.parameters().query("model == 'probabilistic'").set_index("parameter")
    print(f"\n{title}", own.drop(columns="model").round(3).to_string(), recovery.counts(), sep="\n")
    met = {name: own["r"][name] >= least for name, least in LEAST_R.items()}
    met["model recovery"] = recovery.confusion().to_numpy().diagonal().min() >= LEAST_MODEL_RECOVERY
    met["coverage"] = COVERAGE[0] <= own["coverage"].mean() <= COVERAGE[1]
    missed = [name for name, is_met in met.items() if not is_met]
    print(f"Targets missed: {', '.join(missed) or 'none'}")
    return missed


def main() -> None:
    first = by_simulate_and_fit()
    second = yk.recover(TASK, RIVALS, n_participants=N_LISTENERS, seed=1)
    report("By simulate and fit", first)
    report("By recover", second)
    others = second.estimates.assign(participant="other " + second.estimates["participant"])
    both = replace(
        first,
        estimates=pd.concat([first.estimates, others]),
        selections=pd.concat([first.selections, second.selections]),
    )
    sys.exit(bool(report("Both samples", both)))


if __name__ == "__main__":
    main()
