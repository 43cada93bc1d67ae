"""The paper's claims, each judged by a 95% interval over the repeats."""

import numpy as np
import pandas as pd

from yoked.analysis.ring.result import (
    ADAPTING,
    CAUSAL,
    ML,
    NETWORK,
    POPULATION_VECTOR,
    STATIC,
    WHOLE_PATH,
)
from yoked.replications.claims import Claim, judged
from yoked.replications.papers.moving_bump.measurements import SWEEPS, Results
from yoked.stats.intervals import mean_interval


def claims(results: Results) -> list[Claim]:
    """Judge the order of the decoders, and how near to optimal the networks come."""
    errors, bounds = results.usual(), results.usual("bound_deg")

    def ratio(claim: str, published: str, first: str, second: str, limit: float = 1) -> Claim:
        what = f"RMS error of '{first}' over that of '{second}'."
        return _below(claim, published, errors[first] / errors[second], limit, what)

    at_speeds = [results.at("speed_deg", speed) for speed in SWEEPS["speed_deg"]]
    return [
        ratio("The network beats the population vector", "lower error", NETWORK, POPULATION_VECTOR),
        ratio("The network beats the static ring", "lower error", NETWORK, STATIC),
        ratio("The network beats ML on single steps", "lower error", NETWORK, ML),
        ratio("ML beats the population vector", "no number", ML, POPULATION_VECTOR),
        ratio("Causal ML+v beats the network", "ML+v is the best possible", CAUSAL, NETWORK),
        ratio("Whole-path ML+v beats causal ML+v", "not in the paper", WHOLE_PATH, CAUSAL),
        _below(
            "The network's error is small",
            "no number",
            errors[NETWORK],
            2.1,
            "RMS error in degrees.",
        ),
        ratio("The network is close to the causal optimum", "close to optimal", NETWORK, CAUSAL, 2),
        ratio(
            "The network is close to the whole-path optimum, which sees the future",
            "close to optimal",
            NETWORK,
            WHOLE_PATH,
            2,
        ),
        ratio(
            "An adapting gain brings it within 1.2 times the causal optimum",
            "not in the paper",
            ADAPTING,
            CAUSAL,
            1.2,
        ),
        _below(
            "The network beats ML at every speed that it can follow",
            "not in the paper",
            pd.concat([each[NETWORK] / each[ML] for each in at_speeds], axis=1).max(axis=1),
            1,
            "The highest ratio of their errors in the sweep of speed.",
        ),
        _below(
            "Causal ML+v is near its Cramer-Rao bound",
            "optimal",
            errors[CAUSAL] / bounds[CAUSAL],
            1.2,
            "Its RMS error over the bound.",
        ),
    ]


def _below(claim: str, published: str, values: pd.Series, limit: float, what: str) -> Claim:
    value = mean_interval(values)
    note = (
        f"{what} The interval must lie below {limit:g}, a limit that is ours. "
        f"{np.sum(values < limit)} of {len(values)} repeats do."
    )
    return judged(claim, published, value, value.high < limit, note)
