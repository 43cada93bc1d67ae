"""The methods text on behaviour: the tests that were done, and why others could not be."""

from collections.abc import Iterator, Mapping

import pandas as pd

from yoked.analysis.behaviour.scores import PLANNED, is_condition, named_contrasts
from yoked.analysis.behaviour.statistics import Behaviour, is_planned
from yoked.analysis.behaviour.task_measures import RESPONSE_TIME, planned_measure
from yoked.core.contracts.analyses import MOST_DECLARED_LEVELS
from yoked.core.labels import level_label
from yoked.core.table import is_scored
from yoked.core.task import Contrast, Task
from yoked.report.wording import first_of

_BETWEEN_GROUPS = "groups are compared only under [groups] in study.toml"


def measures_taken(behaviour: Behaviour) -> str:
    """Define the measures of ratings, reports and outcomes."""
    return " ".join(each.definition for each in behaviour.responses.measures if each.definition)


def describe_contrasts(task: Task, contrasts: Mapping[str, Contrast]) -> str:
    """State the planned test, and the others."""
    texts = []
    if (planned := contrasts.get(PLANNED)) and (measure := planned_measure(task)):
        texts.append(
            "The planned test was a two-sided t test across participants, at 0.05, of "
            f"{measure.noun} on {planned} trials ({planned.column})."
        )
        if measure is RESPONSE_TIME:
            texts.append(measure.definition)
    if others := [name for name in contrasts if name != PLANNED]:
        texts.append(f"Further contrasts ({'; '.join(others)}) were corrected by Holm's method.")
    return " ".join(texts)


def tests_done(task: Task, behaviour: Behaviour) -> str:
    """Describe the contrasts and ANOVAs that gave a result."""
    contrasts, texts = _contrasts_done(task, behaviour), []
    if task.contrast and PLANNED not in contrasts:
        texts.append("The planned test could not be done.")
    if contrasts:
        texts.append(describe_contrasts(task, contrasts))
    if anovas := _anovas_done(behaviour):
        factors = "; ".join(anovas).replace(" x ", " by ")
        texts.append(f"Repeated-measures ANOVAs ({factors}) had the Greenhouse-Geisser correction.")
    return " ".join(texts)


def omissions(task: Task, behaviour: Behaviour, trials: pd.DataFrame) -> list[str]:
    """Name the task's contrasts and ANOVAs that gave no result, with the reasons."""
    scored = trials[is_scored(trials)]
    return [
        *behaviour.responses.omissions,
        *_omitted_contrasts(task, scored, behaviour),
        *_omitted_anovas(task, scored, behaviour),
    ]


def _contrasts_done(task: Task, behaviour: Behaviour) -> dict[str, Contrast]:
    """The planned contrast counts if its own measure was tested, and another if any measure was."""
    tests = behaviour.contrasts.dropna(subset="p")
    done = set(tests["contrast"][(tests["contrast"] != PLANNED) | is_planned(task, tests)])
    return {name: contrast for name, contrast in named_contrasts(task).items() if name in done}


def _anovas_done(behaviour: Behaviour) -> list[str]:
    return list(behaviour.anovas.dropna(subset="f")["anova"].unique())


def _omitted_contrasts(task: Task, scored: pd.DataFrame, behaviour: Behaviour) -> Iterator[str]:
    done = _contrasts_done(task, behaviour)
    by_reason: dict[str, list[str]] = {}
    for name, contrast in named_contrasts(task).items():
        if name in done:
            continue
        reason = _why_no_contrast(task, contrast, scored)
        if name == PLANNED:
            yield f"The planned test, {contrast}, was not done: {reason}."
        else:
            by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        yield f"Not tested ({'; '.join(names)}): {reason}."


def _why_no_contrast(task: Task, contrast: Contrast, scored: pd.DataFrame) -> str:
    if (column := contrast.column) not in scored:
        return f"the trials have no column '{column}'"
    levels = (contrast.level, contrast.versus)
    first, second = (set(scored["participant"][scored[column] == level]) for level in levels)
    if not first or not second:
        absent = contrast.versus if first else contrast.level
        present = first_of([level_label(x) for x in scored[column].dropna().unique().tolist()], 6)
        return f"no scored trial has '{absent}' under '{column}' (it has {present or 'no value'})"
    if not first & second:
        return f"no participant has both levels of '{column}', and {_BETWEEN_GROUPS}"
    if (measure := planned_measure(task)) is None:
        return "its response has no measure to test"
    if contrast.measure and scored.filter([measure.column]).isna().all(axis=None):
        return f"no scored trial has a value of '{measure.column}'"
    target = next(iter(task.all_responses.values())).target
    if target and (target not in scored or scored[target].isna().all()):
        return "the right answers are not known"
    return "it needs two or more participants who have both levels, and who differ"


def _omitted_anovas(task: Task, scored: pd.DataFrame, behaviour: Behaviour) -> Iterator[str]:
    done = _anovas_done(behaviour)
    usual = [[name] for name in task.conditions if is_condition(scored, name)]
    by_reason: dict[str, list[str]] = {}
    for factors in [list(each) for each in task.anovas] or usual:
        if (name := " x ".join(factors)) not in done:
            by_reason.setdefault(_why_no_anova(factors, scored), []).append(name)
    for reason, names in by_reason.items():
        yield f"No ANOVA of {'; '.join(names)} was done: {reason}."


def _why_no_anova(factors: list[str], scored: pd.DataFrame) -> str:
    for name in factors:
        if name not in scored:
            return f"the trials have no column '{name}'"
        if not is_condition(scored, name):
            return f"'{name}' does not have from 2 to {MOST_DECLARED_LEVELS} levels in these trials"
        if scored.groupby("participant")[name].nunique().max() < 2:
            return f"no participant has two levels of '{name}', and {_BETWEEN_GROUPS}"
    return "it needs two or more participants who have results in every cell, and who differ"
