"""The page of a recovery analysis."""

from collections.abc import Iterator

import pandas as pd

from yoked.analysis.planning.assumptions import ranges_table
from yoked.analysis.planning.recovery import LEVEL, Recovery
from yoked.report.page import Block, FigureBlock, Section, TableBlock
from yoked.report.wording import ranged_rows

GOOD_R = 0.7
GOOD_SHARE = 0.8
_HEADINGS = {
    "model": "Observer",
    "parameter": "Parameter",
    "n_fits": "Fits",
    "r": "r",
    "bias": "Bias",
    "rmse": "RMSE",
    "coverage": "Coverage (%)",
}


def sections(recovery: Recovery) -> Iterator[Section]:
    """Yield parameter recovery and model recovery, where there is any, and the assumptions."""
    if len(recovery.estimates):
        yield _parameters(recovery)
    if recovery.counts().notna().any(axis=None):
        yield _models(recovery)
    text = (
        f"{recovery.selections['participant'].nunique():,} participants were simulated from each "
        f"observer, for {recovery.n_trials:,} trials each. Correlations depend on how widely "
        "the parameters were drawn, and real people follow no observer exactly."
    )
    ranges = ranges_table(list(recovery.observers.values()))
    caption = "Each participant's values are drawn evenly from these."
    yield Section("Assumptions", [text, TableBlock(ranges, caption)])


def _parameters(recovery: Recovery) -> Section:
    summary = recovery.parameters()
    # The other rows are quantities that follow from the parameters, and have no intervals.
    fitted = summary.dropna(subset="coverage")
    weak = fitted[~(fitted["r"] >= GOOD_R)]
    findings = [
        f"Fitted and true values correlate at {GOOD_R} or more for {len(fitted) - len(weak)} of "
        f"{len(fitted)} parameters."
    ]
    if len(weak):
        listed = ", ".join(f"{w.parameter} of {w.model} (r = {w.r:.2f})" for w in weak.itertuples())
        findings.append(
            f"Do not compare individuals on {listed}: add trials, share such a parameter across "
            "sessions, or fix it."
        )
    if len(fitted):
        findings.append(f"Of the {LEVEL:.0%} intervals, {recovery.coverage():.1%} held the truth.")
    caption = (
        "Fitted against true values. A dot is one fit, and the grey line is perfect recovery. A "
        "cross is an estimate too far off to draw; it still counts towards r."
    )
    shown = summary.assign(
        r=ranged_rows(summary[["r", "r_low", "r_high"]], decimals=2),
        coverage=(100 * summary["coverage"]).round(),
    )
    blocks: list[Block] = [
        FigureBlock("parameter-recovery", recovery.plot(), caption, recovery.estimates),
        TableBlock(
            shown[list(_HEADINGS)].rename(columns=_HEADINGS),
            "Pearson's r of fitted and true values, with its 95% interval. Bias is the mean error "
            "and RMSE its root mean square, in the parameter's unit. Coverage is the share of "
            f"{LEVEL:.0%} intervals that held the true value.",
        ),
    ]
    return Section("Parameter recovery", blocks, findings)


def _models(recovery: Recovery) -> Section:
    counts = recovery.counts().fillna(0).to_numpy()
    n_right, n_all = counts.trace(), counts.sum()
    findings = [
        f"BIC chose the observer that made the data for {n_right:.0f} of {n_all:.0f} participants "
        f"({n_right / n_all:.1%})."
    ]
    mistakes = [
        f"{name} is taken for {row.drop(name).idxmax()} in {row.drop(name).max():.0%}"
        for name, row in recovery.confusion().iterrows()
        if row[name] < GOOD_SHARE
    ]
    if mistakes:
        findings.append(f"One participant's best fit can mislead: {'; '.join(mistakes)}.")
    caption = (
        "Left: of the participants simulated from each observer, the percentage that each observer "
        "fits best. Right: of those that an observer fits best, the percentage that came from "
        "each, if all were equally likely at first. Cells are blank where observers are fitted to "
        "different kinds of data or, on the right, where one was never chosen."
    )
    figure = FigureBlock("model-recovery", recovery.plot_models(), caption, model_table(recovery))
    return Section("Model recovery", [figure], findings)


def model_table(recovery: Recovery) -> pd.DataFrame:
    """Return the counts and both matrices, a row for each pair of observers that compete."""
    matrices = {
        "n_participants": recovery.counts(),
        "p_chosen_given_simulated": recovery.confusion(),
        "p_simulated_given_chosen": recovery.inversion(),
    }
    table = pd.DataFrame({name: matrix.stack() for name, matrix in matrices.items()})
    return table.dropna(subset="n_participants").astype({"n_participants": int}).reset_index()
