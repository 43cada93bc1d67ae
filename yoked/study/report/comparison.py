"""The report's section that sets people beside their twins."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from yoked.analysis.comparison import Comparison
from yoked.analysis.comparison_figures import Panels
from yoked.analysis.yoked_measures import ALL
from yoked.core.intervals import Interval
from yoked.study.cohort import Cohort
from yoked.study.report.page import Block, FigureBlock, Section, TableBlock
from yoked.study.report.wording import with_interval

_INTERVALS = "Points are means across participants, and lines their 95% intervals."
_MISFITS_LISTED = 3


def sections(cohort: Cohort, comparison: Comparison) -> list[Section]:
    """Return the side-by-side section."""
    method = (
        "Each participant has twins: models that answered that participant's very trials, in the "
        "same order. Everything that a model did is simulated. An observer was fitted to the "
        "choices that it is compared with here, so rank observers by their fits, which allow for "
        "that; agreement also favours a model that is more decisive than the participant. "
        "Networks were trained on the task, and take at most their noise level from a person."
    )
    blocks: list[Block] = [method, *_figures(comparison), *_misfit_table(comparison)]
    findings = [*_effect(cohort, comparison), *_agreement(cohort, comparison)]
    return [Section(f"{cohort.who.capitalize()} beside models", blocks, findings)]


def _figures(comparison: Comparison) -> Iterator[FigureBlock]:
    panels = Panels(comparison.task, comparison.table, comparison.reference)
    agreement = ("effect", "agreement", "chance_agreement", "self_agreement", "noise_ceiling")
    ceiling = (
        " The black point is how often participants agreed with themselves on repeated trials, and "
        "the dashed line the most that a model of the stimulus and condition could then reach."
        if len(panels.rows_of("noise_ceiling"))
        else " A noise ceiling needs repeated trials (p_repeated in the design)."
    )
    planned = "The planned effect, and how" if len(panels.rows_of("effect")) else "How"
    for name, draw, measures, caption in (
        ("accuracy", panels.accuracy, ["accuracy"], f"Accuracy by condition. {_INTERVALS}"),
        (
            "psychometric",
            panels.psychometric,
            ["psychometric"],
            "Psychometric curves: participants as points and models as lines, with 95% intervals "
            "across participants. Trials are binned along the axis.",
        ),
        (
            "agreement",
            panels.effect_and_agreement,
            agreement,
            f"{planned} often a twin made its participant's choice. {_INTERVALS} The grey tick is "
            "the chance floor: the agreement left when the twin's choices are shuffled among "
            f"trials with the same right answer.{ceiling}",
        ),
        (
            "misfit",
            panels.misfit,
            ["accuracy"],
            "Where each model fails: its accuracy minus its participant's, in percentage points. "
            f"{_INTERVALS} A model that matches lies on the black line.",
        ),
    ):
        if len(source := panels.rows_of(*measures)):
            yield FigureBlock(f"comparison-{name}", panels.figure([draw]), caption, source)


def _effect(cohort: Cohort, comparison: Comparison) -> Iterator[str]:
    effects = comparison.table[comparison.table["measure"] == "effect"].set_index("source")
    if comparison.reference in effects.index and len(effects) > 1:
        own, models = effects.loc[comparison.reference], effects.drop(comparison.reference)
        listed = ", ".join(f"{name} {100 * mean:+z.1f}" for name, mean in models["mean"].items())
        yield (
            f"On the same trials, accuracy for {cohort.task.contrast} was "
            f"{100 * own['mean']:+z.1f} points in {cohort.who}; in their twins it was: {listed}."
        )


def _agreement(cohort: Cohort, comparison: Comparison) -> Iterator[str]:
    overall = comparison.table[comparison.table["level"] == ALL].set_index(["measure", "source"])
    if "agreement" not in overall.index:
        return
    best = overall.loc["agreement", "mean"].idxmax()
    agreement = with_interval(_interval(overall.loc["agreement"].loc[best]), "%", scale=100)
    floor = overall.loc["chance_agreement", "mean"][best]
    ceilings = overall["mean"].get("noise_ceiling", ())
    ceiling = "".join(f" and a noise ceiling of {100 * mean:.1f}%" for mean in ceilings)
    yield (
        f"Trial by trial, {best} agreed most with {cohort.who}: {agreement}, against a chance "
        f"floor of {100 * floor:.1f}%{ceiling}."
    )


def _misfit_table(comparison: Comparison) -> Iterator[TableBlock]:
    worst = comparison.misfits().groupby("source").head(_MISFITS_LISTED)
    rows = [
        {
            "Model": row.source,
            "Where": _place(comparison, row),
            "Twin minus person": with_interval(
                Interval(row.difference, row.difference_low, row.difference_high, 0),
                " points",
                scale=100,
                signed=True,
            ),
        }
        for row in worst.sort_values("source", kind="stable").itertuples()
    ]
    if rows:
        yield TableBlock(
            pd.DataFrame(rows),
            "Each model's largest misses, among those whose interval excludes zero. Many cells "
            "were searched, so these are places to look, not tests.",
        )


def _place(comparison: Comparison, row: Any) -> str:
    cell = "all trials" if row.level == ALL else f"{row.condition} = {row.level}"
    if row.measure == "psychometric" and (axis := comparison.task.psychometric):
        return f"'{comparison.task.choices[1]}' choices near {axis.column} = {row.x:.3g}, {cell}"
    return f"accuracy, {row.level if row.measure == 'effect' else cell}"


def _interval(row: pd.Series) -> Interval:
    return Interval(*row[["mean", "low", "high", "n_participants"]])
