"""The allocation and the tests between people, in words."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from yoked.analysis.groups.settings import GroupSettings
from yoked.core.task import Task
from yoked.report.prose import stated_fields
from yoked.report.wording import counted, in_words

if TYPE_CHECKING:
    from yoked.analysis.groups.effects import GroupEffects

_TESTS = {
    "contrast": "Pairs of groups were compared by Welch's t test.",
    "anova": "All groups were compared by Welch's one-way ANOVA.",
    "mixed anova": (
        "Groups were crossed with conditions in mixed ANOVAs of unweighted means. Each group "
        "kept its own covariance, with Box's approximation to the degrees of freedom."
    ),
    "correlation": "Pearson's correlations with covariates were taken over everybody.",
    "regression": (
        "Effects were adjusted for one another by least squares, with HC2 standard errors and "
        "Bell and McCaffrey's degrees of freedom."
    ),
}


def describe_effects(
    result: "GroupEffects",
    settings: GroupSettings,
    label: Callable[[str], str],
    *,
    n_allocated: int,
) -> str:
    """Say what was done. `label` words a measure; `n_allocated` counts whom yoked allocated."""
    people, table, texts = result.people, result.table, []
    if people.group:
        counts = people.table[people.group].value_counts(sort=False)
        sizes = in_words(f"{level} (n = {n})" for level, n in counts.items())
        texts.append(f"The groups, by '{people.group}', were {sizes}.")
    if n_allocated:
        texts.append(f"{counted(n_allocated, 'person was', 'people were')} {_allocation(settings)}")
    if settings.covariates:
        texts.append(f"The covariates were {in_words(settings.covariates)}.")
    texts += _tests(set(table["test"]))
    families = table.dropna(subset="p_holm").groupby("planned")["measure"]
    corrected = []
    for is_planned, measures in reversed(list(families)):
        tests = counted(len(measures), "planned test" if is_planned else "exploratory test")
        named = f" (of {'; '.join(map(label, measures.unique()))})" if is_planned else ""
        corrected.append(f"within {tests}{named}")
    if corrected:
        texts.append(f"Holm's correction was applied {', and '.join(corrected)}.")
    return " ".join(texts)


def describe_plan(settings: GroupSettings, task: Task, label: Callable[[str], str]) -> str:
    """Say what the plan fixes."""
    texts, tests = [], set()
    if settings.column:
        levels = f": {in_words(settings.levels)}" if settings.levels else ""
        texts.append(f"The groups were those of '{settings.column}'{levels}.")
        tests |= {"contrast", "mixed anova", *(["anova"] if len(settings.levels) > 2 else [])}
    if settings.allocate:
        texts.append(f"People were {_allocation(settings)}")
    for level, values in (settings.design or {}).items():
        own = stated_fields(task, values)
        design = f"its own design: {own}" if own else "the usual design"
        texts.append(f"The group '{level}' had {design}.")
    if settings.covariates:
        texts.append(f"The covariates were {in_words(settings.covariates)}.")
        tests |= {"correlation", *(["regression"] if len(settings.columns) > 1 else [])}
    texts += _tests(tests)
    if settings.planned:
        adjusted = ", adjusted by regression," if len(settings.columns) > 1 else ""
        texts.append(
            f"The planned tests were the effects of {in_words(settings.planned_columns)}{adjusted} "
            f"on: {'; '.join(map(label, settings.planned))}. For a measure by condition, that was "
            "the interaction. Holm's correction was applied within these, and separately "
            "within all other tests, which were exploratory."
        )
    else:
        texts.append(
            "All these tests were exploratory, and Holm's correction was applied over them."
        )
    return " ".join(texts)


def _tests(done: Collection[str]) -> list[str]:
    return [text for name, text in _TESTS.items() if name in done]


def _allocation(settings: GroupSettings) -> str:
    size = settings.n_per_block * len(settings.levels)
    return f"allocated at random, in permuted blocks of {size} drawn from the study's seed."
