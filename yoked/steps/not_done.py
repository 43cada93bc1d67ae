"""The report's list of the analyses that a study asks for and its data cannot support."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from yoked.steps.step import Step

if TYPE_CHECKING:
    from yoked.report.page import Section


class NotDone(Step[list[str]]):
    """Gathers every step's omissions."""

    name = "not-done"

    def run(self) -> list[str] | None:
        return [sentence for step in self.analysis.steps() for sentence in step.omissions()] or None

    def sections(self, result: list[str]) -> Iterator["Section"]:
        from yoked.report.page import Finding, Priority, Section

        steps = self.analysis.steps()
        unasked = {sentence for x in steps if not x.is_asked_for for sentence in x.omissions()}
        findings = []
        for omission in result:
            # Whatever follows an omission's first sentence is its reason or its remedy.
            first, *rest = re.split(r"(?<=\.) (?=[A-Z])", omission, maxsplit=1)
            priority = Priority.DETAIL if omission in unasked else Priority.NOTICE
            findings.append(Finding(first, "".join(rest), priority))
        text = "These analyses could not be done, and the methods leave them out."
        yield Section("Not done", [text], findings)
