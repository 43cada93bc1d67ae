"""The report's section on the imaging check."""

import pandas as pd

from yoked.analysis.dissection.imaging import N_SHUFFLES
from yoked.analysis.dissection.imaging_result import ImagingCheck
from yoked.report.page import Block, Caution, FigureBlock, Finding, Section, TableBlock
from yoked.report.wording import counted, p_cell, p_value

_STATISTICS = {
    "modules": "Cosine of inputs, within less between modules",
    "correlation": "Correlation of that cosine with function",
}
_HEADINGS = ["Statistic", "Control", "Observed", "Shuffled", "p", "Not testable because"]
UNCONTROLLED = (
    "Distance is not controlled. Near regions are alike in both matrices, which alone can make the "
    "p values small. Give the regions' centres."
)
_LIMITS = (
    "These matrices were given to yoked dissect, and owe nothing to any simulation here. Tract "
    "weights carry no sign, so they can show that a module's regions share their inputs, but not "
    "that the signs of weights set its boundary."
)


def section(check: ImagingCheck) -> Section:
    """Present the modules and, given a structural matrix, their tests."""
    regions, tests = check.regions, check.tests
    division = (
        f"The functional connectivity of {len(regions)} regions was divided into "
        f"{counted(len(check.sizes), 'module')} ({', '.join(map(str, check.sizes))} regions), with "
        f"Q = {check.modularity:.3f}."
    )
    findings = [Finding(division, "The method divides even noise, and Q is not tested.")]
    caption = "Regions sorted by functional module, with each module framed."
    blocks: list[Block] = [_LIMITS]
    if len(tests):
        findings.append(_finding(tests))
        caption += " Below, each dot is a pair of regions."
        if n_left_out := (~regions["has_inputs"]).sum():
            blocks.append(Caution(f"Left out for want of inputs: {counted(n_left_out, 'region')}."))
    blocks.append(FigureBlock("imaging", check.plot(), caption, regions, measured=True))
    if len(tests):
        table = tests.assign(test=tests["test"].map(_STATISTICS), p=tests["p"].map(p_cell)).round(3)
        table.columns = _HEADINGS
        caption = (
            f"One-sided tests against {N_SHUFFLES:,} shuffles of the regions. Where distance is "
            "controlled, its effect is removed and the shuffles keep the matrix's smoothness in "
            "space. That control is approximate, so a p just below 0.05 is weak evidence."
        )
        blocks.append(TableBlock(table, caption))
    members = regions.groupby("module")["region"].agg(", ".join).reset_index()
    blocks.append(TableBlock(members.set_axis(["Module", "Regions"], axis=1), "The modules."))
    return Section("Imaging check", blocks, findings)


def _finding(tests: pd.DataFrame) -> Finding:
    test = tests[tests["test"] == "modules"].iloc[-1]
    if test["untestable"]:
        return Finding(f"Structural inputs could not be compared: {test['untestable']}.")
    text = (
        f"Structural inputs are {'more' if test['p'] < 0.05 else 'not shown to be more'} alike "
        f"within modules than between them (cosines differ by {test['observed']:+.3f}, "
        f"{p_value(test['p'])})."
    )
    controlled = "Distance is controlled, but only roughly, so a p near 0.05 is weak evidence."
    return Finding(text, controlled if test["control"] == "distance" else UNCONTROLLED)
