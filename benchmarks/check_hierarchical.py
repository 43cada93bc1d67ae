"""Hierarchical fits: convergence on real and simulated cohorts, and recovery against separate fits.

Run with ``python -m benchmarks.check_hierarchical [listeners] [learners] [patients]``.
"""

import sys
import time

import numpy as np

import yoked as yk
from benchmarks.cavanagh import cavanagh_trials
from benchmarks.norton import norton_trials
from yoked.analysis.fitting.hierarchical.results import HierarchicalFit
from yoked.analysis.fitting.hierarchical.sampling import fit_hierarchical
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Orientation, Tones
from yoked.models import ConservativePrior, Diffusion, Probabilistic


def sampled(label, task, observer, trials, interval=0.9) -> HierarchicalFit:
    start = time.process_time()
    fit = fit_hierarchical(task, observer, trials, interval=interval, warn=False)
    print(f"{label}: {time.process_time() - start:.0f} CPU s", fit.diagnostics, *fit.warnings)
    return fit


def simulated_listeners() -> None:
    task, listeners = Tones(sessions=("unbiased",)), draw_observers(Probabilistic(), 56, seed=1)
    trials = yk.simulate(task, listeners, seed=1)
    together = sampled("56 simulated listeners", task, Probabilistic(), trials).estimates
    alone = yk.fit(task, Probabilistic(), trials, interval=None, n_folds=0, warn=False).table
    for name in ("sigma_sensory", "p_distractor", "p_low"):
        truth = np.array([getattr(listener, name) for listener in listeners])
        errors = [np.sqrt(np.mean((table[name] - truth) ** 2)) for table in (together, alone)]
        held = (together[f"{name}_lower"] <= truth) & (truth <= together[f"{name}_upper"])
        print(f"  {name}: RMSE {errors[0]:.4f}, alone {errors[1]:.4f}; coverage {held.mean():.0%}")


def learners() -> None:
    if (trials := norton_trials()) is not None:
        sampled("11 people", Orientation(), ConservativePrior(), trials)


def patients() -> None:
    if (trials := cavanagh_trials()) is not None:
        formulas = {"drift": "0 + stim", "boundary": "C(dbs) + theta:conf:C(dbs)"}
        observer = Diffusion().fixing(p_lapse=0.05).varying(**formulas)
        print(*sampled("14 patients", None, observer, trials, 0.95).sentences(), sep="\n")


if __name__ == "__main__":
    checks = {"listeners": simulated_listeners, "learners": learners, "patients": patients}
    for name in sys.argv[1:] or checks:
        checks[name]()
