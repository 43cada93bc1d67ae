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

        text = "The task or study.toml asks for these analyses, and the methods leave them out."
        # Whatever follows an omission's first sentence is its reason or its remedy.
        parts = (re.split(r"(?<=\.) (?=[A-Z])", each, maxsplit=1) for each in result)
        findings = [Finding(first, "".join(rest), Priority.NOTICE) for first, *rest in parts]
        yield Section("Not done", [text], findings)
