"""The paper's claims, each judged in the median network, with the exceptions named."""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import bdtr

from yoked.analysis.dissection.lesions import OUTGOING, OUTPUT, WITHIN
from yoked.analysis.dissection.results import Dissection
from yoked.replications.claims import Claim, judged
from yoked.replications.papers.populations.measurements import STREAM_COUNTS, Results
from yoked.stats.intervals import Interval

Rule = Literal["above", "below", "at least"]
_Judge = Callable[[str, str, pd.Series, str, Rule, float], Claim]
_HOLDS = {"above": operator.gt, "below": operator.lt, "at least": operator.ge}


def claims(results: Results) -> list[Claim]:
    """Judge every claim."""
    result = results.dissection
    judge = partial(_judge_median, list(result.records))
    imaging = Claim(
        "Modules follow structural inputs in mice and people",
        "corroborated",
        "not testable",
        note="No structural matrix comes with yoked. Test your own with yoked dissect --functional "
        "FILE --structural FILE.",
    )
    parts = (_representation, _lesions, _origin, _dynamics)
    found = [claim for part in parts for claim in part(judge, result)]
    return [*found, *_collapse(judge, results.collapse), imaging]


def _judge_median(
    networks: list[int],
    claim: str,
    published: str,
    values: pd.Series,
    what: str,
    rule: Rule,
    limit: float,
) -> Claim:
    """Judge a claim by the median of `values`, which has one for each network."""
    every = values.reindex(networks).astype(float)
    if 2 * len(known := every.dropna()) <= len(every):
        note = f"{what} Only {len(known)} of {len(every)} networks have the modules for this."
        return Claim(claim, published, "not testable", note=note)
    holds = _HOLDS[rule]
    exceptions = [
        f"network {number} ({'no value' if np.isnan(value) else format(value, '.3g')})"
        for number, value in every[~holds(every, limit)].items()
    ]
    if len(exceptions) == len(every):
        exceptions = ["every network"]
    note = f"{what} The median must be {rule} {limit:g}. "
    note += f"Exceptions: {', '.join(exceptions)}." if exceptions else "No exceptions."
    median = float(known.median())
    # The sign test's interval for a median runs between two of the values.
    rank = np.sum(bdtr(np.arange(len(known)), len(known), 0.5) <= 0.025)
    low, high = np.sort(known)[[max(rank, 1) - 1, -max(rank, 1)]].tolist()
    if not rank:
        note += " With so few networks, the interval is their range."
    value = Interval(median, low, high, len(known))
    return judged(claim, published, value, holds(median, limit), note)


def _representation(judge: _Judge, result: Dissection) -> Iterator[Claim]:
    intact = result.lesions[result.lesions["group"] == "intact"].groupby("network")
    yield judge(
        "The networks learn the task",
        "no number",
        intact["own_accuracy"].min(),
        "Accuracy on the worse side, at coherences above 0.",
        "at least",
        0.95,
    )
    units = result.units[result.units["module"].isin([1, 2])]
    means = units.groupby(["network", "module"])[f"selectivity_{result.choices[0]}"].mean()
    pairs = means.unstack().dropna()
    yield judge(
        "The two largest modules prefer opposite streams",
        "distinct selectivity",
        np.minimum(pairs.max(axis=1), -pairs.min(axis=1)) if pairs.shape[1] == 2 else pd.Series(),
        "The weaker module's mean selectivity; negative if both prefer the same stream.",
        "above",
        0,
    )
    yield judge(
        "Modules divide units by selectivity",
        "neatly",
        result.summary.set_index("network")["ari_selectivity"],
        "Adjusted Rand index of the modules and the sign of selectivity.",
        "at least",
        0.7,
    )


def _lesions(judge: _Judge, result: Dissection) -> Iterator[Claim]:
    cut, pulses = result.lesions[result.lesions["group"] == "population"], result.pulses
    output, within = (cut[cut["lesion"] == kind].groupby("network") for kind in (OUTPUT, WITHIN))
    for name, rows, limit in (("An output", output, 0.5), ("A recurrent", within, 0.4)):
        yield judge(
            f"{name} lesion impairs its own side",
            "specific",
            rows["own_accuracy"].max(),
            "Accuracy on the lesioned side, after the less harmful of the two lesions.",
            "below",
            limit,
        )
        yield judge(
            f"{name} lesion spares the other side",
            "specific",
            rows["other_accuracy"].min(),
            "Accuracy on the other side, after the more harmful of the two lesions.",
            "above",
            0.95,
        )
    yield judge(
        "A pulse in either stream is held",
        "maintained",
        pulses[pulses["lesion"] == "none"].groupby("network")["lead"].min(),
        "The pulsed stream's lead in logits at the decision, for the weaker of the two.",
        "above",
        0,
    )
    after = pulses[pulses["lesion"].isin([WITHIN, OUTGOING])]
    yield judge(
        "After a recurrent lesion, pulses end on the spared side",
        "specific",
        (after["ends_on"] != after["side"]).groupby(after["network"]).mean(),
        "Share of pulses, over both streams, both sides and both kinds of recurrent lesion.",
        "at least",
        1,
    )
    yield judge(
        "A recurrent lesion destroys that stream's information",
        "destroyed",
        within["roc_area"].min(),
        "ROC area of the logit difference, after the more harmful lesion; chance is 0.5. If it "
        "stays high, the lesion has only shifted the criterion.",
        "below",
        0.75,
    )


def _origin(judge: _Judge, result: Dissection) -> Iterator[Claim]:
    summary = result.summary.set_index("network")
    yield judge(
        "Quadrants of the input weights determine the modules",
        "determined",
        summary["ari_sectors"],
        "Adjusted Rand index of the modules and the quadrants.",
        "at least",
        0.7,
    )
    yield judge(
        "Input weights tend to predict selectivity",
        "determined",
        summary["r_drive"],
        "Correlation over units of w1 - w2 and selectivity.",
        "above",
        0.3,
    )


def _dynamics(judge: _Judge, result: Dissection) -> Iterator[Claim]:
    tests = result.tests.set_index(["test", "network"])
    yield judge(
        "Lesions within a module disturb the flow alike",
        "very similar",
        tests.loc["flow distance", "p"],
        "p of the maps' correlation within less between modules, against shuffled labels.",
        "below",
        0.01,
    )
    yield judge(
        "Nullclines are more alike within a module",
        "reasonably circumscribed",
        tests.loc["nullcline", "observed"],
        "Their correlation within less between modules. The solver converged at "
        f"{result.summary['p_nullcline_converged'].min():.0%} of points or more.",
        "above",
        0,
    )


def _collapse(judge: _Judge, table: pd.DataFrame) -> Iterator[Claim]:
    # A network with one module has no measure of sectors, so whole columns may be missing.
    table = table.reindex(columns=table.columns.union(["n_sectors", "ari_sectors", "ari_rotated"]))
    most = table[table["n_streams"] == STREAM_COUNTS[-1]].set_index("network")
    yield judge(
        "With more inputs, sectors merge into fewer modules",
        "boundaries collapse",
        most["n_modules"] / most["n_sectors"],
        f"Modules for each occupied sector with {STREAM_COUNTS[-1]} streams. Two streams already "
        "give about 0.5.",
        "below",
        0.5,
    )
    differences = table["ari_sectors"] - table["ari_rotated"]
    yield judge(
        "Modules follow the weights' signs more than their direction",
        "set by sign",
        differences.groupby(table["network"]).mean(),
        "Adjusted Rand index with the true sectors less that with randomly turned ones, averaged "
        "over the numbers of streams.",
        "above",
        0.1,
    )
