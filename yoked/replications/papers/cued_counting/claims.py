"""The paper's claims. Accuracies are of the exact count, on scenes that training never drew."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from statsmodels.formula.api import ols

from yoked.experiments.counting import HELD_OUT_MARGIN_DEG
from yoked.replications.claims import Claim, judged
from yoked.replications.papers.cued_counting.measurements import (
    COLOUR,
    COMMONEST,
    CONJUNCTION,
    FEEDFORWARD,
    MAIN_TESTS,
    MODULATED,
    NEW_COLOURS,
    SHAPE,
    SIX_COLOURS,
    UNMODULATED,
    Results,
)
from yoked.stats.intervals import Interval

PUBLISHED = {
    (COLOUR, MODULATED): 89,
    (SHAPE, MODULATED): 74,
    (CONJUNCTION, MODULATED): 66,
    (COLOUR, UNMODULATED): 73,
    (NEW_COLOURS, UNMODULATED): 46,
}
_NEAR_CHANCE = 40
_AHEAD = "Points ahead of it on the same scenes. The interval must lie above 0."


def claims(results: Results) -> list[Claim]:
    """Judge the accuracies, the baselines and the dynamics."""
    return [*_accuracies(results), *_baselines(results), *_dynamics(results)]


def _accuracies(results: Results) -> Iterator[Claim]:
    for test in MAIN_TESTS:
        value, target = results.accuracy(test, MODULATED), PUBLISHED[test, MODULATED]
        note = "Percent correct on new scenes. It must reach the paper's."
        claim = f"The network counts by {test.lower()}"
        yield judged(claim, f"{target}%", value, value.mean >= target, note)
    value, target = results.accuracy(NEW_COLOURS, MODULATED), PUBLISHED[NEW_COLOURS, UNMODULATED]
    yield judged(
        "It counts by colours that were never a cue",
        f"above the baseline's {target}%",
        value,
        value.low > target,
        "Percent correct for blue and green. Training turned the other six colours' hues, but "
        f"kept every cue {HELD_OUT_MARGIN_DEG} degrees of hue from these. The interval must lie "
        "above the figure.",
    )
    value = results.accuracy(COLOUR, COMMONEST)
    note = "Percent correct for always answering 0, which the design sets. It must be near 30."
    yield judged("Chance is about 30%", "30%", value, value.low < 32 and value.high > 28, note)


def _baselines(results: Results) -> Iterator[Claim]:
    for test, published in ((COLOUR, "89% against 73%"), (NEW_COLOURS, "46% without")):
        value = results.advantage(test, UNMODULATED)
        claim = f"It beats the unmodulated network on {test.lower()}"
        yield judged(claim, published, value, value.low > 0, _AHEAD)
    seen, new = (results.accuracy(test, UNMODULATED) for test in (SIX_COLOURS, NEW_COLOURS))
    yield judged(
        "Without modulation, accuracy falls on new colours",
        "from 73% to 46%",
        new,
        new.high < seen.low,
        f"Percent correct, against {seen.mean:.1f} on the six trained colours. The two intervals "
        "must not overlap.",
    )
    for test in (SHAPE, CONJUNCTION):
        value = results.accuracy(test, UNMODULATED)
        note = f"Percent correct. The interval must lie below {_NEAR_CHANCE}, a limit that is ours."
        claim = f"Without modulation, {test.lower()} is not learnt"
        yield judged(claim, "failed to learn", value, value.high < _NEAR_CHANCE, note)
    for test in (*MAIN_TESTS, NEW_COLOURS):
        value = results.advantage(test, FEEDFORWARD)
        claim = f"It beats a plain convolutional network on {test.lower()}"
        yield judged(claim, "no number", value, value.low > 0, _AHEAD)
    note = "The paper's figure, from 30 of its own scenes. No language model was run here."
    yield Claim("GPT-4 does poorly", "36%", "not testable", note=note)


def _dynamics(results: Results) -> Iterator[Claim]:
    by_step = results.trajectories.explained.set_index(["step", "sample"])
    first, last = by_step.loc[1], by_step.loc[by_step.index.max()[0]]
    how = "of the first three components' variance. The bootstrap interval must lie above 0."
    rise = _bootstrap_interval(last["count"] - first["count"])
    lead = _bootstrap_interval(last["count"] - last["cue"])
    note = f"From the first step to the last, the rise in the count's share {how}"
    yield judged("The count emerges in the top area", "a figure", rise, rise.low > 0, note)
    note = f"The count's share minus the cue's, {how}"
    claim = "The last state reflects the count more than the cue"
    yield judged(claim, "a figure", lead, lead.low > 0, note)
    value = results.accuracy(COLOUR, "all gains removed")
    note = f"Percent correct on colour with every gain at 1. It must lie below {_NEAR_CHANCE}."
    yield judged("The gains carry the cue", "by design", value, value.high < _NEAR_CHANCE, note)
    slope = entropy_slope(results.rows(CONJUNCTION, MODULATED))
    yield judged(
        "Entropy, a stand-in for response time, rises with distractors",
        "not in the paper",
        slope,
        slope.low > 0,
        "Nats for each further distractor, at a fixed count, with conjunction cues. The interval "
        "must lie above 0. No person's response times were compared.",
    )


def entropy_slope(rows: pd.DataFrame) -> Interval:
    """Return the nats that a distractor adds at a fixed count, with a robust interval."""
    fit = ols("entropy ~ n_distractors + C(count)", rows).fit(cov_type="HC1")
    low, high = fit.conf_int().loc["n_distractors"]
    return Interval(fit.params["n_distractors"], low, high, len(rows))


def _bootstrap_interval(values: pd.Series) -> Interval:
    """Sample 0 is the estimate, and the others are its bootstrap samples."""
    low, high = np.quantile(values.drop(0), [0.025, 0.975])
    return Interval(values[0], low, high, len(values) - 1)
