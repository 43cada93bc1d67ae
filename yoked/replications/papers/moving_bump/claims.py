"""The paper's claims, each judged by a 95% interval over the repeats."""

from collections.abc import Callable, Iterator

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
from yoked.replications.claims import Claim
from yoked.replications.papers.moving_bump.measurements import SWEEPS, Results
from yoked.replications.verdicts import below, judged

_Measure = Callable[[pd.DataFrame], pd.Series]
_ORDER = {
    "The network beats the population vector": (NETWORK, POPULATION_VECTOR, "lower error"),
    "The network beats the static ring": (NETWORK, STATIC, "lower error"),
    "The network beats ML on single steps": (NETWORK, ML, "lower error"),
    "Causal ML+v beats the network": (CAUSAL, NETWORK, "ML+v is the best possible"),
    "Whole-path ML+v beats causal ML+v": (WHOLE_PATH, CAUSAL, "not in the paper"),
    "An adapting gain beats a constant one": (ADAPTING, NETWORK, "not in the paper"),
}
_KNOBS = {"speed_deg": "speed", "noise_sd": "level of noise", "gain": "gain"}


def claims(results: Results) -> Iterator[Claim]:
    """Judge the order of the decoders, and how near to optimal the network comes."""
    errors, no_signal = results.usual(), results.shuffled["positions"]
    controls = {"steps shuffled": results.shuffled["steps"], "positions shuffled": no_signal}

    def in_controls(measure: _Measure) -> dict[str, pd.Series]:
        return {name: measure(each) for name, each in controls.items()}

    for claim, (first, second, published) in _ORDER.items():
        ratio, note = _ratio(first, second), f"RMS error of '{first}' over that of '{second}'."
        yield judged(claim, published, below(1), ratio(errors), in_controls(ratio), note)
    ratio = _ratio(ML, POPULATION_VECTOR)
    yield judged(
        "ML beats the population vector",
        "no number",
        below(1),
        ratio(errors),
        {"positions shuffled": ratio(no_signal)},  # neither of the two uses the order of steps
        "The ratio of their RMS errors.",
    )
    yield judged(
        "The network is nearer to whole-path ML+v than to ML",
        "close to optimal",
        below(0),
        _past_midpoint(errors),
        in_controls(_past_midpoint),
        "Its RMS error less the mean of theirs, in degrees.",
    )
    for optimum in (CAUSAL, WHOLE_PATH):
        ratio = _ratio(NETWORK, optimum)
        note = "The ratio of their RMS errors. The paper's text gives no number for close."
        claim = f"The network is close to {optimum}"
        yield judged(claim, "close to optimal", None, ratio(errors), in_controls(ratio), note)
    for sweep, knob in _KNOBS.items():
        ratio = _ratio(NETWORK, ML)
        yield judged(
            f"The network beats ML at every {knob} in the sweep",
            "not in the paper",
            below(1),
            pd.concat([ratio(results.at(sweep, x)) for x in SWEEPS[sweep]], axis=1).max(axis=1),
            in_controls(ratio),
            "The highest ratio of their RMS errors.",
        )


def _ratio(first: str, second: str) -> _Measure:
    return lambda errors: errors[first] / errors[second]


def _past_midpoint(errors: pd.DataFrame) -> pd.Series:
    return errors[NETWORK] - (errors[ML] + errors[WHOLE_PATH]) / 2
