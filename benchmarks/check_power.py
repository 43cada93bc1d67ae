"""Power from a pool, against the noncentral t distribution and whole studies run in full."""

import sys
import time

import numpy as np
from scipy import stats

import yoked as yk
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Orientation
from yoked.models import ConservativePrior, FixedCriterion
from yoked.stats.t_test_power import rejection_rates

N_POOLS = 150
N_STUDIES = 300
SIZES = np.array([8, 24, 50])


def against_closed_form() -> bool:
    """Half of a difference's variance is the participant's own, and half is response noise."""
    rng, critical, holds = np.random.default_rng(1), stats.t.ppf(0.975, SIZES - 1), []
    for dz in (0, 0.4):
        truth = stats.ncf.sf(critical**2, 1, SIZES - 1, dz**2 * SIZES + 1e-12)
        pools = dz + np.sqrt(0.5) * (
            rng.normal(size=(N_POOLS, 200, 1)) + rng.normal(size=(N_POOLS, 200, 10))
        )
        found = np.array([rejection_rates(pool, SIZES, alpha=0.05, rng=rng) for pool in pools])
        rate, low, high = found.transpose(1, 0, 2)
        coverage = ((low <= truth) & (truth <= high)).mean(axis=0)
        print(f"dz = {dz}, n = {SIZES}: true {truth.round(3)}, mean {rate.mean(axis=0).round(3)}")
        print(f"  its 95% intervals held the truth in {coverage.round(2)}")
        holds += [*(coverage > 0.88), *(np.abs(rate.mean(axis=0) - truth) < 0.02)]
    return all(holds)


def against_whole_studies() -> bool:
    """Every participant of every study is simulated afresh, and analysed as real data would be."""
    task = Orientation(n_trials=120, run_lengths=(20, 40))
    observers = {"power": ConservativePrior(), "false_positive_rate": FixedCriterion()}
    start = time.process_time()
    row = yk.power(
        task, observers["power"], null=FixedCriterion(), n_participants=5, n_trials=120, seed=1
    ).table.iloc[0]
    pooled_s, holds = time.process_time() - start, []
    for name, observer in observers.items():
        n_significant = 0
        for seed in range(N_STUDIES):
            people = draw_observers(observer.for_task(task), 5, seed=seed)
            behaviour = yk.analyze_behaviour(task, yk.simulate(task, people, seed=seed))
            n_significant += behaviour.contrasts["p"][0] < 0.05
        low, high = stats.binomtest(int(n_significant), N_STUDIES).proportion_ci()
        limits = row[f"{name}_low"], row[f"{name}_high"]
        print(f"{name}: pool {row[name]:.3f} ({limits[0]:.3f} to {limits[1]:.3f}), ", end="")
        print(f"whole studies {n_significant / N_STUDIES:.3f} ({low:.3f} to {high:.3f})")
        holds.append(low <= limits[1] and limits[0] <= high)
    print(f"Whole studies took {(time.process_time() - start) / pooled_s - 1:.0f} times as long.")
    return all(holds)


if __name__ == "__main__":
    sys.exit(0 if all([against_closed_form(), against_whole_studies()]) else "They disagree.")
