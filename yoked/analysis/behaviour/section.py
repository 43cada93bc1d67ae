"""The report's section on behaviour: the planned test first, then everything that supports it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.analysis.behaviour.figures import figures
from yoked.analysis.behaviour.scores import PLANNED
from yoked.analysis.behaviour.statistics import Behaviour
from yoked.core.labels import capitalised, column_label, level_label
from yoked.core.table import is_included
from yoked.core.task import Task
from yoked.report.page import Block, Caution, Finding, Priority, Section, TableBlock
from yoked.report.wording import counted, p_cell, p_value, ranged, ranged_rows, with_interval
from yoked.stats.intervals import mean_interval

# Each measure's heading, and the factor that takes it to that unit.
_MEASURES = {
    "accuracy": ("Accuracy (%)", 100),
    "response_time": ("Response time (ms)", 1000),
    "d_prime": ("d'", 1),
    "criterion": ("Criterion", 1),
    "model_free_bias": ("Model-free bias", 1),
}
_ALPHA = 0.05
_METHOD = (
    "Accuracy is over answered trials, and a response time is the median of the right answers. "
    "Every test is two-sided, across participants, and n counts the participants in it."
)


def section(task: Task, behaviour: Behaviour, trials: pd.DataFrame, *, simulated: bool) -> Section:
    """Present the statistics of these trials."""
    blocks: list[Block] = [
        *_cautions(task, behaviour),
        _METHOD,
        *figures(task, behaviour, trials),
        *_tables(task, behaviour),
    ]
    overall = _overall(behaviour.participants, trials, simulated=simulated)
    return Section("Behaviour", blocks, [overall, *_planned(task, behaviour)])


def _overall(participants: pd.DataFrame, trials: pd.DataFrame, *, simulated: bool) -> Finding:
    n, n_answered = len(participants), int(participants["n_trials"].sum())
    who = counted(n, "simulated participant") if simulated else counted(n, "person", "people")
    answered = f"{who} answered {counted(n_answered, 'trial')}"
    caution = "Only included trials of the main phase count"
    if (n_unanswered := int(is_included(trials).sum()) - n_answered) > 0:
        caution += f", less {n_unanswered:,} with no response"
    accuracy = mean_interval(participants["accuracy"])
    if accuracy.n:
        text = f"{answered}, with an accuracy of {with_interval(accuracy, '%', scale=100)}."
    else:
        text = f"{answered}. The right answers are not known, so accuracy is not either."
    return Finding(text, f"{caution}.")


def _planned(task: Task, behaviour: Behaviour) -> Iterator[Finding]:
    tests, people = behaviour.contrasts, behaviour.differences
    for _, row in tests[tests["contrast"] == PLANNED].iterrows():
        if row["measure"] == "accuracy":
            is_own = (people["contrast"] == PLANNED) & (people["measure"] == "accuracy")
            caution = _accuracy_caution(task, row, people["difference"][is_own])
            priority = Priority.EFFECT
        else:
            caution, priority = _time_caution(row), Priority.DETAIL
        if np.isnan(row["p"]):
            caution = "There is no test, which needs two or more participants who differ."
        yield Finding(_difference(task, row), caution, priority)


def _difference(task: Task, test: pd.Series) -> str:
    """Claim a difference only where its test does, corrected if it was not the planned one."""
    assert task.contrast
    level, versus = level_label(task.contrast.level), level_label(task.contrast.versus)
    is_accuracy = test["measure"] == "accuracy"
    what, unit, scale = "Response time", "ms", 1000
    if is_accuracy:
        what, unit, scale = "In the planned test, accuracy", "percentage points", 100
    size, low, high = (scale * test[name] for name in ("difference", "low", "high"))
    way = ("higher", "lower") if is_accuracy else ("longer", "shorter")
    claim = f"{what} was {abs(size):.1f} {unit} {way[int(size < 0)]} on {level} than on {versus}"
    if np.isnan(test["p"]):
        return f"{claim} trials."
    statistic = f"t({test['n_participants'] - 1}) = {test['t']:.2f}, {p_value(test['p'])}"
    details = f"95% interval {low:+z.1f} to {high:+z.1f}; {statistic}"
    if test["p" if is_accuracy else "p_holm"] < _ALPHA:
        return f"{claim} trials ({details})."
    return (
        f"{what} did not clearly differ between {level} and {versus} trials "
        f"({size:+z.1f} {unit}, {details})."
    )


def _accuracy_caution(task: Task, test: pd.Series, differences: pd.Series) -> str:
    if not test["p"] < _ALPHA:
        return "That is no proof of no effect: any within the interval remains possible."
    n_alike = int((differences * test["difference"] > 0).sum())
    caution = f"It is a mean, with that sign in {n_alike} of {len(differences)} participants."
    if task.prior:
        caution += " A shift of criterion can do this, with no change in sensitivity."
    return caution


def _time_caution(test: pd.Series) -> str:
    verdict = "it holds" if test["p_holm"] < _ALPHA else "it shows no effect"
    return (
        f"This test was not the planned one. Corrected for the others, {verdict} "
        f"({p_value(test['p_holm'])})."
    )


def _cautions(task: Task, behaviour: Behaviour) -> Iterator[Caution]:
    n_everybody, tests = len(behaviour.participants), behaviour.contrasts
    if task.contrast and not (tests["measure"][tests["contrast"] == PLANNED] == "accuracy").any():
        yield Caution(
            f"The planned contrast, {task.contrast}, could not be worked out: it needs the right "
            f"answers, and participants with trials of both levels of '{task.contrast.column}'."
        )
    if (pd.concat([tests, behaviour.anovas])["n_participants"] < n_everybody).any():
        yield Caution(
            f"Some tests have fewer than all {n_everybody} participants (see their n), because "
            "a participant with no trials in one of a test's cells is left out of that test."
        )


def _tables(task: Task, behaviour: Behaviour) -> Iterator[TableBlock]:
    if len(behaviour.contrasts):
        caption = (
            "The contrasts, by paired t tests, with 95% intervals. Only accuracy in the planned "
            "contrast was planned, so the others also have a p value corrected among themselves."
        )
        yield TableBlock(_contrast_table(behaviour.contrasts), caption)
    if behaviour.anovas["f"].notna().any():
        caption = "Repeated-measures ANOVAs, with the Greenhouse-Geisser correction."
        yield TableBlock(_anova_table(task, behaviour.anovas), caption)
    if len(behaviour.conditions):
        caption = "Means by condition, with 95% intervals."
        if behaviour.conditions["criterion"].count():
            first, second = task.choices
            caption += (
                f" A positive criterion leans towards '{first}', and a positive model-free bias "
                f"towards '{second}'."
            )
        if 0 < behaviour.conditions["d_prime"].count() < len(behaviour.conditions):
            caption += " Cells are blank where a condition and a prior together fix the answer."
        yield TableBlock(_condition_table(task, behaviour.conditions), caption)


def _contrast_table(tests: pd.DataFrame) -> pd.DataFrame:
    scale = tests["measure"].map(lambda measure: _MEASURES[measure][1])
    differences = tests[["difference", "low", "high"]].mul(scale, axis=0)
    return pd.DataFrame(
        {
            "Contrast": tests["contrast"].map(capitalised) + ": " + tests["comparison"],
            "Measure": _names(tests["measure"]).replace("Accuracy (%)", "Accuracy (points)"),
            "n": tests["n_participants"],
            "Difference": ranged_rows(differences, decimals=1),
            "t": tests["t"].astype(float).round(2),
            "p": tests["p"].map(p_cell),
            "p (Holm)": tests["p_holm"].map(p_cell),
            "dz": ranged_rows(tests[["dz", "dz_low", "dz_high"]], decimals=2),
        }
    )


def _anova_table(task: Task, effects: pd.DataFrame) -> pd.DataFrame:
    def spelled(factors: str) -> str:
        return " \N{MULTIPLICATION SIGN} ".join(column_label(task, x) for x in factors.split(" x "))

    dfs = effects[["df_effect", "df_error"]].to_numpy()
    return pd.DataFrame(
        {
            "ANOVA": effects["anova"].map(spelled),
            "Measure": _names(effects["measure"]),
            "Effect": effects["effect"].map(spelled),
            "n": effects["n_participants"],
            "F": effects["f"].round(2),
            "df": ["" if np.isnan(a) else f"{a:.3g},\xa0{round(b, 1):g}" for a, b in dfs],
            "p": effects["p"].map(p_cell),
            "Partial η²": effects["partial_eta_squared"].round(3),
            "Generalized η²": effects["generalized_eta_squared"].round(3),
        }
    )


def _condition_table(task: Task, conditions: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for condition, levels in conditions.groupby("condition", sort=False):
        for level, people in levels.groupby("level"):
            row = {"Condition": column_label(task, str(condition)), "Level": level_label(level)}
            means = {name: _mean(people, measure) for measure, (name, _) in _MEASURES.items()}
            rows.append(row | {"n": len(people)} | means)
    return pd.DataFrame(rows)


def _mean(people: pd.DataFrame, measure: str) -> str:
    scale = _MEASURES[measure][1]
    limits = np.array(mean_interval(scale * people[measure])[:3])
    if measure == "accuracy":
        limits = limits.clip(0, 100)
    return ranged(*limits, decimals=2 if scale == 1 else 1)


def _names(measures: pd.Series) -> pd.Series:
    return measures.map(lambda measure: _MEASURES[measure][0])
