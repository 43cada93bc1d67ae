"""What a frozen plan holds, and how a study deviates from it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from yoked.report.wording import counted, first_of
from yoked.steps.step import Step
from yoked.study.enrolment.allocation import is_as_set
from yoked.study.folder import PILOT_FILE, Study
from yoked.study.known_steps import known_steps
from yoked.study.plans import MERGED_PILOT_NOTE, FrozenPlan, content_hash, frozen_plan
from yoked.study.settings import FORMAT, settings_type

if TYPE_CHECKING:
    from yoked.report.page import Block, Section

_RANGE = re.compile(r"observers\..*\.(bounds|plausible|value)")


class Plan(Step[FrozenPlan]):
    """What has changed since the plan was frozen, and who is a pilot."""

    name = "plan"

    def run(self) -> FrozenPlan | None:
        return frozen_plan(self.study)

    def sections(self, result: FrozenPlan) -> Iterator["Section"]:
        from yoked.report.page import Finding, Priority, Section, TableBlock

        changed = self._deviations(result)
        blocks: list[Block] = [
            f"Frozen with yoked {result.yoked_version}. Its hash is {result.hash}."
        ]
        frozen = f"The plan was frozen on {result.frozen_at[:10]}"
        findings = [Finding(f"{frozen}, and there is no deviation from it.")]
        if changed:
            found = f"{'is' if len(changed) == 1 else 'are'} {counted(len(changed), 'deviation')}"
            names = first_of(list(dict.fromkeys(each.name for each in changed)), 3)
            caution = f"What rests on these is not a planned result: {names}."
            findings = [Finding(f"{frozen}, and there {found} from it.", caution, Priority.NOTICE)]
            rows = [["unset" if cell is None else str(cell) for cell in row] for row in changed]
            table = pd.DataFrame(rows, columns=["What", "Planned", "Now"])
            blocks.append(TableBlock(table, "Deviations. The names are those of study.toml."))
        if self.cohort.pilots:
            text = "These participants are pilots, so nothing here is a planned result."
            findings.append(Finding(text, priority=Priority.NOTICE))
        elif self.study.pilots and not self.cohort.simulated:
            pilots = counted(len(self.study.pilots), "pilot")
            text = f"Left out: {pilots}, whom 'yoked analyze --pilots' reports apart."
            findings.append(Finding(text, priority=Priority.DETAIL))
        yield Section("Plan", blocks, findings)

    def _deviations(self, plan: FrozenPlan) -> list["Deviation"]:
        """A design that people had counts even once study.toml has been put back."""
        cohort = self.cohort
        tasks = [cohort.task_as_set]
        if not cohort.pilots and not cohort.simulated:
            as_set = replace(self.study, task=cohort.task_as_set)
            tasks += [task for task, _ in cohort.designs if not is_as_set(as_set, task)]
        studies = [replace(self.study, task=task) for task in tasks]
        unique = {repr(each): each for study in studies for each in deviations(study, plan)}
        return list(unique.values())


class Deviation(NamedTuple):
    """A value that is not as planned. None means unset."""

    name: str
    planned: Any
    now: Any


def plan_content(study: Study, planned: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Return all that the steps fix in a plan, by dotted name.

    Given an earlier plan's content, they leave out the fields that the task and observers have
    gained since, as long as those are fixed at their defaults.
    """
    content: dict[str, Any] = {}
    for step in known_steps():
        content.update(_flattened(json.loads(json.dumps(step.plan(study, planned or {})))))
    if not study.task.has_display:
        # Its observers take their ranges from the trials, and more trials are no deviation.
        content = {name: value for name, value in content.items() if not _RANGE.fullmatch(name)}
    return {name: value for name, value in content.items() if not name.endswith(".description")}


def differences(study: Study, planned: dict[str, Any]) -> list[Deviation]:
    """Compare a study with a plan's content. A later setting counts as planned at its default."""
    now = plan_content(study, planned)
    defaults = settings_type()(format=FORMAT, name="", task="", seed=0).model_dump(mode="json")
    then = {name: value for name, value in _flattened(defaults) if name in now} | planned
    compared = (Deviation(name, then.get(name), now.get(name)) for name in planned | now)
    return [each for each in compared if each.planned != each.now]


def deviations(study: Study, plan: FrozenPlan) -> list[Deviation]:
    """Return the `differences`, and any edit to the plan itself or to who is a pilot."""
    found = differences(study, plan.content)
    if (actual := content_hash(plan.content)) != plan.hash:
        found.append(Deviation("the plan's own file was edited: hash", plan.hash, actual))
    marks = [study.participant_folder(each, simulated=False) / PILOT_FILE for each in study.pilots]
    merged = MERGED_PILOT_NOTE.encode().strip()
    n_pilots = sum(mark.read_bytes().strip() != merged for mark in marks)
    n_withdrawn_since = study.n_withdrawn - plan.n_withdrawn
    if not plan.n_pilots - n_withdrawn_since <= n_pilots <= plan.n_pilots:
        found.append(Deviation("number of pilots", plan.n_pilots, n_pilots))
    return found


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
