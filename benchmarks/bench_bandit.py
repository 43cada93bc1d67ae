"""Q-learning fitted to each of 406 people, against a loop over trials in Python with SciPy.

Both sides take three starts, and no intervals or folds. The peer is written twice: with NumPy
arrays, as such scripts usually are, and with plain floats, which is the fastest that Python gets.
Each peer is timed on every tenth person, and its time is scaled up to all.
"""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import yoked as yk
from benchmarks.measure import Row
from yoked.experiments import Bandit
from yoked.models import QLearning

TASK = Bandit()
STARTS = ((0.2, 2.0), (0.5, 5.0), (0.8, 12.0))
FILE = Path(__file__).resolve().parents[2] / "shared/data/behaviour/zorowitz2023_bandit.csv"


def rows() -> Iterator[Row]:
    if FILE.is_file():
        trials = TASK.prepare(pd.read_csv(FILE))
    else:
        print(f"Using simulated people, since there is no {FILE}")
        trials = yk.simulate(TASK, QLearning(), n_participants=406)
    _fit(trials[:90])  # loads the kernel
    start = time.process_time()
    ours = _fit(trials)
    ours_s = time.process_time() - start
    sample = TASK.as_trials(trials).sessions()[::10]
    for name, cost in (("NumPy arrays", _cost_with_arrays), ("floats", _cost_with_floats)):
        start = time.process_time()
        theirs = {session.key.participant: _peer_fit(cost, session) for session in sample}
        peer_s = (time.process_time() - start) * len(ours) / len(sample)
        lead = (ours - pd.Series(theirs)).mean()
        yield Row(
            f"Q-learning for {len(ours)} people ({ours_s:.1f} s)",
            f"SciPy and a loop over {name} ({peer_s:.0f} s, scaled from {len(sample)} people)",
            peer_s / ours_s,
            target=10,
            agreement=f"log-likelihood {lead:+.3f} a person",
        )


def _fit(trials: pd.DataFrame) -> pd.Series:
    fits = yk.fit(TASK, QLearning(), trials, interval=None, n_folds=0, warn=False)
    return fits.table.set_index("participant")["log_likelihood"]


def _peer_fit(cost: Callable[..., float], session: yk.Trials) -> float:
    data = (session.choice_index.tolist(), session["reward"].tolist())
    bounds = [(0, 1), (0, 30)]
    return -min(minimize(cost, x, data, method="L-BFGS-B", bounds=bounds).fun for x in STARTS)


def _cost_with_arrays(point: np.ndarray, choices: list[int], rewards: list[float]) -> float:
    (alpha, beta), q, total = point, np.full(3, 0.5), 0.0
    for choice, reward in zip(choices, rewards, strict=True):
        odds = np.exp(beta * q)
        total -= np.log(odds[choice] / odds.sum())
        q[choice] += alpha * (reward - q[choice])
    return total


def _cost_with_floats(point: np.ndarray, choices: list[int], rewards: list[float]) -> float:
    (alpha, beta), q, total = point.tolist(), [0.5] * 3, 0.0
    for choice, reward in zip(choices, rewards, strict=True):
        summed = math.exp(beta * q[0]) + math.exp(beta * q[1]) + math.exp(beta * q[2])
        total -= beta * q[choice] - math.log(summed)
        q[choice] += alpha * (reward - q[choice])
    return total
