"""The bandit end to end: fitted twins against their makers, and the fits of 406 real people."""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

import yoked as yk
from benchmarks.bench_bandit import FILE
from yoked.experiments import Bandit
from yoked.models import QLearning, TwoRateQLearning

TASK = Bandit()
REFERENCES = {"q-learning": -23982.631, "two-rate-q-learning": -23311.689}


def played_by_hand(n_people: int, rng: np.random.Generator) -> pd.DataFrame:
    """Let Q-learners that differ play drawn sessions, without yoked's observers or outcomes."""
    sessions = []
    for number in range(n_people):
        table = yk.draw_schedule(TASK, seed=1, participant=f"q{number:03d}")
        alpha, beta, q, played = rng.uniform(0.1, 1), rng.uniform(1, 12), np.full(3, 0.5), []
        for p_rewards in table.filter(like="p_reward_").to_numpy():
            odds = np.exp(beta * q)
            arm = rng.choice(3, p=odds / odds.sum())
            reward = int(rng.random() < p_rewards[arm])
            played.append((TASK.choices[arm], reward, np.log(odds[arm] / odds.sum())))
            q[arm] += alpha * (reward - q[arm])
        table[["choice", "reward", "true_log_p"]] = pd.DataFrame(played)
        sessions.append(table.drop(columns="stimulus_seed").assign(source="by-hand"))
    return pd.concat(sessions, ignore_index=True)


def accuracy(trials: pd.DataFrame) -> float:
    return 100 * (trials["choice"] == trials["answer"]).mean()


def simulated() -> Iterator[tuple[str, bool]]:
    makers = played_by_hand(100, np.random.default_rng(1))
    truth = makers.pop("true_log_p").mean()
    fits = yk.fit(TASK, QLearning(), makers, interval=None, n_folds=0, warn=False)
    twins = yk.replay(TASK, fits, makers, n_repeats=5)
    theirs, ours = accuracy(makers), accuracy(twins)
    is_close = abs(ours - theirs) < 3 and "one_step_ahead" not in twins
    yield f"Q-learners are {theirs:.1f}% right, and their twins, left alone, {ours:.1f}%", is_close
    network = yk.fit_tiny_rnn(TASK, makers).scores["held_out_log_likelihood"].sum() / len(makers)
    yield f"tiny-rnn scores {network:.3f} a trial, below the truth's {truth:.3f}", network < truth


def real() -> Iterator[tuple[str, bool]]:
    if not FILE.is_file():
        print(f"Leaving out the real people, since there is no {FILE}")
        return
    people = pd.read_csv(FILE)
    fits = yk.fit(TASK, [QLearning(), TwoRateQLearning()], people, interval=None, warn=False)
    network = yk.fit_tiny_rnn(TASK, people).scores.set_index("participant")
    for name, rows in fits.table.set_index("participant").groupby("model"):
        total, reference = rows["log_likelihood"].sum(), REFERENCES[str(name)]
        is_as_good = total > reference - 0.1 * len(rows)
        yield f"{name} reaches {total:.1f}, and the reference {reference:.1f}", is_as_good
        ours, theirs = network["held_out_log_likelihood"], rows["held_out_log_likelihood"]
        yield (
            f"held out, tiny-rnn has {ours.sum() / len(people):.3f} a trial and {name} "
            f"{theirs.sum() / len(people):.3f}; it leads in {((ours - theirs) > 0).sum()} people",
            ours.sum() > theirs.sum(),
        )


if __name__ == "__main__":
    results = [*simulated(), *real()]
    for text, holds in results:
        print("ok    " if holds else "FAILED", text)
    sys.exit(not all(holds for _, holds in results))
