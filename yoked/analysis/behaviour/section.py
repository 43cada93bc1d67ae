"""The report's section on behaviour: the planned test first, then everything that supports it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.analysis.behaviour.figures import figures
from yoked.analysis.behaviour.findings import findings
from yoked.analysis.behaviour.statistics import Behaviour, is_planned
from yoked.analysis.behaviour.task_measures import planned_measure
from yoked.core.labels import capitalised, column_label, level_label
from yoked.core.task import Task
from yoked.report.page import Block, Caution, Section, TableBlock
from yoked.report.wording import FOLLOWS_TIME, in_words, p_cell, ranged, ranged_rows
from yoked.stats.intervals import mean_interval

_Headings = dict[str, tuple[str, int]]
"""Each measure's heading, and the factor that takes it to that unit."""
_MEASURES = {
    "accuracy": ("Accuracy (%)", 100),
    "response_time": ("Response time (ms)", 1000),
    "d_prime": ("d'", 1),
    "criterion": ("Criterion", 1),
    "model_free_bias": ("Model-free bias", 1),
}
_WITH_ANSWERS = (
    "Accuracy is over answered trials, and a response time is the median of the right answers."
)
_WITHOUT_ANSWERS = "Measures are over answered trials, and a response time is their median."
_TESTS = "Every test is two-sided, across participants, and n counts the participants in it."


def section(task: Task, behaviour: Behaviour, trials: pd.DataFrame, *, simulated: bool) -> Section:
    """Present the statistics of these trials."""
    measured = _WITH_ANSWERS if "accuracy" in behaviour.participants else _WITHOUT_ANSWERS
    blocks: list[Block] = [
        *_cautions(task, behaviour),
        f"{measured} {_TESTS}",
        *figures(task, behaviour, trials),
        *_tables(task, behaviour),
    ]
    return Section("Behaviour", blocks, findings(task, behaviour, trials, simulated=simulated))


def measure_headings(behaviour: Behaviour) -> dict[str, tuple[str, int]]:
    """Return each measure's label, and the factor that takes its values to that label's unit."""
    return _MEASURES | {x.name: (x.label, x.scale) for x in behaviour.responses.measures}


def _cautions(task: Task, behaviour: Behaviour) -> Iterator[Caution]:
    n_everybody, tests = len(behaviour.participants), behaviour.contrasts
    if task.contrast and not is_planned(task, tests).any():
        needed = "the right answers"
        if not task.contrast.is_of_accuracy:
            needed = f"values of '{task.contrast.measure}'"
        yield Caution(
            f"The planned contrast, {task.contrast}, could not be worked out: it needs {needed}, "
            f"and participants with trials of both levels of '{task.contrast.column}'."
        )
    if (pd.concat([tests, behaviour.anovas])["n_participants"] < n_everybody).any():
        yield Caution(
            f"Some tests have fewer than all {n_everybody} participants (see their n), because "
            "a participant with no trials in one of a test's cells is left out of that test."
        )
    tests, effects = (x[x["follows_time"] & (x["p"] < 0.05)] for x in (tests, behaviour.anovas))
    names = [*tests["comparison"], *(_spelled(task, effect) for effect in effects["effect"])]
    if names:
        quoted = in_words(f"'{name}'" for name in dict.fromkeys(names))
        yield Caution(f"Take care with the tests of {quoted}. {FOLLOWS_TIME}")


def _tables(task: Task, behaviour: Behaviour) -> Iterator[TableBlock]:
    headings = measure_headings(behaviour)
    if len(behaviour.contrasts):
        planned = planned_measure(task)
        caption = "The contrasts, by paired t tests, with 95% intervals. "
        if is_planned(task, behaviour.contrasts).all():
            caption = "The planned contrast, by a paired t test, with 95% intervals."
        elif task.contrast and planned:
            caption += (
                f"Only {planned.noun} in the planned contrast was planned, so the others also "
                "have a p value corrected among themselves."
            )
        else:
            caption += "None was the planned test, so each also has a corrected p value."
        yield TableBlock(_contrast_table(behaviour.contrasts, headings), caption)
    if behaviour.anovas["f"].notna().any():
        caption = "Repeated-measures ANOVAs, with the Greenhouse-Geisser correction."
        yield TableBlock(_anova_table(task, behaviour.anovas, headings), caption)
    if len(behaviour.conditions):
        caption = "Means by condition, with 95% intervals."
        n_known = behaviour.conditions.count()
        if n_known.get("criterion"):
            first, second = task.choices
            caption += (
                f" A positive criterion leans towards '{first}', and a positive model-free bias "
                f"towards '{second}'."
            )
        if 0 < n_known.get("d_prime", 0) < len(behaviour.conditions):
            caption += " Cells are blank where a condition and a prior together fix the answer."
        yield TableBlock(_condition_table(task, behaviour.conditions, headings), caption)
    if behaviour.responses.measures:
        people = behaviour.participants
        rows = [
            (x.label, people[x.name].count(), _mean(people[x.name], x.label, x.scale))
            for x in behaviour.responses.measures
        ]
        table = pd.DataFrame(rows, columns=["Measure", "n", "Mean"])
        yield TableBlock(table, "Over all trials: means across participants, with 95% intervals.")


def _contrast_table(tests: pd.DataFrame, headings: _Headings) -> pd.DataFrame:
    scale = tests["measure"].map(lambda measure: headings[measure][1])
    decimals = 2 if (scale == 1).any() else 1
    differences = tests[["difference", "low", "high"]].mul(scale, axis=0)
    return pd.DataFrame(
        {
            "Contrast": tests["contrast"].map(capitalised) + ": " + tests["comparison"],
            "Measure": _names(tests["measure"], headings).str.replace("(%)", "(points)"),
            "n": tests["n_participants"],
            "Difference": ranged_rows(differences, decimals=decimals),
            "t": tests["t"].astype(float).round(2),
            "p": tests["p"].map(p_cell),
            "p (Holm)": tests["p_holm"].map(p_cell),
            "dz": ranged_rows(tests[["dz", "dz_low", "dz_high"]], decimals=2),
        }
    )


def _anova_table(task: Task, effects: pd.DataFrame, headings: _Headings) -> pd.DataFrame:
    dfs = effects[["df_effect", "df_error"]].to_numpy()
    return pd.DataFrame(
        {
            "ANOVA": [_spelled(task, name) for name in effects["anova"]],
            "Measure": _names(effects["measure"], headings),
            "Effect": [_spelled(task, name) for name in effects["effect"]],
            "n": effects["n_participants"],
            "F": effects["f"].round(2),
            "df": ["" if np.isnan(a) else f"{a:.3g},\xa0{round(b, 1):g}" for a, b in dfs],
            "p": effects["p"].map(p_cell),
            "Partial η²": effects["partial_eta_squared"].round(3),
            "Generalized η²": effects["generalized_eta_squared"].round(3),
        }
    )


def _spelled(task: Task, factors: str) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(column_label(task, x) for x in factors.split(" x "))


def _condition_table(task: Task, conditions: pd.DataFrame, headings: _Headings) -> pd.DataFrame:
    shown = {name: heading for name, heading in headings.items() if name in conditions}
    rows = []
    for condition, levels in conditions.groupby("condition", sort=False):
        for level, people in levels.groupby("level"):
            row = {"Condition": column_label(task, str(condition)), "Level": level_label(level)}
            means = {label: _mean(people[x], label, scale) for x, (label, scale) in shown.items()}
            rows.append(row | {"n": len(people)} | means)
    return pd.DataFrame(rows)


def _mean(values: pd.Series, label: str, scale: int) -> str:
    # Rounded first, so that a mean such as 0.375 goes the same way here as in a sentence.
    limits = np.round(mean_interval(scale * values)[:3], 10)
    if label.endswith("(%)"):
        limits = limits.clip(0, 100)
    return ranged(*limits, decimals=2 if scale == 1 else 1)


def _names(measures: pd.Series, headings: _Headings) -> pd.Series:
    return measures.map(lambda measure: headings[measure][0])
