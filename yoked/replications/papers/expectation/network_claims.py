"""The paper's claims about its networks. Each is measured in the untrained networks too."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from yoked.analysis.dissection.circuit import KINDS, log_ratios, within_and_across, within_index
from yoked.experiments.six_stimuli import N_STIMULI
from yoked.replications.claims import Claim
from yoked.replications.papers.expectation.measurements import P_GO, Group, Results
from yoked.replications.papers.expectation.recipe import OFFSETS, STRONG, WEAK
from yoked.replications.verdicts import Rule, above, at_least, below, judged, ratio_interval
from yoked.stats.intervals import Interval
from yoked.stats.permutation import Array

Groups = dict[float, Group]

# The paper leaves these two choices open, so its claims are judged under each.
_SCORINGS = {"strict": "", "midpoint": ", with midpoint scoring"}
_WINDOWS = {"wiring": "", "late_wiring": ", clustering to the trial's end"}
_DIRECTIONS = {"excitation": (above, "stronger"), "inhibition": (below, "weaker")}


def claims(results: Results) -> Iterator[Claim]:
    """Yield the claims about behaviour, then those about the circuit."""
    for scoring in _SCORINGS:
        yield from _behaviour(results, scoring)
    yield from _clusters(results)
    for window in _WINDOWS:
        yield from _wiring(results, window)
    yield from _causes(results)


def _against_untrained(
    results: Results,
    claim: str,
    published: str,
    rule: Rule,
    measure: Callable[[Groups], Array | Interval],
    note: str,
) -> Claim:
    controls = {"untrained": measure(results.untrained)}
    return judged(claim, published, rule, measure(results.trained), controls, note)


def _behaviour(results: Results, scoring: str) -> Iterator[Claim]:
    judge, variant = partial(_against_untrained, results), _SCORINGS[scoring]

    def gap(group: Group, offset: float | None = None) -> Array:
        expected, _, unexpected = group.accuracy(scoring, offset).T
        return expected - unexpected

    yield judge(
        f"Networks learn more than to answer go{variant}",
        "high accuracy",
        above(100 * P_GO["expected"]),
        lambda groups: np.mean([g.accuracy(scoring)[:, 0] for g in groups.values()], axis=0),
        "Percent correct in the expected environment, averaged over each seed's two networks. "
        "The limit is what always answering go scores.",
    )
    for offset in OFFSETS:
        yield judged(
            f"Networks do best when expected, then neutral, then unexpected, at {offset}{variant}",
            "in that order",
            above(0),
            gap(results.trained[offset]),
            {
                "untrained": gap(results.untrained[offset]),
                "trained with go at 40%": gap(results.two_frequent, offset),
            },
            "The gap: expected minus unexpected, in points; neutral always lies between. With "
            "frozen weights, any bias towards go gives this order.",
        )
    yield judge(
        f"Networks are more accurate with stronger evidence{variant}",
        "as people are",
        above(0),
        lambda groups: (groups[STRONG].accuracy(scoring) - groups[WEAK].accuracy(scoring)).mean(1),
        "Trained and tested at 0.7 minus at 0.6, in points, over the three environments.",
    )
    yield judge(
        f"The effect of expectation is larger at 0.6, between networks{variant}",
        "larger",
        above(0),
        lambda groups: gap(groups[WEAK]) - gap(groups[STRONG]),
        "The gap of networks trained at 0.6 minus that of networks trained at 0.7, in points, "
        "paired by seed.",
    )
    yield judge(
        f"The effect of expectation is larger at 0.6, within a network{variant}",
        "larger, within people",
        above(0),
        lambda groups: np.mean([gap(g, WEAK) - gap(g, STRONG) for g in groups.values()], axis=0),
        "The same network's gap tested at 0.6 minus tested at 0.7, in points, averaged over each "
        "seed's two networks.",
    )


def _clusters(results: Results) -> Iterator[Claim]:
    judge = partial(_against_untrained, results)
    yield judge(
        "Each network has six clusters",
        "6",
        at_least(N_STIMULI),
        lambda groups: np.concatenate([(g["sizes"] > 0).sum(axis=1) for g in groups.values()]),
        "The stimuli that some unit prefers.",
    )
    yield judge(
        "Cluster 1 is more active at baseline",
        "more active",
        above(0),
        lambda groups: np.mean([g["baseline_excess"] for g in groups.values()], axis=0),
        "Its mean rate (0 to 1) before the stimulus minus that of the other units, averaged over "
        "each seed's two networks.",
    )


def _wiring(results: Results, window: str) -> Iterator[Claim]:
    judge, variant = partial(_against_untrained, results), _WINDOWS[window]

    def ratio(index: int, offset: float, groups: Groups) -> Interval:
        return ratio_interval(log_ratios(groups[offset][window])[:, index, 0])

    def accentuation(index: int, groups: Groups) -> Array:
        weak, strong = (np.subtract(*within_and_across(groups[x][window])) for x in OFFSETS)
        return (weak - strong)[:, index, 0]

    for index, kind in enumerate(KINDS):
        side, word = _DIRECTIONS[kind]
        for offset in OFFSETS:
            yield judge(
                f"Cluster 1's {kind} is {word} within than across, at {offset}{variant}",
                word,
                side(1),
                partial(ratio, index, offset),
                "Mean weight within over across.",
            )
        yield judge(
            f"That difference in {kind} is accentuated at 0.6{variant}",
            "accentuated",
            side(0),
            partial(accentuation, index),
            "Mean weight within minus across, at 0.6 minus at 0.7, paired by seed.",
        )


def _causes(results: Results) -> Iterator[Claim]:
    control, untrained = results.two_frequent, results.untrained[STRONG]

    def past_midpoint(group: Group, index: int) -> Array:
        indices = within_index(group["wiring"])[:, index]
        rare = np.ma.masked_invalid(indices[:, 2:]).mean(axis=1).filled(np.nan)
        return indices[:, 1] - (indices[:, 0] + rare) / 2

    for index, kind in enumerate(KINDS):
        side, _ = _DIRECTIONS[kind]
        yield judged(
            f"The pattern of {kind} comes from a stimulus being frequent",
            "from the bias",
            side(0),
            past_midpoint(control, index),
            {"untrained": past_midpoint(untrained, index)},
            "Stimuli 1 (go) and 2 (no-go) both come on 40% of trials. If frequency were the "
            "cause, cluster 2 would lie nearer cluster 1 than the rare ones, in (within - across) "
            "/ (within + across). The value is its distance from their midpoint.",
        )

    def bias(group: Group) -> Array:
        hits, rejections = group.rates_correct("midpoint")[: len(control.records)].T
        return 100 * (hits - rejections)

    yield judged(
        "The networks' bias towards go comes from its probability",
        "from the bias",
        above(0),
        bias(results.trained[STRONG]) - bias(control),
        {"untrained": bias(untrained) - bias(control)},
        "Hits minus correct rejections, in points with midpoint scoring, less that after training "
        "with go at 40%, paired by seed.",
    )
