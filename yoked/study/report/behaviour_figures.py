"""The figures of the report's section on behaviour."""

import textwrap
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from yoked.analysis.balancing import N_SUBSAMPLES
from yoked.analysis.behaviour import Behaviour
from yoked.core.intervals import mean_interval
from yoked.core.style import GUIDE, PEOPLE, colors_for, styled_figure
from yoked.core.task import Task
from yoked.study.report.page import FigureBlock

_DIFFERENCE_AXES = {
    "accuracy": ("Difference in accuracy (percentage points)", 100),
    "response_time": ("Difference in response time (s)", 1),
}
_LEVEL_AXES = {
    "accuracy": ("Accuracy (%)", 100),
    "response_time": ("Response time (s)", 1),
    "d_prime": ("Sensitivity, d'", 1),
    "criterion": ("Criterion (SD)", 1),
}
_BARS = "Bars are 95% intervals across participants."


def figures(task: Task, behaviour: Behaviour) -> Iterator[FigureBlock]:
    """Yield each figure that the tables can fill."""
    if len(behaviour.differences):
        yield _contrast_figure(behaviour.differences)
    cells = behaviour.cells
    if len(crossed := cells[cells["by"] != ""]):
        yield _interaction_figure(crossed)
    if task.prior and len(by_prior := cells[cells["measure"].isin(["d_prime", "criterion"])]):
        yield _prior_figure(task, task.prior.label, by_prior, behaviour.curves)


def draw_means(axes: Axes, values: pd.DataFrame, x: Any, **style: Any) -> None:
    """Draw the mean and interval of each column of a table that has one row a participant."""
    mean, low, high, _ = mean_interval(values)
    axes.errorbar(x, mean, (high - low) / 2, marker="o", markersize=4, **style)


def _contrast_figure(differences: pd.DataFrame) -> FigureBlock:
    labels = differences["contrast"].str.capitalize() + ":\n" + differences["comparison"]
    places, names = pd.factorize(labels)
    measures = differences.assign(place=places).groupby("measure")
    with styled_figure(height=0.9 + 0.5 * len(names)) as figure:
        panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
        for axes, (measure, rows) in zip(panels, measures, strict=True):
            label, scale = _DIFFERENCE_AXES[str(measure)]
            axes.axvline(0, color=GUIDE, linewidth=0.8, linestyle="--")
            for place, values in (scale * rows["difference"]).groupby(rows["place"]):
                spread = place + np.linspace(-0.3, -0.1, len(values))
                axes.plot(values, spread, ".", color=PEOPLE, alpha=0.35, markeredgewidth=0)
                mean, low, high, _ = mean_interval(values)
                axes.errorbar(mean, place + 0.1, xerr=(high - low) / 2, fmt="o", color=PEOPLE)
            axes.set_xlabel(textwrap.fill(label, 60 // len(measures)))
        panels[0].set_yticks(range(len(names)), names)
        panels[0].set_ylim(len(names) - 0.5, -0.6)
    caption = (
        "The contrasts. Small dots are participants, large dots their mean, and the dashed line "
        f"no difference. {_BARS}"
    )
    return FigureBlock("behaviour-contrasts", figure, caption, differences)


def _interaction_figure(cells: pd.DataFrame) -> FigureBlock:
    n_anovas, n_measures = cells["anova"].nunique(), cells["measure"].nunique()
    with styled_figure(width=min(3.9 * n_anovas * n_measures, 7.5), height=2.8) as figure:
        groups = cells.groupby(["anova", "measure"], sort=False)
        n_rows = -(-len(groups) // 2)
        figure.set_figheight(2.7 * n_rows)
        for number, ((anova, measure), rows) in enumerate(groups, 1):
            axes = figure.add_subplot(n_rows, min(len(groups), 2), number)
            first, *others = str(anova).split(" x ")
            label, scale = _LEVEL_AXES[str(measure)]
            levels, colors = rows["level"].unique(), colors_for(rows["by"].unique())
            for shift, (by, color) in enumerate(colors.items()):
                wide = _wide(rows[rows["by"] == by], "level", "value").reindex(columns=levels)
                x = np.arange(len(levels)) + 0.06 * (shift - (len(colors) - 1) / 2)
                draw_means(axes, scale * wide, x, color=color, label=by)
            axes.set_xticks(range(len(levels)), map(str, levels))
            axes.set(xlabel=first, ylabel=label, xlim=(-0.4, len(levels) - 0.6))
            axes.legend(title=", ".join(others), loc="center left", bbox_to_anchor=(0.95, 0.5))
    caption = f"The cells of each ANOVA with crossed factors. Dots are means. {_BARS}"
    return FigureBlock("behaviour-interactions", figure, caption, cells)


def _prior_figure(task: Task, prior: str, cells: pd.DataFrame, curves: pd.DataFrame) -> FigureBlock:
    widths = [1, 1, 1.9] if len(curves) else [1, 1]
    caption = (
        "Sensitivity and criterion at each level of the true prior. A positive criterion leans "
        f"towards '{task.choices[0]}'."
    )
    with styled_figure(height=2.9) as figure:
        panels = figure.subplots(1, len(widths), width_ratios=widths)
        for axes, measure in zip(panels, ("d_prime", "criterion"), strict=False):
            wide = _wide(cells[cells["measure"] == measure], "level", "value")
            draw_means(axes, wide, wide.columns.astype(float), color=PEOPLE)
            axes.axhline(0, color=GUIDE, linewidth=0.8, linestyle="--")
            axes.set(xlabel=prior, ylabel=_LEVEL_AXES[measure][0])
            axes.margins(x=0.15)
        if len(curves):
            draw_curves(panels[2], task, curves)
            caption += (
                f" Right: psychometric curves, each the mean of {N_SUBSAMPLES} subsamples with "
                "equally many trials of both answers, so that a shift is the participants' own."
            )
    source = pd.concat([cells, curves.assign(measure="p_second")], ignore_index=True)
    caption += f" Dots are means; dashed lines mark zero. {_BARS}"
    return FigureBlock("behaviour-priors", figure, caption, source)


def draw_curves(axes: Axes, task: Task, curves: pd.DataFrame) -> None:
    """Draw the mean balanced curve at each level of the task's prior."""
    assert task.prior
    assert task.psychometric
    levels = curves.groupby("prior")
    colors = mpl.colormaps["viridis"](np.linspace(0, 0.85, len(levels)))
    for color, (level, rows) in zip(colors, levels, strict=True):
        wide = _wide(rows, "stimulus", "p_second")
        draw_means(axes, wide, wide.columns, color=color, label=f"{level:g}")
    axes.set_xlabel(textwrap.fill(task.psychometric.label, 36))
    axes.set(ylabel=f"Share of '{task.choices[1]}' choices", ylim=(-0.03, 1.03))
    axes.legend(title=task.prior.label, loc="center left", bbox_to_anchor=(1, 0.5))


def _wide(rows: pd.DataFrame, column: str, value: str) -> pd.DataFrame:
    return rows.pivot(index="participant", columns=column, values=value)
