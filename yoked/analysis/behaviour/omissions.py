"""The analyses that a study asks for and its data cannot support, each with the reason."""

from collections.abc import Iterator

import pandas as pd

from yoked.analysis.behaviour.scores import MOST_LEVELS, PLANNED, is_condition, named_contrasts
from yoked.analysis.behaviour.statistics import Behaviour
from yoked.analysis.fitting.fits import Fits
from yoked.core.table import is_scored
from yoked.core.task import Contrast, Task
from yoked.steps.train import why_no_networks
from yoked.study.cohort import Cohort
from yoked.study.exclusions import unapplied_rules

_BETWEEN_GROUPS = "yoked has no test between groups"


def omissions(cohort: Cohort, behaviour: Behaviour, fits: Fits | None) -> list[str]:
    """Say, in a sentence each, what was not done."""
    study, scored = cohort.study, cohort.trials[is_scored(cohort.trials)]
    found = [*_contrasts(cohort.task, scored, behaviour), *_anovas(cohort.task, scored, behaviour)]
    if rules := unapplied_rules(cohort.trials, study.settings.exclusions):
        found.append(f"Not applied, since the trials lack what it judges: {', '.join(rules)}.")
    if fits and (unfitted := [m for m in fits.observers if m not in set(fits.table["model"])]):
        found.append(f"Not fitted, for want of response times: {', '.join(unfitted)}.")
    if study.settings.networks.n_networks and (reason := why_no_networks(study)):
        found.append(f"No network was trained. {reason}")
    return found


def contrasts_done(behaviour: Behaviour, measure: str | None = None) -> list[str]:
    """Name the contrasts that were tested, on one measure or on any."""
    tests = behaviour.contrasts[behaviour.contrasts["p"].notna()]
    return list((tests[tests["measure"] == measure] if measure else tests)["contrast"].unique())


def _contrasts(task: Task, scored: pd.DataFrame, behaviour: Behaviour) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for name, contrast in named_contrasts(task).items():
        if name == PLANNED and name not in contrasts_done(behaviour, "accuracy"):
            yield f"The planned test, {contrast}, was not done: {_why(contrast, scored)}."
        elif name not in contrasts_done(behaviour):
            by_reason.setdefault(_why(contrast, scored), []).append(name)
    for reason, names in by_reason.items():
        yield f"Not tested ({'; '.join(names)}): {reason}."


def _why(contrast: Contrast, scored: pd.DataFrame) -> str:
    if (column := contrast.column) not in scored:
        return f"the trials have no column '{column}'"
    levels = (contrast.level, contrast.versus)
    first, second = (set(scored["participant"][scored[column] == level]) for level in levels)
    if not first or not second:
        return f"no scored trial has '{levels[bool(first)]}' under '{column}'"
    if not first & second:
        return f"no participant has both levels of '{column}', and {_BETWEEN_GROUPS}"
    if "answer" not in scored or scored["answer"].isna().all():
        return "the right answers are not known"
    return "it needs two or more participants who have both levels, and who differ"


def _anovas(task: Task, scored: pd.DataFrame, behaviour: Behaviour) -> Iterator[str]:
    done = set(behaviour.anovas["anova"][behaviour.anovas["f"].notna()])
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
            return f"'{name}' does not have from 2 to {MOST_LEVELS} levels in these trials"
        if scored.groupby("participant")[name].nunique().max() < 2:
            return f"no participant has two levels of '{name}', and {_BETWEEN_GROUPS}"
    return "it needs two or more participants who have results in every cell, and who differ"
