"""Who and what was left out, and why."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from yoked.lab.journal import LOST_FOCUS
from yoked.report.wording import counted
from yoked.steps.sessions import Sessions
from yoked.steps.step import Step
from yoked.study.exclusions import (
    ExclusionSettings,
    describe_rules,
    list_exclusions,
    unapplied_rules,
)
from yoked.study.folder import Study
from yoked.study.free_text import MARKED_IN_THE_DATA

if TYPE_CHECKING:
    from yoked.report.page import Section

_HEADINGS = {
    "participant": "Participant",
    "reason": "Reason",
    "n_excluded": "Trials excluded",
    "n_trials": "Trials in all",
    "participant_excluded": "Wholly excluded",
}
_CAPTION = (
    "Exclusions, by participant and reason. Reasons that somebody typed are not shown, since "
    "they may identify a person; they are in study.toml and the stored trials."
)


class Exclusions(Step[pd.DataFrame]):
    """Lists what the rules, which `Cohort.load` applies, and the data's own marks left out."""

    name = "exclusions"
    writes = ("exclusions.tsv",)
    is_appendix = True

    def run(self) -> pd.DataFrame:
        listed = list_exclusions(self.cohort.trials)
        self.write("exclusions.tsv", listed.assign(simulated=self.cohort.simulated))
        return listed

    def sections(self, result: pd.DataFrame) -> Iterator["Section"]:
        from yoked.report.page import Finding, Priority, Section, TableBlock

        stated = "study.toml sets no rule for exclusion."
        if rules := _rules(self.settings):
            stated = f"Rules in study.toml: {', '.join(rules)}."
        if result.empty:
            yield Section("Exclusions", [stated, "No participant and no trial was excluded."])
            return
        whole = result["participant_excluded"]
        text = (
            f"Excluded: {result['participant'][whole].nunique()} of "
            f"{counted(self.cohort.trials['participant'].nunique(), 'participant')}, and "
            f"{counted(int(result['n_excluded'][~whole].sum()), 'trial')} of those who remain."
        )
        caution = "Every result is of what remains, which may differ from what was left out."
        finding = Finding(text, caution, Priority.RESULT if whole.any() else Priority.DETAIL)
        table = TableBlock(result.rename(columns=_HEADINGS), _CAPTION)
        yield Section("Exclusions", [stated, table], [finding])

    def methods(self, result: pd.DataFrame) -> dict[str, str]:
        trials, settings = self.cohort.trials, self.settings
        present = set(trials["participant"].unique())
        unset: dict[str, Any] = dict.fromkeys(unapplied_rules(trials, settings, self.study.task))
        named = {who: "" for who in settings.participants if who in present}
        applied = settings.model_copy(update=unset | {"participants": named})
        journals = (self.analysis[Sessions] or {}).values()
        text = _describe(applied, [each.header["settings"]["anticipation_s"] for each in journals])
        reasons = trials.get("excluded", pd.Series())
        if n_marked := int(reasons.eq(MARKED_IN_THE_DATA).sum()):
            text += f" The imported data marked {counted(n_marked, 'trial')} as excluded."
        if n_unheard := int(reasons.eq(LOST_FOCUS).sum()):
            unheard = counted(n_unheard, "trial was", "trials were")
            text += f" {unheard} excluded because another window had the keyboard."
        return {"Exclusions": text}

    def omissions(self) -> Iterator[str]:
        if rules := unapplied_rules(self.cohort.trials, self.settings, self.study.task):
            yield f"Not applied, since the trials lack what it judges: {', '.join(rules)}."

    @classmethod
    def preregistration(cls, study: Study) -> dict[str, str]:
        settings = study.settings
        return {"Exclusions": _describe(settings.exclusions, [settings.session.anticipation_s])}

    @classmethod
    def plan(cls, study: Study, planned: Mapping[str, Any]) -> dict[str, Any]:
        settings = study.settings.exclusions
        # People are counted and not named, so that a withdrawal leaves no trace in a plan.
        n_named = len(settings.participants or ())
        return {"exclusions": settings.model_dump(mode="json") | {"participants": n_named}}


def _rules(settings: ExclusionSettings) -> list[str]:
    rules = settings.model_dump(exclude_defaults=True, exclude={"participants"})
    return [f"{name} = {limit:g}" for name, limit in rules.items()]


def _describe(settings: ExclusionSettings, anticipations_s: Sequence[float]) -> str:
    text = "Practice, staircase and unanswered trials were not scored. "
    if anticipations_s:
        limits = Counter(f"{1000 * limit:g} ms" for limit in anticipations_s)
        each = (f"{limit} ({counted(n, 'session')})" for limit, n in limits.items())
        within = " or ".join(each if len(limits) > 1 else limits)
        text += f"In sessions run with yoked, responses within {within} were excluded. "
    text += describe_rules(settings) or "There was no further rule."
    if settings.participants:
        named = counted(len(settings.participants), "participant was", "participants were")
        text += f" {named} left out for individual reasons."
    return text
