"""The paper's claims. Each rule is one of its numbers, a sign, a majority or a midpoint."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np
import pandas as pd
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from yoked.core.design import example_session
from yoked.experiments import Tones
from yoked.models import Probabilistic, RandomChoice, Signal
from yoked.models.observers.relevance import DecisionRule
from yoked.replications.claims import Claim
from yoked.replications.papers.relevance.listeners import Listeners
from yoked.replications.papers.relevance.measurements import STRATEGIES, Measures
from yoked.replications.verdicts import Rule, above, at_least, below, between, judged
from yoked.stats.group_tests import correlation
from yoked.stats.intervals import Interval, mean_interval
from yoked.support.seeds import derive_rng

_NOTHING = Interval(math.nan, math.nan, math.nan, 0)
_HALF = 0.5
_INTEGRATION_ERROR = 0.01
_SHUFFLED = "choices shuffled"
_RULE_WORDS = {"likelier": "giving the likelier answer", "matching": "matching probabilities"}


def every_claim(
    listeners: Listeners, measures: Measures, shuffled: Measures, seed: int
) -> Iterator[Claim]:
    """Yield the claims about the model, then about the analysis, then about people."""
    rng = derive_rng(seed, "controls")
    yield from _about_the_metric()
    yield from _special_cases(listeners.task)
    yield from _implied_by_the_model(listeners.task, measures, shuffled, rng)
    if listeners.guessers is not None:
        yield from _about_the_analysis(measures, shuffled, listeners.guessers, rng)
    people = measures.attentive.groupby("participant").mean(numeric_only=True)
    for claim, why_not in (*_about_people(measures, shuffled), *_about_expectations(people, rng)):
        if listeners.simulated:
            claim = replace(claim, verdict="not testable", note=f"{why_not} {claim.note}")
        yield claim
    yield from _about_the_sample(measures)


def _about_the_metric() -> Iterator[Claim]:
    noises = np.linspace(*Probabilistic.parameters()["sigma_sensory"].plausible, 6)
    heeding, discounting = (
        _span([kind(sigma_sensory=noise).relevance_metric() for noise in noises])
        for kind in (Signal, Probabilistic)
    )
    sweep = f"median and range over sensory noises of {noises[0]:g} to {noises[-1]:g}."
    yield judged(
        "The relevance metric is near 1 if every tone is taken for a signal",
        "about 1",
        above(_HALF),
        heeding,
        {"true beliefs": discounting},
        f"The Signal observer's metric: its {sweep}",
    )
    yield judged(
        "The relevance metric is near 0 if distractors are disregarded",
        "about 0",
        below(_HALF),
        discounting,
        {"Signal": heeding},
        f"The metric of a listener with true beliefs: its {sweep}",
    )


def _special_cases(task: Tones) -> Iterator[Claim]:
    trials, priors = example_session(task), (0.3, 0.4, 0.6, 0.7)

    def gaps(special: Signal | RandomChoice, general: Probabilistic) -> Interval:
        first, second = (
            np.array([each.with_values({"p_low": p}).predict(trials) for p in priors])
            for each in (special, general)
        )
        return _span(np.abs(first - second).mean(axis=(1, 2)).tolist())

    for rule in get_args(DecisionRule):
        usual = Probabilistic(decision_rule=rule)
        limits: dict[str, tuple[Signal | RandomChoice, float]] = {
            "Signal is the Probabilistic strategy with no": (Signal(decision_rule=rule), 1e-12),
            "Random Choice is the Probabilistic strategy with only": (RandomChoice(), 0.99),
        }
        for opening, (special, p_distractor) in limits.items():
            yield judged(
                f"{opening} distractors, {_RULE_WORDS[rule]}",
                "a special case",
                below(_INTEGRATION_ERROR),
                gaps(special, replace(usual, p_distractor=p_distractor)),
                {f"p_distractor {usual.p_distractor:g}": gaps(special, usual)},
                f"The mean gap in P(high) at p_distractor = {p_distractor:g}: its median and range "
                f"over p_low of {priors[0]} to {priors[-1]}. The claim is a gap of 0, and the "
                "limit is the error of yoked's integration.",
            )


def _implied_by_the_model(
    task: Tones, measures: Measures, shuffled: Measures, rng: np.random.Generator
) -> Iterator[Claim]:
    unbiased = measures.unbiased
    yield _against_shuffled(
        measures,
        shuffled,
        "Accuracy is lower with two distractors than with one",
        "61-75% against 57-89%",
        below(0),
        lambda rows: mean_interval(100 * (rows["accuracy_2"] - rows["accuracy_1"])),
        "Two minus one, in percentage points.",
    )
    metric, accuracy = unbiased["relevance_metric"], unbiased["accuracy"]
    from_noise_alone = unbiased["sigma_sensory"].map(
        lambda noise: Probabilistic(sigma_sensory=noise).for_task(task).relevance_metric(),
        na_action="ignore",
    )
    yield judged(
        "The relevance metric falls as accuracy rises",
        "negative",
        below(0),
        _spearman(metric, accuracy),
        {
            "listeners shuffled": _spearman(_shuffled(metric, rng), accuracy),
            "all with the same beliefs": _spearman(from_noise_alone, accuracy),
        },
        "Spearman's correlation over listeners. With the same beliefs, only their fitted sensory "
        "noise differs.",
    )


def _about_the_analysis(
    measures: Measures, shuffled: Measures, guessers: tuple[str, ...], rng: np.random.Generator
) -> Iterator[Claim]:
    published_low, _ = proportion_confint(56, 56, method="wilson")
    for who, rule in (("most", above(_HALF)), ("all", at_least(published_low))):
        yield _against_shuffled(
            measures,
            shuffled,
            f"BIC picks the Probabilistic strategy for {who} who use it while learning",
            "56 of 56",
            rule,
            lambda rows: _share(_best(rows) == "probabilistic"),
            "The share of simulated listeners, in the unbiased session. Their prior moves from "
            "trial to trial, which none of the three strategies allows for. 56 of 56 has a 95% "
            f"interval from {published_low:.3f}.",
        )
    is_picked = measures.biased.groupby("participant")["best"].first() == "random-choice"
    is_guesser = is_picked.index.isin(guessers)

    def lead(picked: pd.Series) -> Interval:
        hits, false = picked[is_guesser], picked[~is_guesser]
        counts = (hits.sum(), len(hits), false.sum(), len(false))
        low, high = confint_proportions_2indep(*counts, method="newcomb")
        return Interval(hits.mean() - false.mean(), low, high, len(picked))

    yield judged(
        "BIC tells random choosers from the rest in the biased sessions",
        "2 of 48 singled out",
        above(0),
        lead(is_picked),
        {"listeners shuffled": lead(_shuffled(is_picked, rng))},
        "The share taken for random choosers, among those who are less among those who are not.",
    )


def _about_people(measures: Measures, shuffled: Measures) -> Iterator[tuple[Claim, str]]:
    """Yield each claim with the reason why simulated listeners cannot test it."""
    judge = partial(_against_shuffled, measures, shuffled)

    def share_beating(rival: str, rows: pd.DataFrame) -> Interval:
        return _share(rows["probabilistic"] < rows[rival])

    def percent(column: str, rows: pd.DataFrame) -> Interval:
        return mean_interval(100 * rows[column])

    given = "Simulated listeners are given their strategy."
    for name, rival in {"Signal": "signal", "Random Choice": "random-choice"}.items():
        text = f"People fit the Probabilistic strategy better than {name}"
        note = "The share with a lower BIC in the unbiased session."
        yield judge(text, "56 of 56", above(_HALF), partial(share_beating, rival), note), given
    best = measures.biased.groupby("participant")["best"].first()
    for text, strategy, n_published, rule in (
        ("Most people keep the Probabilistic strategy", "probabilistic", 46, above(_HALF)),
        ("A few people choose at random", "random-choice", 2, between(0, _HALF)),
    ):
        claim = judged(
            f"{text} in biased sessions",
            f"{n_published} of 48",
            rule,
            _share(best == strategy),
            {_SHUFFLED: _share(_best(shuffled.unbiased) == strategy)},
            "The share with that lowest summed BIC. The control is of the unbiased session.",
        )
        yield claim, given
    for count, words, low, high in ((1, "one distractor", 57, 89), (2, "two distractors", 61, 75)):
        claim = judge(
            f"People's accuracy with {words} lies between {low}% and {high}%",
            f"{low}-{high}%",
            between(low, high),
            partial(percent, f"accuracy_{count}"),
            "Mean accuracy in %.",
        )
        yield claim, "Simulated accuracy follows from the noise that we chose."


def _about_expectations(
    people: pd.DataFrame, rng: np.random.Generator
) -> Iterator[tuple[Claim, str]]:
    biases = {
        "Internalized bias": ("internalized_bias", ""),
        "Model-free bias": ("model_free_bias", " The same prior sways a noisy listener more."),
    }
    for name, (bias, remark) in biases.items():
        for text, sign, rule, other in (
            (f"{name} rises with the relevance metric", "positive", above(0), "relevance_metric"),
            (f"{name} falls as accuracy rises", "negative", below(0), "accuracy"),
        ):
            claim = judged(
                text,
                sign,
                rule,
                _spearman(people[bias], people[other]),
                {"listeners shuffled": _spearman(_shuffled(people[bias], rng), people[other])},
                f"Spearman's correlation over listeners.{remark}",
            )
            yield claim, "Simulated priors are drawn independently of noise and relevance."
    histories = {
        "Short-term": ("previous_weight", "the previous trial's category"),
        "Long-term": ("long_term_shift", "the session's commoner category"),
    }
    for term, (column, category) in histories.items():
        signs = rng.permutation(np.resize([1, -1], len(people)))
        claim = judged(
            f"{term} history pulls people's choices towards the commoner category",
            "positive",
            above(0),
            people[column],
            {"categories shuffled": signs * people[column]},
            f"The learning observer's shift of prior towards {category}.",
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


def _against_shuffled(
    measures: Measures,
    shuffled: Measures,
    claim: str,
    published: str,
    rule: Rule,
    measure: Callable[[pd.DataFrame], Interval],
    note: str,
) -> Claim:
    """Judge a measure of the unbiased session."""
    controls = {_SHUFFLED: measure(shuffled.unbiased)}
    return judged(claim, published, rule, measure(measures.unbiased), controls, note)


def _best(sessions: pd.DataFrame) -> pd.Series:
    return sessions[STRATEGIES].dropna(how="all").idxmin(axis=1)


def _shuffled(values: pd.Series, rng: np.random.Generator) -> pd.Series:
    return pd.Series(values.to_numpy()[rng.permutation(len(values))], values.index)


def _spearman(x: pd.Series, y: pd.Series) -> Interval:
    pairs = pd.DataFrame({"x": x, "y": y}).dropna().rank()
    return correlation(pairs["x"], pairs["y"])


def _share(holds: pd.Series) -> Interval:
    if len(holds) < 2:
        return _NOTHING
    low, high = proportion_confint(holds.sum(), len(holds), method="wilson")
    # At 0 and at 1, rounding can leave the limit a hair short of the share itself.
    return Interval(holds.mean(), min(low, holds.mean()), max(high, holds.mean()), len(holds))


def _span(values: list[float]) -> Interval:
    """Stand the range over a sweep in for an interval, so that a verdict holds throughout it."""
    return Interval(np.median(values), min(values), max(values), len(values))
