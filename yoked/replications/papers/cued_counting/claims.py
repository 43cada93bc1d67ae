"""The paper's claims. Accuracies are of the exact count, on scenes that training never drew."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from statsmodels.formula.api import ols

from yoked.replications.claims import Claim
from yoked.replications.papers.cued_counting.dynamics import Trajectories
from yoked.replications.papers.cued_counting.measurements import (
    COLOUR,
    COMMONEST,
    CONJUNCTION,
    FEEDFORWARD,
    MAIN_TESTS,
    MODULATED,
    NEW_COLOURS,
    SHAPE,
    SHUFFLED,
    SIX_COLOURS,
    UNMODULATED,
    UNTRAINED,
    Results,
)
from yoked.replications.verdicts import above, at_most, below, judged
from yoked.stats.intervals import Interval

PUBLISHED = {
    (COLOUR, MODULATED): 89,
    (SHAPE, MODULATED): 74,
    (CONJUNCTION, MODULATED): 66,
    (COLOUR, UNMODULATED): 73,
    (NEW_COLOURS, UNMODULATED): 46,
}
_EASIER = "Our scenes are easier than the paper's."


def claims(results: Results) -> list[Claim]:
    """Judge the accuracies, the baselines and the dynamics."""
    return [*_accuracies(results), *_baselines(results), *_dynamics(results)]


def _accuracies(results: Results) -> Iterator[Claim]:
    for test in MAIN_TESTS:
        yield judged(
            f"The network counts by {test.lower()}",
            f"{PUBLISHED[test, MODULATED]}%",
            None,
            results.accuracy(test, MODULATED),
            {SHUFFLED: results.accuracy(test, SHUFFLED)},
            f"Percent correct on new scenes. {_EASIER}",
        )
    yield _beats(
        results, "It counts by colours that were never a cue", "generalises", NEW_COLOURS, COMMONEST
    )
    yield judged(
        "Chance is about 30%",
        "30%",
        None,
        results.accuracy(COLOUR, COMMONEST),
        {UNTRAINED: results.accuracy(COLOUR, UNTRAINED)},
        "Percent correct for always answering 0, which our design sets to the paper's figure.",
    )


def _beats(results: Results, claim: str, published: str, test: str, rival: str) -> Claim:
    # With two new colours, half of the shuffled cues are right, so they are no control there.
    controls = (UNTRAINED,) if test == NEW_COLOURS else (UNTRAINED, SHUFFLED)
    return judged(
        claim,
        published,
        above(0),
        results.advantage(test, MODULATED, rival),
        {name: results.advantage(test, name, rival) for name in controls},
        f"Points ahead of '{rival}' on the same scenes.",
    )


def _baselines(results: Results) -> Iterator[Claim]:
    for test, published in ((COLOUR, "89% against 73%"), (NEW_COLOURS, "46% without")):
        claim = f"It beats the unmodulated network on {test.lower()}"
        yield _beats(results, claim, published, test, UNMODULATED)

    def fall(model: str) -> NDArray[np.float64]:
        return 100 * (results.correct(SIX_COLOURS, model) - results.correct(NEW_COLOURS, model))

    yield judged(
        "Without modulation, accuracy falls on new colours",
        "from 73% to 46%",
        above(0),
        fall(UNMODULATED),
        {UNTRAINED: fall(UNTRAINED)},
        "Points on the six trained colours less on blue and green.",
    )
    for test in (SHAPE, CONJUNCTION):
        yield judged(
            f"Without modulation, {test.lower()} is not learnt",
            "failed to learn",
            at_most(0),
            results.advantage(test, UNMODULATED, COMMONEST),
            {MODULATED: results.advantage(test, MODULATED, COMMONEST)},
            "Points ahead of always answering 0.",
        )
    for test in (*MAIN_TESTS, NEW_COLOURS):
        claim = f"It beats a plain convolutional network on {test.lower()}"
        yield _beats(results, claim, "no number", test, FEEDFORWARD)
    note = "The paper's figure, from 30 of its own scenes. No language model was run here."
    yield Claim("GPT-4 does poorly", "36%", "not testable", note=note)


def _dynamics(results: Results) -> Iterator[Claim]:
    rise, lead = _shares(results.trajectories)
    untrained_rise, untrained_lead = _shares(results.untrained_trajectories)
    how = "of the first three components' variance, with a bootstrap interval."
    yield judged(
        "The count emerges in the top area",
        "a figure",
        above(0),
        rise,
        {UNTRAINED: untrained_rise},
        f"From the first step to the last, the rise in the count's share {how}",
    )
    yield judged(
        "The last state reflects the count more than the cue",
        "a figure",
        above(0),
        lead,
        {UNTRAINED: untrained_lead},
        f"The count's share minus the cue's, {how}",
    )
    intact = results.correct(COLOUR, MODULATED)
    midpoint = (results.correct(COLOUR, COMMONEST) + intact) / 2
    yield judged(
        "The gains carry the cue",
        "by design",
        below(0),
        100 * (results.correct(COLOUR, "all gains removed") - midpoint),
        {"gains left in place": 100 * (intact - midpoint)},
        "Points on colour with every gain at 1, above the midpoint of chance and the intact score.",
    )
    yield judged(
        "Entropy, a stand-in for response time, rises with distractors",
        "not in the paper",
        above(0),
        entropy_slope(results.rows(CONJUNCTION, MODULATED)),
        {name: entropy_slope(results.rows(CONJUNCTION, name)) for name in (UNTRAINED, SHUFFLED)},
        "Nats for each further distractor, at a fixed count, with conjunction cues. No person's "
        "response times were compared.",
    )


def _shares(paths: Trajectories) -> tuple[Interval, Interval]:
    """Return the rise in the count's share of variance, and its last lead over the cue's."""
    by_step = paths.explained.set_index(["step", "sample"])
    first, last = by_step.loc[1], by_step.loc[by_step.index.max()[0]]
    return (
        _bootstrap_interval(last["count"] - first["count"]),
        _bootstrap_interval(last["count"] - last["cue"]),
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
