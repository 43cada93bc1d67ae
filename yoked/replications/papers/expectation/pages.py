"""The replication's report: the paper's three figures made again, and the controls."""

import numpy as np
import pandas as pd

from yoked.analysis.dissection.circuit import KINDS, kruskal_dunn
from yoked.replications.papers.expectation import figures
from yoked.replications.papers.expectation.flicker_networks import NETWORK, NetworkTrials
from yoked.replications.papers.expectation.measurements import (
    P_GO,
    SCORINGS,
    Results,
    ideal_observer,
    in_environments,
)
from yoked.report.page import Block, Caution, Section, TableBlock
from yoked.report.wording import p_cell, ranged
from yoked.stats.intervals import mean_interval
from yoked.study.cohort import Cohort

_SCORING = (
    "Strict scoring, from the published code for this model, wants a go trial's output above 0.7 "
    "at some time after the stimulus, and a no-go trial's within 0.3 of zero throughout. Midpoint "
    "scoring is ours: go if the mean output is above 0.5. The paper does not say which it used. "
    "Claims are judged under both. With frozen weights, accuracy in an environment is a "
    "weighted sum of the hit and correct-rejection rates, so the order of the three only says "
    "that hits are the commoner; always answering go has it too."
)


def sections(
    results: Results, people: Cohort | None, reference: pd.DataFrame, groups: NetworkTrials
) -> list[Section]:
    """Return the sections that follow the table of claims."""
    who = "Simulated observers" if people is None else "People"
    networks = groups.tracking[NETWORK.prior_rate]
    training: list[Block] = [figures.training(results)]
    for offset, group in results.trained.items():
        if group.networks.caution:
            training.append(Caution(f"At offset {offset}: {group.networks.caution}"))
    training.append(TableBlock(_training_table(results), "How training ended."))
    behaviour: list[Block] = [
        figures.side_by_side(results, reference, networks, who=who),
        figures.flicker_sweep(groups),
        figures.by_target(reference, networks, who=who),
        _SCORING,
        TableBlock(
            _accuracy_table(results),
            "Percentage correct on the six-stimulus task, with 95% intervals across networks.",
        ),
    ]
    if people is None:
        stand_in = (
            "The left panels show simulated observers that learn a prior. They are not people."
        )
        behaviour.insert(0, Caution(stand_in))
    circuit: list[Block] = [
        figures.circuit(results),
        TableBlock(
            _rank_tests(results),
            "The paper's tests of what cluster 1 sends to the six clusters, with Dunn's p for each "
            "against cluster 1 itself. They take the six values from one network as independent; "
            "the verdicts rest on one ratio for each network.",
        ),
        figures.controls(results),
    ]
    return [
        Section("People and networks side by side", behaviour),
        Section("The circuit, and its controls", circuit),
        Section("Training", training),
    ]


def _training_table(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Offset": offset,
            "Networks": len(table := group.networks.table),
            "Met the stop rule": table["met_stop_rule"].sum(),
            "Mean updates": round(table["n_updates"].mean()),
            "Most updates": table["n_updates"].max(),
            "Connections left (%)": 100 * group["density"].mean(),
        }
        for offset, group in results.trained.items()
    )


def _accuracy_table(results: Results) -> pd.DataFrame:
    rows = []
    for offset, group in results.trained.items():
        for scoring in SCORINGS:
            cells = zip(*mean_interval(group.accuracy(scoring))[:3], strict=True)
            means = (ranged(*np.clip(cell, 0, 100), decimals=1) for cell in cells)
            rows.append([f"Networks, {scoring} scoring", str(offset), *means])
        rows.append(["Ideal observer", str(offset), *in_environments(ideal_observer(group.task))])
    rows.append(["Always go", "", *in_environments(np.array([1.0, 0.0]))])
    return pd.DataFrame(rows, columns=["Who", "Offset", *map(str.capitalize, P_GO)])


def _rank_tests(results: Results) -> pd.DataFrame:
    rows = []
    for offset, group in results.trained.items():
        for index, kind in enumerate(KINDS):
            test = kruskal_dunn(group["wiring"][:, index, 0])
            pairs = {f"Onto E{n}": p_cell(p) for n, p in enumerate(test.p_pairs[0, 1:], 2)}
            overall = {"Kruskal-Wallis H": test.h, "p": p_cell(test.p)}
            rows.append({"Offset": offset, "Kind": kind} | overall | pairs)
    return pd.DataFrame(rows)
