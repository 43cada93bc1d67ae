"""The report's section on designs, where the sessions did not all have the one in study.toml."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from yoked.report.page import Section, TableBlock
from yoked.report.wording import counted, first_of
from yoked.steps.step import Step
from yoked.steps.train import why_no_networks
from yoked.study.cohort import Cohort
from yoked.study.designs import differing_fields, run_by_other_code, stated


def sections(cohort: Cohort) -> list[Section]:
    """List the designs that the sessions had, and say what the analysis made of them."""
    findings = list(cohort.design_notes)
    names = differing_fields([cohort.task_as_set, *(design.task for design in cohort.designs)])
    if len(cohort.designs) > 1:
        varied = differing_fields(design.task for design in cohort.designs)
        listed = "; ".join(
            f"{stated(task, varied)} in {counted(len(sessions), 'session')}"
            for task, sessions in cohort.designs
        )
        findings.append(
            f"The sessions had {len(cohort.designs)} designs: {listed}. Each session's columns, "
            "fits and twins follow its own. Means and tests pool them all."
        )
        if not why_no_networks(cohort.study):
            findings.append(
                "Networks were trained on the first design alone, which their circuit and field "
                "potential also follow."
            )
    if n_other := sum(len(run_by_other_code(cohort.study, each)) for each in cohort.designs):
        findings.append(
            f"The task's code no longer gives the trials, events or keys of "
            f"{counted(n_other, 'session')}. Deadlines, twins and EEG timing follow the code as it "
            "is now, so put it back if the change bears on them."
        )
    if not findings:
        return []
    rows = [
        (
            stated(task, names) or "as in study.toml",
            len(sessions),
            first_of([f"{each.participant}/{each.session}" for each in sessions], 12),
        )
        for task, sessions in cohort.designs
    ]
    table = pd.DataFrame(rows, columns=["Design", "Sessions", "Participant/session"])
    return [Section("Designs", [TableBlock(table, "The designs that sessions had.")], findings)]


class Designs(Step[Any]):
    """The designs that the sessions had."""

    name = "designs"

    def run(self) -> Any:
        return self.cohort

    def sections(self, result: Any) -> Iterable[Section]:
        return sections(result)
