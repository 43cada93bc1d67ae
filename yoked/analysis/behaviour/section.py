"""The report's section on behaviour: the planned test first, then everything that supports it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.analysis.behaviour.figures import figures
from yoked.analysis.behaviour.scores import PLANNED
from yoked.analysis.behaviour.statistics import Behaviour
from yoked.core.labels import capitalised, column_label, level_label
from yoked.core.task import Task
from yoked.report.page import Block, Caution, Section, TableBlock
from yoked.report.wording import counted, p_cell, p_value, ranged, ranged_rows, with_interval
from yoked.stats.intervals import Interval, mean_interval

# Each measure's heading, and the factor that takes it to that unit.
_MEASURES = {
    "accuracy": ("Accuracy (%)", 100),
    "response_time": ("Response time (ms)", 1000),
    "d_prime": ("d'", 1),
    "criterion": ("Criterion", 1),
    "model_free_bias": ("Model-free bias", 1),
}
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
    overall = _overall(behaviour.participants, simulated=simulated)
    return Section("Behaviour", blocks, [overall, *_planned(task, behaviour.contrasts)])


def _overall(participants: pd.DataFrame, *, simulated: bool) -> str:
    n = len(participants)
    who = counted(n, "simulated participant") if simulated else counted(n, "person", "people")
    answered = f"{who} answered {counted(int(participants['n_trials'].sum()), 'trial')}"
    accuracy = mean_interval(participants["accuracy"])
    if not accuracy.n:
        return f"{answered}. The right answers are not known, so accuracy is not either."
    return f"{answered}, with an accuracy of {with_interval(accuracy, '%', scale=100)}."


def _planned(task: Task, contrasts: pd.DataFrame) -> Iterator[str]:
    for row in contrasts[contrasts["contrast"] == PLANNED].itertuples():
        interval = Interval(row.difference, row.low, row.high, row.n_participants)
        if row.measure == "accuracy":
            size = with_interval(interval, " percentage points", scale=100, signed=True)
            opening = f"Planned contrast: accuracy on {task.contrast} trials was {size}"
        else:
            size = with_interval(interval, " ms", scale=1000, signed=True)
            opening = f"Response time on {task.contrast} trials was {size}"
        if np.isnan(row.p):
            yield f"{opening}; a test needs two or more participants who differ."
        else:
            test = f"t({row.n_participants - 1}) = {row.t:.2f}, {p_value(row.p)}, dz = {row.dz:.2f}"
            yield f"{opening}; {test}."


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
