"""The paper's claims. It gives no numbers, so each rule is a sign, chance or a midpoint.

Where it says that something is complete ("neatly", "determined", "destroyed"), the value must be
nearer to that than to its opposite. Where a network has a value for each side, the worse counts.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from yoked.analysis.dissection.lesions import OUTGOING, OUTPUT, WITHIN
from yoked.analysis.dissection.results import Dissection
from yoked.replications.claims import Claim
from yoked.replications.papers.populations.measurements import STREAM_COUNTS, Results
from yoked.replications.verdicts import Rule, above, at_least, below, judged

_CHANCE = 0.5
_HALF_WAY = 0.5
_SCORES = ["own_accuracy", "other_accuracy", "roc_area"]


def claims(results: Results) -> list[Claim]:
    """Judge every claim."""
    imaging = Claim(
        "Modules follow structural inputs in mice and people",
        "corroborated",
        "not testable",
        note="No structural matrix comes with yoked. Test your own with yoked dissect --functional "
        "FILE --structural FILE.",
    )
    parts = (_representation, _lesions, _pulses, _origin, _dynamics, _collapse)
    return [*(claim for part in parts for claim in part(results)), imaging]


def _against_untrained(
    results: Results,
    claim: str,
    published: str,
    rule: Rule,
    measure: Callable[[Dissection], pd.Series],
    note: str,
) -> Claim:
    controls = {"untrained": measure(results.untrained)}
    return judged(claim, published, rule, measure(results.dissection), controls, note)


def _representation(results: Results) -> Iterator[Claim]:
    judge = partial(_against_untrained, results)
    yield judge(
        "The networks learn the task",
        "no number",
        above(_CHANCE),
        lambda result: _scores(result, "none", "intact")["own_accuracy"].groupby("network").min(),
        "Accuracy on the worse side, at coherences above 0.",
    )
    yield judge(
        "The two largest modules prefer opposite streams",
        "distinct selectivity",
        above(0),
        _weaker_selectivity,
        "The weaker module's mean selectivity; negative if both prefer the same stream.",
    )
    yield judge(
        "Modules divide units by selectivity",
        "neatly",
        above(_HALF_WAY),
        lambda result: result.summary["ari_selectivity"],
        "Adjusted Rand index of the modules and the sign of selectivity: 0 by chance, 1 at best.",
    )


def _weaker_selectivity(result: Dissection) -> pd.Series:
    units = result.units[result.units["module"].isin([1, 2])]
    means = units.groupby(["network", "module"])[f"selectivity_{result.choices[0]}"].mean()
    pairs = means.unstack().reindex(columns=[1, 2]).dropna()
    return pairs.max(axis=1).clip(upper=-pairs.min(axis=1))


def _scores(result: Dissection, lesion: str, group: str) -> pd.DataFrame:
    rows = result.lesions[(result.lesions["lesion"] == lesion) & (result.lesions["group"] == group)]
    return rows.set_index(["network", "choice"])[_SCORES]


def _changes(result: Dissection, lesion: str, group: str = "population") -> pd.DataFrame:
    """Return each score after a lesion less that before it, by network and lesioned side."""
    after = _scores(result, lesion, group)
    return after - _scores(result, "none", "intact").reindex(after.index)


def _lesions(results: Results) -> Iterator[Claim]:
    def judge(
        claim: str, rule: Rule, lesion: str, measure: Callable[[pd.DataFrame], pd.Series], note: str
    ) -> Claim:
        value, untrained, random = (
            measure(each).groupby("network").min()
            for each in (
                _changes(results.dissection, lesion),
                _changes(results.untrained, lesion),
                _changes(results.dissection, lesion, "random"),
            )
        )
        controls = {"untrained": untrained, "random units": random}
        return judged(claim, "specific", rule, value, controls, note)

    for name, lesion in (("An output", OUTPUT), ("A recurrent", WITHIN)):
        yield judge(
            f"{name} lesion impairs its own side more than the other",
            above(0),
            lesion,
            lambda change: change["other_accuracy"] - change["own_accuracy"],
            "The fall in accuracy on the lesioned side less that on the other.",
        )
        yield judge(
            f"{name} lesion spares the other side",
            at_least(0),
            lesion,
            lambda change: change["other_accuracy"],
            "The change in accuracy on the other side.",
        )

    def share_lost(result: Dissection) -> pd.Series:
        intact = _scores(result, "none", "intact")["roc_area"]
        lost = -_changes(result, WITHIN)["roc_area"] / (intact - _CHANCE)
        return lost.replace([np.inf, -np.inf], np.nan).groupby("network").min()

    yield _against_untrained(
        results,
        "A recurrent lesion destroys that stream's information",
        "destroyed",
        above(_HALF_WAY),
        share_lost,
        "The share that is lost of the logit difference's ROC area above chance. If little is "
        "lost, the lesion has only shifted the criterion.",
    )


def _pulses(results: Results) -> Iterator[Claim]:
    def lead(result: Dissection) -> pd.Series:
        return result.pulses[result.pulses["lesion"] == "none"].groupby("network")["lead"].min()

    def share_spared(result: Dissection) -> pd.Series:
        after = result.pulses[result.pulses["lesion"].isin([WITHIN, OUTGOING])]
        return (after["ends_on"] != after["side"]).groupby(after["network"]).mean()

    judge = partial(_against_untrained, results)
    yield judge(
        "A pulse in either stream is held",
        "maintained",
        above(0),
        lead,
        "The pulsed stream's lead in logits at the decision.",
    )
    yield judge(
        "After a recurrent lesion, pulses end on the spared side",
        "specific",
        above(_CHANCE),
        share_spared,
        "Share of pulses, over both streams, both sides and both kinds of recurrent lesion.",
    )


def _origin(results: Results) -> Iterator[Claim]:
    judge = partial(_against_untrained, results)
    yield judge(
        "Quadrants of the input weights determine the modules",
        "determined",
        above(_HALF_WAY),
        lambda result: result.summary["ari_sectors"],
        "Adjusted Rand index of the modules and the quadrants.",
    )
    yield judge(
        "Input weights tend to predict selectivity",
        "determined",
        above(0),
        lambda result: result.summary["r_drive"],
        "Correlation over units of w1 - w2 and selectivity.",
    )


def _dynamics(results: Results) -> Iterator[Claim]:
    def within_less_between(test: str, result: Dissection) -> pd.Series:
        return result.tests.loc[result.tests["test"] == test, "observed"]

    judge = partial(_against_untrained, results)
    yield judge(
        "Lesions within a module disturb the flow alike",
        "very similar",
        above(0),
        partial(within_less_between, "flow distance"),
        "The maps' correlation within less between modules.",
    )
    converged = results.dissection.summary["p_nullcline_converged"].min()
    yield judge(
        "Nullclines are more alike within a module",
        "reasonably circumscribed",
        above(0),
        partial(within_less_between, "nullcline"),
        "Their correlation within less between modules. The solver converged at "
        f"{converged:.0%} of points or more.",
    )


def _collapse(results: Results) -> Iterator[Claim]:
    # A network with one module has no measure of sectors, so whole columns may be missing.
    columns = ["n_modules", "n_sectors", "ari_sectors", "ari_rotated"]
    trained, untrained = (
        table.set_index(["network", "n_streams"]).reindex(columns=columns)
        for table in (results.collapse, results.untrained_collapse)
    )
    fewest, most = STREAM_COUNTS[0], STREAM_COUNTS[-1]

    def merging(table: pd.DataFrame) -> pd.Series:
        shares = (table["n_modules"] / table["n_sectors"]).unstack().reindex(columns=STREAM_COUNTS)
        return shares[most] - shares[fewest]

    def lead_of_signs(table: pd.DataFrame) -> pd.Series:
        return (table["ari_sectors"] - table["ari_rotated"]).groupby("network").mean()

    yield judged(
        "With more inputs, sectors merge into fewer modules",
        "boundaries collapse",
        below(0),
        merging(trained),
        {"untrained": merging(untrained)},
        f"Modules for each occupied sector, with {most} streams less with {fewest}.",
    )
    yield judged(
        "Modules follow the weights' signs more than their direction",
        "set by sign",
        above(0),
        lead_of_signs(trained),
        {"untrained": lead_of_signs(untrained)},
        "Adjusted Rand index with the true sectors less that with randomly turned ones, averaged "
        "over the numbers of streams.",
    )
