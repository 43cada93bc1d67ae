"""Groups and covariates in the report."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.groups.effects import GroupEffects
from yoked.analysis.groups.figures import plot_effects
from yoked.analysis.groups.people import People
from yoked.report.page import Block, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.wording import counted, first_of, in_words, p_cell, p_value, ranged, ranged_rows

_LEVEL = 0.05
_MOST_SENTENCES = 5


def section(
    result: GroupEffects, who: str, headings: Mapping[str, tuple[str, int]], *, is_allocated: bool
) -> Section:
    """Present the tests, with a sentence for each planned one and each that survives correction.

    `headings` gives each measure's label, and the factor that takes it to that label's unit.
    """
    result = _relabelled(result, headings)
    table, people = result.table, result.people
    figure, source = plot_effects(result.tested, people)
    caption = (
        "The first measures of the table. A dot is one participant; diamonds and joined points "
        "are groups' means, with 95% intervals. A black line is the least-squares fit to everybody."
    )
    blocks: list[Block] = [
        FigureBlock("groups", figure, caption, source),
        TableBlock(
            _readable(table),
            "Estimates with uncorrected 95% intervals, in each measure's own unit. "
            "A contrast is a difference of means, a correlation is r, and a regression "
            "gives each effect with the others held constant. Holm's correction is within the "
            "planned tests, or within all the others. A mixed ANOVA takes those who have every "
            "condition. A measure that does not vary has no test.",
        ),
    ]
    if len(means := result.means):
        shown = means[["measure", "group", "n"]].set_axis(["Measure", "Group", "n"], axis=1)
        shown["Mean"] = ranged_rows(means[["mean", "low", "high"]])
        blocks.append(TableBlock(shown, "Each group's mean, with its 95% interval."))
    findings = [*_planned(result), *_exploratory(result, is_allocated), *_left_out(people, who)]
    return Section("Groups and covariates", blocks, findings)


def _relabelled(result: GroupEffects, headings: Mapping[str, tuple[str, int]]) -> GroupEffects:
    labels, scales = ({name: pair[i] for name, pair in headings.items()} for i in range(2))

    def shown(table: pd.DataFrame, columns: list[str], has_unit: Any = True) -> pd.DataFrame:
        factors = np.where(has_unit, table["measure"].map(scales), 1)
        scaled = {name: table[name] * factors for name in columns}
        return table.assign(measure=table["measure"].map(labels), **scaled)

    tests = result.table
    return replace(
        result,
        table=shown(tests, ["estimate", "low", "high"], tests["test"] != "correlation"),
        means=shown(result.means, ["mean", "sd", "low", "high"]),
        values={headings[name][0]: headings[name][1] * x for name, x in result.values.items()},
    )


def _planned(result: GroupEffects) -> Iterator[Finding]:
    rows = result.table[result.table["planned"]].dropna(subset="p")
    for place, row in enumerate(rows.sort_values("p", kind="stable").to_dict("records")):
        caution = "" if row["p_holm"] < _LEVEL else "That does not show that there is none."
        priority = Priority.EFFECT if place < 2 else Priority.DETAIL
        yield Finding(f"Planned: {_sentence(row, result.people, len(rows))}", caution, priority)


def _exploratory(result: GroupEffects, is_allocated: bool) -> Iterator[Finding]:
    people = result.people
    rows = result.table[~result.table["planned"]].dropna(subset="p_holm")
    clear = rows[rows["p_holm"] < _LEVEL].sort_values("p", kind="stable")
    if len(rows) and clear.empty:
        yield Finding(
            f"No effect of {in_words(people.table)} was clear in "
            f"{counted(len(rows), 'exploratory test')}, after correction for their number.",
            "That does not show that there is none.",
        )
    # A mixed ANOVA's main effect of the groups all but repeats their contrast, so it is told last.
    repeats = (clear["test"] == "mixed anova") & (clear["effect"] == clear["column"])
    clear = pd.concat([clear[~repeats], clear[repeats]])
    for place, row in enumerate(clear.head(_MOST_SENTENCES).to_dict("records")):
        caution = ""
        if row["test"] == "correlation" and people.group:
            caution = "This pools the groups; the regression holds the group constant."
        elif place == 0 and not is_allocated:
            caution = "Whatever else differs between these participants could be the cause."
        priority = Priority.RESULT if place == 0 else Priority.DETAIL
        yield Finding(f"Exploratory: {_sentence(row, people, len(rows))}", caution, priority)
    if (n_more := len(clear) - _MOST_SENTENCES) > 0:
        text = f"The table has {counted(n_more, 'more exploratory effect')} with Holm's p < 0.05."
        yield Finding(text, priority=Priority.DETAIL)


def _left_out(people: People, who: str) -> Iterator[Finding]:
    for name, values in people.table.items():
        if lacking := list(values.index[values.isna()]):
            yield Finding(
                f"'{name}' is not known for {len(lacking)} of {len(values)} {who} "
                f"({first_of(lacking, 5)}), who are left out of its tests.",
                "Fill it in, in participants.tsv.",
                Priority.NOTICE,
            )


def _sentence(row: dict[Any, Any], people: People, n_tests: int) -> str:
    measure, effect, is_clear = row["measure"], row["effect"], row["p_holm"] < _LEVEL
    value = ranged(row["estimate"], row["low"], row["high"]).replace("(", "(95% interval ")
    if ", " in measure:  # closes the contrast that follows its name
        measure += ","
    if row["test"] == "correlation" or effect in people.numeric:
        direction = "rose" if row["estimate"] > 0 else "fell"
        claim = f"{direction if is_clear else 'did not clearly change'} with {effect}"
        value = f"r = {value}" if row["test"] == "correlation" else f"slope {value}"
    elif row["test"] in ("contrast", "regression"):
        claim = f"{'differed' if is_clear else 'did not clearly differ'} by {row['column']}"
        value = f"{effect.removeprefix(row['column'] + ': ')} was {value}"
    else:
        kind = "interaction of" if " x " in effect else "effect of"
        claim = f"showed {'an' if is_clear else 'no clear'} {kind} {effect}"
    if row["test"] == "regression" and people.table.shape[1] > 1:
        claim += f", adjusted for {in_words(people.table.columns.drop(row['column']))}"
    parts = [value, _statistic(row), p_value(row["p"])]
    if n_tests > 1:
        parts.append(f"and {p_value(row['p_holm'])} after correction for {n_tests} tests")
    return f"{measure} {claim}: {', '.join(filter(None, parts))}."


def _statistic(row: dict[Any, Any]) -> str:
    def df(name: str) -> str:
        return f"{round(row[name], 2):g}"

    if np.isnan(row["p"]):
        return ""
    if np.isnan(row["t"]):
        return f"F({df('df_effect')}, {df('df')}) = {row['f']:.2f}"
    return f"t({df('df')}) = {row['t']:z.3f}"


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Measure": table["measure"],
            "Test": table["test"]
            .str.replace("anova", "ANOVA")
            .mask(table["planned"], lambda tests: tests + " (planned)"),
            "Effect": table["effect"],
            "n": table["n"],
            "Estimate": ranged_rows(table[["estimate", "low", "high"]]),
            "Statistic": [_statistic(row) for row in table.to_dict("records")],
            "p": table["p"].map(p_cell),
            "p (Holm)": table["p_holm"].map(p_cell),
        }
    )
