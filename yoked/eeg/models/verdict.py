"""Which models explain the EEG, and whether one explains more than all the others."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from yoked.eeg.courses import ALPHA
from yoked.stats.group_tests import holm, paired_test
from yoked.support.results import shows

FEWEST_PARTICIPANTS = 6


@shows("winner", "tied", "ranking", "differences")
@dataclass(frozen=True)
class Verdict:
    """The tests of participants' mean scores over the window."""

    ranking: pd.DataFrame
    """A row a model, best first. `p_holm` is one-sided, and corrected for the number of models."""
    differences: pd.DataFrame
    """A row a pair: `model` minus `rival`, with its two-sided p."""
    best: str | None
    """The model that scores highest, among those that explain something."""
    tied: list[str]
    """The others that it does not reliably beat."""
    winner: str | None
    """The best, if it beats every other model, has a rival, and is no control."""

    @classmethod
    def of(cls, scores: pd.DataFrame, controls: Collection[str] = ()) -> "Verdict":
        """Judge scores, with a row a participant and a column a model.

        A winner must pass every one of its comparisons, so those need no correction.
        """
        names = scores.mean().sort_values(ascending=False, kind="stable").index.tolist()
        tests = pd.DataFrame([paired_test(scores[name]) for name in names])
        one_sided = np.where(tests["t"] > 0, tests["p"] / 2, 1 - tests["p"] / 2)
        p_holm = holm(np.where(tests["n"] >= FEWEST_PARTICIPANTS, one_sided, np.nan))
        ranking = tests.drop(columns=["t", "p"]).assign(p_holm=p_holm, explains=p_holm < ALPHA)
        ranking.insert(0, "model", names)
        pairs = [
            (first, second, *paired_test(scores[first] - scores[second]))
            for first, second in itertools.combinations(names, 2)
        ]
        differences = pd.DataFrame(pairs, columns=["model", "rival", *tests]).drop(columns="t")
        differences["p"] = differences["p"].where(differences["n"] >= FEWEST_PARTICIPANTS)
        best = next(iter(ranking.loc[ranking["explains"], "model"]), None)
        is_clear = (differences["p"] < ALPHA) & (differences["mean"] > 0)
        beaten = set(differences.loc[is_clear & (differences["model"] == best), "rival"])
        tied = [name for name in names if best and name != best and name not in beaten]
        winner = best if beaten and not tied and best not in controls else None
        ranking["wins"] = ranking["model"] == winner
        counts = {"n": "n_participants"}
        return cls(
            ranking.rename(columns=counts), differences.rename(columns=counts), best, tied, winner
        )
