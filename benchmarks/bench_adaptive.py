"""QUEST+ against the `questplus` package, on the same grids and the same answers.

A trial is one choice of stimulus and one update. The first trial also fills the table of
probabilities, which `questplus` does at once from a formula and yoked by calling `predict`.
"""

import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

import yoked as yk
from benchmarks.measure import Failure, Row, each_of, median_seconds
from yoked.experiments.contrast import CONTRASTS, GRID, ContrastDetection
from yoked.models import Weibull

TASK = ContrastDetection()
N_TRIALS = 100
FINE_GRID = {
    "threshold": CONTRASTS,
    "slope": np.linspace(1, 6, 11),
    "p_lapse": np.linspace(0, 0.1, 6),
}


def rows() -> Iterator[Row | Failure]:
    yield from each_of(
        {"contrast's grid": partial(_rows, GRID), "a fine grid": partial(_rows, FINE_GRID)}
    )


def _rows(grid: Mapping[str, Any]) -> Iterator[Row]:
    from questplus import QuestPlus

    draws = np.random.default_rng(0).random(N_TRIALS)
    answers = np.random.default_rng(1).choice(TASK.choices, N_TRIALS).tolist()
    picked: dict[str, list[float]] = {}

    def is_right(contrast: float, draw: float) -> bool:
        return draw < 0.99 - 0.49 * np.exp(-((contrast / 0.02) ** 3))

    def new_peer() -> Any:
        return QuestPlus(
            stim_domain={"intensity": CONTRASTS},
            param_domain={
                "threshold": grid["threshold"],
                "slope": list(grid["slope"]),
                "lower_asymptote": [0.5],
                "lapse_rate": np.divide(grid["p_lapse"], 2),  # half of our lapses are right
            },
            outcome_domain={"response": ["right", "wrong"]},
            func="weibull",
            stim_scale="linear",
        )

    def theirs() -> None:
        peer, picked["questplus"] = peers.pop(), []
        for draw in draws:
            stimulus = peer.next_stim
            response = "right" if is_right(stimulus["intensity"], draw) else "wrong"
            peer.update(stim=stimulus, outcome={"response": response})
            picked["questplus"].append(stimulus["intensity"])

    def ours() -> None:
        history, picked["yoked"] = [], []
        for draw, answer in zip(draws, answers, strict=True):
            trial = {"contrast": 0.2, "answer": answer}
            trial |= placer.place(TASK, trial, history)
            other = "second" if answer == "first" else "first"
            history.append(
                trial | {"choice": answer if is_right(trial["contrast"], draw) else other}
            )
            picked["yoked"].append(trial["contrast"])

    start = time.process_time()
    placer = yk.QuestPlus(Weibull(), stimuli={"contrast": CONTRASTS}, grid=grid)
    for answer in TASK.choices:
        placer.place(TASK, {"contrast": 0.2, "answer": answer}, [])
    our_setup_s, start = time.process_time() - start, time.process_time()
    peers = [new_peer() for _ in range(3)]
    their_setup_s = (time.process_time() - start) / len(peers)
    seconds = median_seconds({"yoked": ours, "questplus": theirs}, n_rounds=len(peers))
    n_same = np.equal(picked["yoked"], picked["questplus"]).sum()
    size = f"{np.prod([len(values) for values in grid.values()]):,} points"
    yield Row(
        f"a trial of QUEST+, {size} ({seconds['yoked'] / N_TRIALS * 1e3:.2f} ms)",
        "questplus",
        seconds["questplus"] / seconds["yoked"],
        100,
        f"the same stimulus on {n_same} of {N_TRIALS} trials",
    )
    yield Row(
        f"setting it up, once ({our_setup_s:.2f} s)", "questplus", their_setup_s / our_setup_s
    )
