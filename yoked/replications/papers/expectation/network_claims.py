"""The paper's claims about its networks."""

from collections.abc import Iterator

import numpy as np

from yoked.analysis.dissection.circuit import (
    KINDS,
    kruskal_dunn,
    log_ratios,
    within_and_across,
    within_index,
)
from yoked.experiments.six_stimuli import N_STIMULI
from yoked.replications.claims import Claim, judged
from yoked.replications.papers.expectation.measurements import (
    Group,
    Results,
    ideal_observer,
    in_environments,
)
from yoked.replications.papers.expectation.recipe import STRONG, WEAK
from yoked.replications.papers.expectation.verdicts import directed
from yoked.report.wording import p_value, with_interval
from yoked.stats.intervals import mean_interval
from yoked.stats.permutation import Array

_SIGNS = {"excitation": (1, "stronger"), "inhibition": (-1, "weaker")}


def claims(results: Results) -> list[Claim]:
    """Return the claims about behaviour, then those about the circuit."""
    return [*_behaviour(results), *_clusters(results), *_wiring(results), *_causes(results)]


def _gap(group: Group, scoring: str = "strict", offset: float | None = None) -> Array:
    """Return each network's accuracy in the expected environment less that in the unexpected."""
    expected, _, unexpected = group.accuracy(scoring, offset).T
    return expected - unexpected


def _midpoint(values: Array) -> str:
    return f"Midpoint scoring gives {with_interval(mean_interval(values), '', signed=True)}."


def _behaviour(results: Results) -> Iterator[Claim]:
    weak, strong = results.trained[WEAK], results.trained[STRONG]
    for offset, group in results.trained.items():
        ideal = in_environments(ideal_observer(group.task))
        yield directed(
            f"Networks do best when expected, then neutral, then unexpected, at {offset}",
            "in that order",
            _gap(group),
            "Expected minus unexpected, in points; neutral always lies between. "
            f"{_midpoint(_gap(group, 'midpoint'))} The ideal observer's gap is "
            f"{ideal[0] - ideal[2]:.1f}, and always answering go gives 76.",
        )
    yield directed(
        "Networks are more accurate with stronger evidence",
        "as people are",
        (strong.accuracy() - weak.accuracy()).mean(axis=1),
        "Trained and tested at 0.7 minus at 0.6, in points, over the three environments.",
    )
    yield directed(
        "The effect of expectation is larger at 0.6, between networks",
        "larger",
        _gap(weak) - _gap(strong),
        "The gap of networks trained at 0.6 minus that of networks trained at 0.7, in points, "
        f"paired by seed. {_midpoint(_gap(weak, 'midpoint') - _gap(strong, 'midpoint'))}",
    )

    def within(scoring: str) -> Array:
        gaps = [_gap(g, scoring, WEAK) - _gap(g, scoring, STRONG) for g in (weak, strong)]
        return np.mean(gaps, axis=0)

    yield directed(
        "The effect of expectation is larger at 0.6, within a network",
        "larger, within people",
        within("strict"),
        "The same network's gap tested at 0.6 minus tested at 0.7, in points, averaged over each "
        f"seed's two networks. {_midpoint(within('midpoint'))}",
    )


def _clusters(results: Results) -> Iterator[Claim]:
    sizes = np.concatenate([group["sizes"] for group in results.trained.values()])
    counts, untrained = (sizes > 0).sum(axis=1), results.untrained["sizes"]
    yield judged(
        "Each network has six clusters",
        "6",
        mean_interval(counts),
        bool((counts == N_STIMULI).all()),
        f"So have {(untrained > 0).all(axis=1).sum()} of {len(untrained)} untrained networks, so "
        f"it says nothing of learning. Cluster 1 has {untrained[:, 0].mean():.0f} units untrained "
        f"and {sizes[:, 0].mean():.0f} trained.",
    )
    yield directed(
        "Cluster 1 is more active at baseline",
        "more active",
        np.mean([group["baseline_excess"] for group in results.trained.values()], axis=0),
        "Its mean rate (0 to 1) before the stimulus minus that of the other units, averaged over "
        "each seed's two networks.",
    )


def _wiring(results: Results) -> Iterator[Claim]:
    for index, kind in enumerate(KINDS):
        sign, word = _SIGNS[kind]
        untrained = np.exp(mean_interval(log_ratios(results.untrained["wiring"])[:, index, 0]).mean)
        for offset, group in results.trained.items():
            test = kruskal_dunn(group["wiring"][:, index, 0])
            yield directed(
                f"Cluster 1's {kind} is {word} within than across, at {offset}",
                word,
                log_ratios(group["wiring"])[:, index, 0],
                f"Within over across; {untrained:.2f} untrained. Kruskal-Wallis H = {test.h:.1f}, "
                f"{p_value(test.p)}; the weakest of Dunn's five tests against within has "
                f"{p_value(test.p_pairs[0, 1:].max())}.",
                sign=sign,
                logs=True,
            )
        usual, late = (_accentuation(results, name)[:, index] for name in ("wiring", "late_wiring"))
        mean, low, high, _ = mean_interval(late)
        yield directed(
            f"That difference in {kind} is accentuated at 0.6",
            "accentuated",
            usual,
            "Mean weight within minus across, at 0.6 minus at 0.7, paired by seed. Clustering on "
            f"everything after stimulus onset gives {mean:+.4f} ({low:+.4f} to {high:+.4f}).",
            sign=sign,
        )


def _accentuation(results: Results, name: str) -> Array:
    weak, strong = (
        np.subtract(*within_and_across(results.trained[x][name])) for x in (WEAK, STRONG)
    )
    return (weak - strong)[..., 0]


def _causes(results: Results) -> Iterator[Claim]:
    control = results.two_frequent
    for index, kind in enumerate(KINDS):
        indices = within_index(control["wiring"])[:, index]
        go, frequent, rare = indices[:, 0], indices[:, 1], mean_interval(indices[:, 2:].T).mean
        means = [mean_interval(each).mean for each in (go, frequent, rare)]
        yield directed(
            f"The pattern of {kind} comes from a stimulus being frequent",
            "from the bias",
            frequent - (go + rare) / 2,
            "With stimuli 1 (go) and 2 (no-go) both at 40%, (within - across) / (within + across) "
            "is {:+.2f} for cluster 1, {:+.2f} for cluster 2 and {:+.2f} for the rare ones. If "
            "frequency were the cause, cluster 2 would lie nearer cluster 1: the value is its "
            "distance from the midpoint of the other two. Cluster 1 minus cluster 2 is {:+.2f} "
            "({:+.2f} to {:+.2f}).".format(*means, *mean_interval(go - frequent)[:3]),
            sign=_SIGNS[kind][0],
        )
    biases = [
        -np.diff(group.rates_correct("midpoint"))[: len(control.records), 0]
        for group in (results.trained[STRONG], control)
    ]
    yield directed(
        "The networks' bias towards go comes from its probability",
        "from the bias",
        100 * (biases[0] - biases[1]),
        "Hits minus correct rejections, in points with midpoint scoring, after training with go "
        "at 80% minus at 40%, paired by seed.",
    )
