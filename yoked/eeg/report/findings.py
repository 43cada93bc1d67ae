"""The report's sentences on the planned tests of EEG."""

import numpy as np
import pandas as pd

from yoked.core.labels import sides_of
from yoked.eeg.group.result import EegResult
from yoked.eeg.measures.definitions import LATERAL, BandPower, Measure, is_response
from yoked.report.page import Finding, Priority
from yoked.report.wording import FOLLOWS_TIME, counted, first_of, in_words, p_value, with_interval
from yoked.stats.intervals import Interval

_NUMBERS = {2: "two", 3: "three", 4: "four"}


def planned_findings(result: EegResult, who: str, simulated: bool) -> list[Finding]:
    """Give the planned tests in a sentence for each comparison, or say that one was not done."""
    findings, sides = [], result.contrast
    planned = result.tests[result.tests["planned"]] if len(result.tests) else pd.DataFrame()
    measures = {each.column: each for each in result.measures if each.planned}
    openings = {}
    if any(each.side_column for each in measures.values()):
        openings[LATERAL] = "On the opposite side of the head against the same side"
    if sides and not all(each.side_column for each in measures.values()):
        kind = "correct " if result.is_of_correct_trials else ""
        level, versus = sides_of(sides)
        openings[str(sides)] = f"On {kind}{level} trials against {kind}{versus} ones"
    for contrast, opening in openings.items():
        tests = planned[planned["contrast"] == contrast] if len(planned) else planned
        if tests.empty:
            text = (
                f"The planned EEG test, {contrast}, was not done: no participant has recorded "
                "trials on both sides of the planned contrast."
            )
            findings.append(Finding(text, priority=Priority.NOTICE))
            continue
        claims = [_claim(result, measures[test["measure"]], test) for _, test in tests.iterrows()]
        cautions = _cautions(result, tests, len(planned), who, simulated)
        if contrast != LATERAL and (tests["p"] < 0.05).any() and result.follows_time:
            cautions = f"{FOLLOWS_TIME} {cautions}"
        findings.append(Finding(f"{opening}, {', and '.join(claims)}.", cautions, Priority.EFFECT))
    return findings


def peak_findings(result: EegResult) -> list[Finding]:
    """Name the recordings that bands could not follow, for want of an alpha peak."""
    if not (names := result.without_alpha_peak):
        return []
    labels = [m.label for m in result.measures if isinstance(m, BandPower) and m.around_peak_hz]
    text = (
        f"No true alpha peak was found in {len(names)} of "
        f"{counted(len(result.measured), 'recording')}, so {in_words(labels)} could not be "
        f"measured in {first_of(names, 12)}."
    )
    return [Finding(text, priority=Priority.NOTICE)]


def _claim(result: EegResult, measure: Measure, test: pd.Series) -> str:
    interval = Interval(test["mean"], test["low"], test["high"], 0)
    size, p = with_interval(interval, f" {measure.unit}", signed=True), test["p"]
    if test["n_participants"] == 1:
        own = (each for each in result.within.itertuples() if each.measure == measure.column)
        if (within := next(own, None)) and within.smallest_p < 0.05:
            p = within.p
    if np.isnan(p):
        return f"{measure.subject} had too little data for a test, at {size}"
    direction = f"was {measure.directions[int(test['mean'] > 0)]}"
    claim = direction if p < 0.05 else "did not clearly differ"
    return f"{measure.subject} {claim}, at {size}, {p_value(p)}"


def _cautions(
    result: EegResult, tests: pd.DataFrame, n_tests: int, who: str, simulated: bool
) -> str:
    n = tests["n_participants"].max()
    n_blocks = result.within["n_blocks"].max() if len(result.within) else "the"
    cautions = [f"Over {n} {who}" if n > 1 else f"Over {n_blocks} blocks of one participant"]
    if (fewest := tests["n_participants"].min()) < n:
        cautions[0] = f"Over {fewest} to {n} {who}"
    if n_tests > 1:
        cautions.append(f"p is not corrected for the {_NUMBERS.get(n_tests, n_tests)} tests")
    same = result.tests[result.tests["contrast"].isin(tests["contrast"])]
    baselines = tests["measure"].str.replace("_db$", "_baseline_db", regex=True)
    is_baseline = same["measure"].isin(baselines) & ~same["planned"]
    early = same.loc[is_baseline & (same["p"] < 0.05), "measure"].tolist()
    locks = (m.locked_to for m in result.measures if f"{m.name}_baseline_db" in early)
    if events := [result.event if is_response(each) else each or result.event for each in locks]:
        cautions.append(f"power already differed before the {in_words(dict.fromkeys(events))}")
    if "all_trials_p" in tests:
        both = tests[["p", "all_trials_p"]].dropna() < 0.05
        if (both["p"] != both["all_trials_p"]).any():
            cautions.append("with errors included, a verdict changes")
    if simulated:
        cautions.append("the simulator plants such effects")
    if not result.is_complete:
        cautions.append(f"{len(result.measured)} of {len(result.quality)} sessions have EEG")
    return "; ".join(cautions) + "."
