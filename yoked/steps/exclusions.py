"""The report's section on who and what was left out, and why."""

from collections.abc import Iterable, Mapping
from typing import Any

from yoked.report.page import Block, Section, TableBlock
from yoked.report.wording import counted
from yoked.steps.sessions import Sessions
from yoked.steps.step import Step
from yoked.study.cohort import Cohort
from yoked.study.exclusions import list_exclusions
from yoked.study.folder import Study

_HEADINGS = {
    "participant": "Participant",
    "reason": "Reason",
    "n_excluded": "Trials excluded",
    "n_trials": "Trials in all",
    "participant_excluded": "Wholly excluded",
}


def section(cohort: Cohort) -> Section:
    """State the rules, and list what they and the data's own `excluded` column left out."""
    listed = list_exclusions(cohort.trials)
    rules = cohort.study.settings.exclusions.model_dump(exclude_defaults=True)
    rules.pop("participants", None)
    stated = ", ".join(f"{name} = {limit:g}" for name, limit in rules.items())
    blocks: list[Block] = [
        f"Rules in study.toml: {stated}." if rules else "study.toml sets no rule for exclusion."
    ]
    if listed.empty:
        return Section("Exclusions", [*blocks, "No participant and no trial was excluded."])
    whole = listed["participant_excluded"]
    finding = (
        f"Excluded: {listed['participant'][whole].nunique()} of "
        f"{counted(cohort.trials['participant'].nunique(), 'participant')}, and "
        f"{counted(int(listed['n_excluded'][~whole].sum()), 'trial')} of those who remain."
    )
    caption = (
        "Exclusions, by participant and reason. Reasons that somebody typed are not shown, since "
        "they may identify a person; they are in study.toml and the stored trials."
    )
    table = TableBlock(listed.rename(columns=_HEADINGS), caption)
    return Section("Exclusions", [*blocks, table], [finding])


class Exclusions(Step[Any]):
    """Who and what was left out."""

    name = "exclusions"
    writes = ("exclusions.tsv",)
    is_appendix = True

    def run(self) -> Any:
        return self.cohort

    def sections(self, result: Any) -> Iterable[Section]:
        return [section(result)]

    def methods(self, result: Any) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"Exclusions": text._exclusions_made(result, self.analysis[Sessions] or [])}

    @classmethod
    def preregistration(cls, study: Study) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"Exclusions": text.describe_exclusions(study)}
