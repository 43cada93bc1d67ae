"""The report's sections on dissected networks."""

import numpy as np
import pandas as pd

from yoked.analysis.dissection.lesions import OUTPUT, WITHIN
from yoked.analysis.dissection.pulses import PULSE_SIZE
from yoked.analysis.dissection.results import Dissection
from yoked.report.page import Block, Caution, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.wording import counted
from yoked.stats.permutation import N_SHUFFLES

_LOW_CONVERGENCE = 0.9
_BY_CHANCE = "A network counts if p < 0.05, which one in twenty reaches by chance."
_TESTS = {
    "modules": "Correlation in held-out trials",
    "selectivity": "Same preferred answer",
    "sign sector": "Same signs of input weights",
    "input side": "Same answer favoured by input weights",
    "input direction": "Cosine of input weights",
    "flow distance": "Correlation of flow-distance maps",
    "nullcline": "Correlation of nullclines",
    "pulse": "A pulse's effect on the final lead",
    "trajectories": "Share of variance between answers",
}
_SUMMARY = {
    "network": "Network",
    "n_active": "Active units",
    "n_modules": "Modules",
    "modularity": "Q",
    "ari_selectivity": "ARI, selectivity",
    "ari_sectors": "ARI, sectors",
    "ari_rotated": "ARI, turned sectors",
    "r_drive": "r, weights and selectivity",
}
_CAPTIONS = {
    "modules": "Left: correlations between the active units during the stimulus, once the mean "
    "time course is removed, with each module framed. Right: each unit's correlation with the "
    "running sum of the evidence.",
    "sectors": "Each dot is a unit. Left: weights from the first two stimulus channels. Middle: "
    "weights along the direction in which the answers' inputs differ. Right: how alike the "
    "weights of two units are.",
    "lesions": "Accuracy on trials of the answer that the cut population prefers and on the rest, "
    "and the ROC area, which ignores any bias. Bars are medians. Each dot is one answer in one "
    "network; for random groups of equal size, it is their mean. Output lesions cut the largest "
    "module that prefers an answer. Recurrent lesions take the units whose input weights favour "
    "it, and cut the weights within that group, or all that it sends.",
    "pulses": f"Trials with a neutral input and no noise, in which one channel jumps by "
    f"{PULSE_SIZE} at the dotted line: intact, and with the weights within one answer's side cut.",
    "trajectories": "The first two principal components of the states. Thin lines are trials and "
    "thick ones each answer's mean, which ends at the square. Arrows show one step under the "
    "neutral stimulus. Fixed points are for that input too, and some may lie outside the frame. "
    "Right: how much each unit weighs in the components.",
    "flow": "Flow distance is how far one step's flow changes when a unit's outgoing weights are "
    "cut. Top: its mean over the units of the two largest modules. Bottom: how alike units' maps "
    "are, with each module framed.",
    "nullclines": "A unit's higher-order nullcline is the curve on which every other unit rests "
    "while it is clamped. Left: the curves in the plane of the components, with gaps where the "
    "solver failed. Middle and right: how alike their shapes are.",
}


def sections(result: Dissection) -> list[Section]:
    """Return the sections on populations, lesions and dynamics."""
    return [_populations(result), _lesions(result), _dynamics(result)]


def not_dissected(reason: str) -> Section:
    """Return the section that stands in for those of networks that were refused."""
    finding = Finding(f"Not dissected. {reason}", priority=Priority.NOTICE)
    return Section("Network populations", [], [finding])


def _figure(result: Dissection, analysis: str, source: pd.DataFrame) -> FigureBlock:
    which = "All networks" if analysis == "lesions" else f"Network {result.typical}"
    return FigureBlock(analysis, result.plot(analysis), f"{which}. {_CAPTIONS[analysis]}", source)


def _tests(result: Dissection, *names: str) -> TableBlock:
    table = result.verdicts.set_index("test").loc[list(names)].rename(index=_TESTS).reset_index()
    table.columns = [
        *("Measure", "Median", "Median when shuffled"),
        *("Networks with p < 0.05", "Networks tested", "Not testable because"),
    ]
    caption = (
        f"One-sided tests in each network, against {N_SHUFFLES} shuffles. A measure of two units "
        "is its mean within modules less that between them."
    )
    return TableBlock(table.round(3), caption)


def _in_how_many(result: Dissection, test: str, claim: str) -> str:
    row = result.verdicts.set_index("test").loc[test]
    if not row["n_tested"]:
        return f"whether {claim} could not be tested ({row['untestable']})"
    return f"{claim} in {row['n_significant']} of {counted(row['n_tested'], 'network')}"


def _likeness(result: Dissection, claims: dict[str, str]) -> Finding:
    """Say, for each test by name, in how many networks its claim holds."""
    text = ", and ".join(_in_how_many(result, *each) for each in claims.items())
    return Finding(f"{text.capitalize()}.", _BY_CHANCE)


def _span(values: pd.Series, form: str) -> str:
    low, high = (format(value, form) for value in (values.min(), values.max()))
    return low if low == high else f"{low} to {high}"


def _populations(result: Dissection) -> Section:
    summary, units = result.summary, result.units
    findings = [Finding("Every unit is silent: none varies from trial to trial.")]
    if summary["n_active"].any():
        noun = "modules" if summary["n_modules"].max() > 1 else "module"
        division = (
            f"A network's {_span(summary['n_active'], 'd')} active units were divided into "
            f"{_span(summary['n_modules'], 'd')} {noun} "
            f"(modularity Q = {_span(summary['modularity'], '.2f')}), and "
            f"{_in_how_many(result, 'modules', 'that division holds on new trials')}."
        )
        claims = {
            "selectivity": "units of one module prefer the same answer",
            "input direction": "they have alike input weights",
        }
        findings = [
            Finding(division, "The method divides even noise, so go by the new trials."),
            _likeness(result, claims),
        ]
    blocks: list[Block] = [
        "A module is a group of units whose activity fluctuates together, found by signed "
        "modularity. Silent units belong to none. A sign sector holds the units whose input "
        "weights have the same signs. Figures of one network show the one with the median Q.",
        _figure(result, "modules", units),
        _figure(result, "sectors", units),
        TableBlock(
            summary[list(_SUMMARY)].round(2).rename(columns=_SUMMARY),
            "Each network's modules. The adjusted Rand index (ARI) is 1 where they are the same as "
            "another grouping, and 0 by chance. If randomly turned sectors do as well as the true "
            "ones, modules follow the weights' direction and not their signs.",
        ),
        _tests(result, "modules", "selectivity", "sign sector", "input side", "input direction"),
    ]
    return Section("Network populations", blocks, findings)


def _lesions(result: Dissection) -> Section:
    table, findings = result.lesions, []
    scores = ["own_accuracy", "other_accuracy", "roc_area"]
    groups = table.groupby(["lesion", "group"], sort=False)
    medians = groups[scores].median()
    for kind, what in ((OUTPUT, "a module's outputs"), (WITHIN, "the weights within one side")):
        if kind not in medians.index:
            findings.append(Finding(f"No network divides in a way that allows cutting {what}."))
            continue
        own, other, area = medians.loc[kind, "population"]
        text = (
            f"Cutting {what} leaves {own:.0%} right on its own answer and {other:.0%} on the rest "
            f"(random units: {medians.loc[kind, 'random']['own_accuracy']:.0%}; medians), with an "
            f"ROC area of {area:.2f} ({medians.loc['none', 'intact']['roc_area']:.2f} intact)."
        )
        p = groups.get_group((kind, "population"))["p"]
        caution = (
            f"{(p < 0.05).sum()} of {counted(len(p), 'such cut')} harmed that answer more than "
            "cuts of random units did (p < 0.05)."
        )
        findings.append(Finding(text, caution))
    medians["p"] = [f"{(p < 0.05).sum()} of {len(p)}" if p.count() else "" for _, p in groups["p"]]
    shown = medians.round(2).reset_index()
    shown.columns = ["Lesion", "Units cut", "Own answer", "Other answers", "ROC area", "p < 0.05"]
    blocks: list[Block] = [
        "Where accuracy falls and the ROC area does not, the lesion has biased the choice and left "
        "the information in place.",
        _figure(result, "lesions", table),
        TableBlock(
            shown,
            "Median accuracy, as a share, and ROC area. The last column counts the lesions that "
            "harm their own answer, against the others, more than random groups do. With under 20 "
            "such groups, no p can be that small.",
        ),
        _figure(result, "pulses", result.pulses),
        _tests(result, "pulse"),
    ]
    return Section("Network lesions and pulses", blocks, findings)


def _dynamics(result: Dissection) -> Section:
    summary = result.summary
    converged = summary["p_nullcline_converged"]
    blocks: list[Block] = [
        f"Two components hold {_span(summary['p_variance_in_plane'], '.0%')} of the variance. "
        f"Fixed points found in a network: {_span(summary['n_fixed_points'], 'd')} "
        f"({_span(summary['n_stable'], 'd')} stable), from the "
        f"{_span(summary['p_fixed_point_starts_converged'], '.0%')} of starts that converged. The "
        f"nullcline solver converged at {_span(converged, '.0%')} of its points."
    ]
    if len(poor := summary.loc[converged < _LOW_CONVERGENCE, "network"]):
        blocks.append(
            Caution(
                f"The nullcline solver converged at under {_LOW_CONVERGENCE:.0%} of its points in "
                f"network {', '.join(map(str, poor))}. The other points are left out."
            )
        )
    record = result.records[result.typical]
    means = record["mean_trajectories"]
    index = pd.MultiIndex.from_product(
        [result.choices, record["trajectory_steps"]], names=["answer", "step"]
    )
    paths = pd.DataFrame(means.reshape(-1, 2), index, ["component_1", "component_2"])
    blocks += [
        _figure(result, "trajectories", paths),
        _figure(result, "flow", _by_unit(record["flow_similarity"])),
        _figure(result, "nullclines", _by_unit(record["nullcline_similarity"])),
        _tests(result, "trajectories", "flow distance", "nullcline"),
    ]
    claims = {
        "flow distance": "units of one module disturb the flow alike",
        "nullcline": "they have alike nullclines",
    }
    return Section("Network dynamics", blocks, [_likeness(result, claims)])


def _by_unit(matrix: np.ndarray) -> pd.DataFrame:
    units = pd.RangeIndex(1, len(matrix) + 1, name="unit")
    return pd.DataFrame(matrix.round(4), units, units.astype(str))
