"""The paper's claims. It gives few numbers, so the rule behind each verdict is ours."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from statsmodels.stats.proportion import proportion_confint

from yoked.core.design import example_session
from yoked.experiments import Tones
from yoked.models import Probabilistic, RandomChoice, Signal
from yoked.replications.claims import Claim, judged
from yoked.replications.papers.relevance.listeners import Listeners
from yoked.replications.papers.relevance.measurements import Measures
from yoked.stats.group_tests import correlation
from yoked.stats.intervals import Interval, mean_interval

NEARLY_ALL = 0.9
_NOTHING = Interval(math.nan, math.nan, math.nan, 0)
_NEARLY_ALL = f"; at least {NEARLY_ALL} reproduces it."


def every_claim(listeners: Listeners, measures: Measures) -> Iterator[Claim]:
    """Yield the claims about the model, then about the analysis, then about people."""
    yield from _about_the_model(listeners.task)
    yield from _implied_by_the_model(measures.unbiased)
    if listeners.guessers is not None:
        yield from _about_the_analysis(measures, listeners.guessers)
    for claim, why_not in _about_people(measures):
        if listeners.simulated:
            claim = replace(claim, verdict="not testable", note=f"{why_not} {claim.note}")
        yield claim
    yield from _about_the_sample(measures)


def _about_the_model(task: Tones) -> Iterator[Claim]:
    signal_only, discounting = Signal(), Probabilistic(sigma_sensory=0.1)
    yield _claim(
        "The relevance metric is near 1 if every tone is taken for a signal",
        "about 1",
        _exactly(signal_only.relevance_metric()),
        lambda metric: metric.mean > 0.9,
        "The Signal observer's metric; above 0.9 reproduces it.",
    )
    yield _claim(
        "The relevance metric is near 0 if distractors are disregarded",
        "about 0",
        _exactly(discounting.relevance_metric()),
        lambda metric: metric.mean < 0.1,
        "The metric of a listener with true beliefs and a sensory noise of 0.1; below 0.1 "
        "reproduces it. It rises with noise, even where the beliefs stay true.",
    )
    trials = example_session(task)
    limits = {
        "Signal is the Probabilistic strategy with no distractors": (Signal(p_low=0.7), 1e-12),
        "Random Choice is the Probabilistic strategy with only distractors": (
            RandomChoice(p_low=0.7),
            0.99,
        ),
    }
    for text, (special, p_distractor) in limits.items():
        general = Probabilistic(p_distractor=p_distractor, p_low=0.7)
        yield _claim(
            text,
            "a special case",
            _exactly(np.abs(general.predict(trials) - special.predict(trials)).mean()),
            lambda gap: gap.mean < 0.01,
            f"The mean gap in P(high) at p_distractor = {p_distractor:g} and p_low = 0.7; below "
            "0.01 reproduces it. yoked's listener always gives the likelier category, so with "
            "no evidence it follows its prior every time, where Random Choice only matches it."
            if p_distractor > 0.5
            else "The mean gap in P(high) as p_distractor nears 0; below 0.01 reproduces it.",
        )


def _implied_by_the_model(unbiased: pd.DataFrame) -> Iterator[Claim]:
    yield _claim(
        "Accuracy is lower with two distractors than with one",
        "61-75% against 57-89%",
        mean_interval(100 * (unbiased["accuracy_2"] - unbiased["accuracy_1"])),
        lambda difference: difference.high < 0,
        "Two minus one, in percentage points; an interval below 0 reproduces it.",
    )
    yield _correlation(
        "The relevance metric falls as accuracy rises",
        "negative",
        unbiased["relevance_metric"],
        unbiased["accuracy"],
        " Both follow sensory noise, so this sign needs no difference in how distractors are "
        "treated.",
    )


def _about_the_analysis(measures: Measures, guessers: tuple[str, ...]) -> Iterator[Claim]:
    unbiased, best = measures.unbiased, measures.biased.groupby("participant")["best"].first()
    yield _claim(
        "BIC picks the Probabilistic strategy for listeners who use it while learning",
        "56 of 56",
        _share(unbiased["probabilistic"] < unbiased[["signal", "random-choice"]].min(axis=1)),
        lambda share: share.mean >= NEARLY_ALL,
        f"The share of simulated listeners, in the unbiased session{_NEARLY_ALL} Their prior "
        "moves from trial to trial, which none of the three strategies allows for.",
    )
    yield _claim(
        "BIC tells random choosers from the rest in the biased sessions",
        "2 of 48 singled out",
        _share(best == np.where(best.index.isin(guessers), "random-choice", "probabilistic")),
        lambda share: share.mean >= NEARLY_ALL and (best[list(guessers)] == "random-choice").all(),
        f"The share given their true strategy; at least {NEARLY_ALL}, with both planted random "
        "choosers found, reproduces it.",
    )


def _about_people(measures: Measures) -> Iterator[tuple[Claim, str]]:
    """Yield each claim with the reason why simulated listeners cannot test it."""
    unbiased, best = measures.unbiased, measures.biased.groupby("participant")["best"].first()
    given = "Simulated listeners are given their strategy."
    for name, rival in {"Signal": "signal", "Random Choice": "random-choice"}.items():
        claim = _claim(
            f"People fit the Probabilistic strategy better than {name}",
            "56 of 56",
            _share(unbiased["probabilistic"] < unbiased[rival]),
            lambda share: share.mean >= NEARLY_ALL,
            f"The share with a lower BIC in the unbiased session{_NEARLY_ALL}",
        )
        yield claim, given
    for text, strategy, n_published in (
        ("Most people keep the Probabilistic strategy in biased sessions", "probabilistic", 46),
        ("A few people choose at random in biased sessions", "random-choice", 2),
    ):
        share = _share(best == strategy)
        low, high = proportion_confint(n_published, 48, method="wilson")
        note = (
            "The share with that lowest summed BIC; a share within the published one's 95% "
            f"interval, {low:.2f} to {high:.2f}, reproduces it."
        )
        yield _claim(text, f"{n_published} of 48", share, _within(low, high), note), given
    for count, words, low, high in ((1, "one distractor", 57, 89), (2, "two distractors", 61, 75)):
        accuracy = 100 * unbiased[f"accuracy_{count}"]
        claim = _claim(
            f"People's accuracy with {words} lies between {low}% and {high}%",
            f"{low}-{high}%",
            mean_interval(accuracy),
            _within(low, high),
            f"Mean accuracy in %, of listeners who range from {accuracy.min():.0f} to "
            f"{accuracy.max():.0f}; a mean in the published range reproduces it.",
        )
        yield claim, "Simulated accuracy follows from the noise that we chose."
    yield from _about_expectations(
        measures.attentive.groupby("participant").mean(numeric_only=True)
    )


def _about_expectations(people: pd.DataFrame) -> Iterator[tuple[Claim, str]]:
    biases = {"Internalized bias": "internalized_bias", "Model-free bias": "model_free_bias"}
    for name, bias in biases.items():
        for text, sign, other in (
            (f"{name} rises with the relevance metric", "positive", "relevance_metric"),
            (f"{name} falls as accuracy rises", "negative", "accuracy"),
        ):
            claim = _correlation(text, sign, people[bias], people[other])
            yield claim, "Simulated priors are drawn independently of noise and relevance."
    histories = {
        "Short-term": ("previous_weight", "the previous trial's category"),
        "Long-term": ("long_term_shift", "the session's commoner category"),
    }
    for term, (column, category) in histories.items():
        claim = _claim(
            f"{term} history pulls people's choices towards the commoner category",
            "positive",
            mean_interval(people[column]),
            lambda shift: shift.low > 0,
            f"The learning observer's shift of prior towards {category}; an interval above 0 "
            "reproduces it.",
        )
        yield claim, "Simulated listeners are made to learn."


def _about_the_sample(measures: Measures) -> Iterator[Claim]:
    groups = (measures.unbiased.reset_index(), measures.biased, measures.attentive)
    n_unbiased, n_complete, n_analysed = (rows["participant"].nunique() for rows in groups)
    yield Claim(
        "56 people did the unbiased session, 48 all three, and 46 entered the analysis of bias",
        "56, 48, 46",
        "not testable",
        n_unbiased,
        note=f"A fact about the paper's sample. Here: {n_unbiased}, {n_complete}, {n_analysed}.",
    )
    accuracy = 100 * measures.unbiased["accuracy"]
    yield Claim(
        "Two example listeners were 85.1% and 64.8% right",
        "85.1%, 64.8%",
        "not testable",
        *mean_interval(accuracy)[:3],
        note="A fact about two people. Here is the mean accuracy in %, of listeners who range "
        f"from {accuracy.min():.1f} to {accuracy.max():.1f}.",
    )


def _claim(
    text: str, published: str, found: Interval, holds: Callable[[Interval], bool], note: str
) -> Claim:
    if math.isnan(found.low):
        note = "Too few listeners have the sessions or the columns that this needs."
        return Claim(text, published, "not testable", note=note)
    return judged(text, published, found, holds(found), note)


def _correlation(text: str, sign: str, x: pd.Series, y: pd.Series, remark: str = "") -> Claim:
    pairs = pd.DataFrame({"x": x, "y": y}).dropna().rank()
    return _claim(
        text,
        sign,
        correlation(pairs["x"], pairs["y"]),
        lambda rho: rho.low > 0 if sign == "positive" else rho.high < 0,
        f"Spearman's correlation over {len(pairs)} listeners; a wholly {sign} interval "
        f"reproduces it.{remark}",
    )


def _share(holds: pd.Series) -> Interval:
    if len(holds) < 2:
        return _NOTHING
    limits = proportion_confint(holds.sum(), len(holds), method="wilson")
    return Interval(holds.mean(), limits[0], limits[1], len(holds))


def _exactly(value: float) -> Interval:
    return Interval(value, value, value, 1)


def _within(low: float, high: float) -> Callable[[Interval], bool]:
    return lambda found: bool(low <= found.mean <= high)
