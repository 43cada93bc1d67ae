"""tiny-rnn on real people, and on choices in which it must find nothing more than is there."""

import sys
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

import yoked as yk
from benchmarks.measure import own_peak_mb
from benchmarks.norton import norton_trials
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Flicker, Orientation, Streams, Tones
from yoked.models import ConservativePrior, FixedCriterion, Probabilistic

NORTON_TARGET = -0.330
SIMULATED = (
    (Orientation(), FixedCriterion(), 11),
    (Orientation(), ConservativePrior(), 11),
    (Orientation(), ConservativePrior(), 3),
    (Tones(sessions=("unbiased",)), Probabilistic(), 12),
    (Flicker(), ConservativePrior(), 6),
    (Flicker(n_staircase=0, n_practice=92), ConservativePrior(), 300),  # quick to simulate
)


def score(task: yk.Task, trials: pd.DataFrame) -> tuple[float, str]:
    """Return the held-out log-likelihood of a trial, and what it cost."""
    start = time.process_time()
    scores = yk.fit_tiny_rnn(task, trials, seed=1).scores
    n_trials = scores["n_trials"].sum()
    cost = f"{n_trials:,} trials, {time.process_time() - start:.1f} CPU s"
    return scores["held_out_log_likelihood"].sum() / n_trials, cost


def true_score(task: yk.Task, observers: list[yk.Observer], trials: pd.DataFrame) -> float:
    """Score each participant's choices by the observer that made them, at its true values."""
    chosen = []
    for observer, (_, own) in zip(observers, trials.groupby("participant"), strict=True):
        for session in yk.Trials.from_table(task.prepare(own)).sessions():
            p = observer.for_task(task).predict(session)
            chosen.append(p[np.arange(len(session)), session.choice_index][session.scored])
    return float(np.log(np.concatenate(chosen)).mean())


def guessing_at_times(task: yk.Task, n_people: int) -> tuple[pd.DataFrame, float]:
    """Answer rightly, but guess on a quarter of the trials. Return them, and that rule's score."""
    rng = np.random.default_rng(1)
    sessions = [task.schedule(rng, session=1, cell=0) for _ in range(n_people)]
    trials = pd.concat(sessions, keys=range(n_people), names=["participant", "trial"]).reset_index()
    is_guess = rng.random(len(trials)) < 0.25
    trials["choice"] = np.where(is_guess, rng.choice(task.choices, len(trials)), trials["answer"])
    p_chosen = 0.25 / len(task.choices) + 0.75 * (trials["choice"] == trials["answer"])
    return trials, float(np.log(p_chosen[trials["phase"] == "main"]).mean())


def checks() -> Iterator[tuple[str, bool]]:
    if (norton := norton_trials()) is not None:
        found, cost = score(Orientation(), norton)
        yield f"Norton: {found:.4f}, target {NORTON_TARGET} ({cost})", found >= NORTON_TARGET
    for task, observer, n_people in SIMULATED:
        observers = draw_observers(observer, n_people, seed=1)
        trials = yk.simulate(task, observers, seed=1)
        (found, cost), true = score(task, trials), true_score(task, observers, trials)
        what = f"{n_people} simulated {observer.name} on {task.name}"
        yield f"{what}: {found:.4f}, that observer {true:.4f} ({cost})", found < true
    for n_people in (8, 32):
        task = Streams(n_streams=5)
        trials, true = guessing_at_times(task, n_people)
        found, cost = score(task, trials)
        yield f"{n_people} on five streams: {found:.4f}, the rule {true:.4f} ({cost})", found < true
    task = Orientation()
    trials = yk.simulate(task, FixedCriterion(), n_participants=11, seed=1)
    for seed in range(3):
        flips = np.random.default_rng(seed).choice(task.choices, len(trials))
        found, cost = score(task, trials.assign(choice=flips))
        yield f"Coin flips: {found:.4f}, chance {np.log(0.5):.4f} ({cost})", found <= np.log(0.5)


def main() -> None:
    n_missed = 0
    for line, is_met in checks():
        print(line if is_met else f"{line} MISSED", flush=True)
        n_missed += not is_met
    print(f"Peak memory, with the simulated tables: {own_peak_mb():.0f} MB")
    sys.exit(bool(n_missed))


if __name__ == "__main__":
    main()
