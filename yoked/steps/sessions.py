"""How the lab sessions went."""

from collections.abc import Iterable, Mapping
from typing import Any

from yoked.lab import section
from yoked.lab.journal import read_journal
from yoked.lab.quality import summary
from yoked.report.page import Section
from yoked.steps.step import Step


class Sessions(Step[Any]):
    """Timing and calibration, from the journals."""

    name = "sessions"
    writes = ("sessions.tsv",)
    is_appendix = True

    def run(self) -> Any:
        return [read_journal(f.journal) for f in self.cohort.session_folders if f.journal.exists()]

    def sections(self, result: Any) -> Iterable[Section]:
        return section.sections(self.cohort)

    def methods(self, result: Any) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"Presentation": text._presentation([summary(each) for each in result])}

    def software(self) -> list[str]:
        """List the versions that the sessions ran on."""
        versions = (summary(journal)["versions"] for journal in self.result or ())
        return sorted({f"{name} {v}" for each in versions for name, v in each.items() if v})
