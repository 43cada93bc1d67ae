"""How the lab sessions went: their timing and calibration, from the journals."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from yoked.lab.journal import Journal, read_journal
from yoked.steps.step import Step

if TYPE_CHECKING:
    from yoked.report.page import Section


class Sessions(Step[dict[Path, Journal]]):
    """Its result is the journals, by their paths. Imported and simulated sessions have none."""

    name = "sessions"
    writes = ("sessions.tsv",)
    is_appendix = True

    def run(self) -> dict[Path, Journal] | None:
        from yoked.lab.section import sessions_table

        paths = [folder.journal for folder in self.cohort.session_folders]
        journals = {path: read_journal(path) for path in paths if path.exists()}
        if analysed := self._of_those_with_trials(journals):
            self.write("sessions.tsv", sessions_table(analysed.values()))
        return journals or None

    def sections(self, result: dict[Path, Journal]) -> Iterator["Section"]:
        from yoked.lab.section import section

        if analysed := self._of_those_with_trials(result):
            yield section(analysed)

    def methods(self, result: dict[Path, Journal]) -> dict[str, str]:
        from yoked.lab.section import methods

        return methods(result.values())

    def _of_those_with_trials(self, journals: dict[Path, Journal]) -> dict[Path, Journal]:
        people = set(self.cohort.trials["participant"].unique())
        paths = [each.journal for each in self.cohort.session_folders if each.participant in people]
        return {path: journals[path] for path in paths if path in journals}
