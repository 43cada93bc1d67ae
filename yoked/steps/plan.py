"""The report's sections on the frozen plan and on methods."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from yoked.report.page import Block, Section, TableBlock
from yoked.report.wording import counted
from yoked.steps.step import Step
from yoked.study.cohort import Cohort


def plan_sections(cohort: Cohort) -> list[Section]:
    """Say what has changed since the plan was frozen, and who is a pilot."""
    from yoked.sharing.freeze import deviations, frozen_plan

    study = cohort.study
    if (plan := frozen_plan(study)) is None:
        return []
    # A design that people had counts even once study.toml has been put back.
    had = [] if cohort.pilots or cohort.simulated else [design.task for design in cohort.designs]
    tasks = [cohort.task_as_set, *(task for task in had if task is not cohort.task_as_set)]
    found = [each for task in tasks for each in deviations(replace(study, task=task), plan)]
    changed = list({repr(each): each for each in found}.values())
    findings = [
        f"The plan was frozen on {plan.frozen_at[:10]}, and "
        + (f"there {'is' if len(changed) == 1 else 'are'} " if changed else "there is no deviation")
        + (counted(len(changed), "deviation") if changed else "")
        + " from it."
    ]
    if cohort.pilots:
        findings.append("These participants are pilots, so nothing here is a planned result.")
    elif study.pilots and not cohort.simulated:
        n_pilots = counted(len(study.pilots), "pilot")
        findings.append(f"Left out: {n_pilots}, whom 'yoked analyze --pilots' reports apart.")
    blocks: list[Block] = [f"Frozen with yoked {plan.yoked_version}. Its hash is {plan.hash}."]
    if changed:
        rows = [
            [name, *("unset" if v is None else str(v) for v in both)] for name, *both in changed
        ]
        table = pd.DataFrame(rows, columns=["What", "Planned", "Now"])
        blocks.append(TableBlock(table, "Deviations. The names are those of study.toml."))
    return [Section("Plan", blocks, findings)]


class Plan(Step[Any]):
    """Deviations from the frozen plan."""

    name = "plan"

    def run(self) -> Any:
        return self.cohort

    def sections(self, result: Any) -> Iterable[Section]:
        return plan_sections(result)
