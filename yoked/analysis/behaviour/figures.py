"""The figures of the report's section on behaviour."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from yoked.analysis.behaviour.balancing import N_SUBSAMPLES
from yoked.analysis.behaviour.measure import ALL, Measure
from yoked.analysis.behaviour.statistics import Behaviour
from yoked.core.labels import capitalised, column_label, level_label, shortened
from yoked.core.table import is_scored
from yoked.core.task import Task
from yoked.report.drawing import (
    add_legend,
    draw_means,
    draw_percentages,
    draw_reference,
    draw_sample,
    fitted,
    label_columns,
    label_rows,
    opacity,
)
from yoked.report.page import FigureBlock
from yoked.report.style import GUIDE, PEOPLE, colors_for, graded_colors, styled_figure

# Each measure's axis label, and the factor that takes it to that unit.
_DIFFERENCE_AXES = {
    "accuracy": ("Difference in accuracy (percentage points)", 100),
    "response_time": ("Difference in response time (ms)", 1000),
}
_LEVEL_AXES = {
    "accuracy": ("Accuracy (%)", 100),
    "response_time": ("Response time (ms)", 1000),
    "d_prime": ("Sensitivity, d'", 1),
    "criterion": ("Criterion (SD)", 1),
}
_BARS = "Bars are 95% intervals across participants."
_PANEL_INCHES = 3.75


def figures(task: Task, behaviour: Behaviour, trials: pd.DataFrame) -> Iterator[FigureBlock]:
    """Yield each figure that the tables can fill."""
    further = behaviour.responses.by_name
    if len(behaviour.differences):
        yield _contrast_figure(behaviour.differences, further)
    cells = behaviour.cells
    is_by_prior = cells["measure"].isin(["d_prime", "criterion"])
    # In a go/no-go task, only one level may have response times, and a lone point shows nothing.
    has_levels = cells.groupby(["anova", "measure"])["level"].transform("nunique") > 1
    if len(shown := cells[~is_by_prior & has_levels]):
        yield _cells_figure(task, shown, further)
    if any(each.is_headline for each in further.values()):
        yield _participants_figure(behaviour.participants, further)
    if len(behaviour.distributions):
        yield _distributions_figure(task, behaviour)
    if task.prior and is_by_prior.any():
        yield _prior_figure(task, task.prior.label, cells[is_by_prior], behaviour.curves)
    if len(task.choices) > 2 and "answer" in trials:
        scored = trials[is_scored(trials)].dropna(subset="answer")
        if len(scored):
            yield _confusion_figure(task, scored)


def _contrast_figure(differences: pd.DataFrame, further: Mapping[str, Measure]) -> FigureBlock:
    labels = _DIFFERENCE_AXES | {
        name: (f"Difference in {x.noun} ({x.difference_unit})".removesuffix(" ()"), x.scale)
        for name, x in further.items()
    }
    keys = pd.MultiIndex.from_frame(differences[["contrast", "comparison"]])
    places, contrasts = keys.factorize()
    names = [f"{shortened(capitalised(a), 32)}:\n{shortened(b, 32)}" for a, b in contrasts]
    measures = differences.assign(place=places).groupby("measure")
    with styled_figure(height=0.9 + 0.5 * len(names)) as figure:
        panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
        for axes, (measure, rows) in zip(panels, measures, strict=True):
            label, scale = labels[str(measure)]
            draw_reference(axes, x=0)
            for place, values in (scale * rows["difference"]).groupby(rows["place"]):
                draw_sample(axes, place, values, PEOPLE, sideways=True)
            axes.set_xlabel(fitted(label, 5 / len(measures), n_lines=4))
        panels[0].set_yticks(range(len(names)), names)
        panels[0].set_ylim(len(names) - 0.5, -0.5)
    caption = (
        "The contrasts. Dots are participants, diamonds their mean, and the dashed line no "
        f"difference. {_BARS}"
    )
    return FigureBlock("behaviour-contrasts", figure, caption, differences)


def _participants_figure(people: pd.DataFrame, further: Mapping[str, Measure]) -> FigureBlock:
    shown = [each for each in further.values() if each.is_headline]
    n_rows, n_columns = math.ceil(len(shown) / 2), min(len(shown), 2)
    with styled_figure(_PANEL_INCHES * n_columns, 1.5 * n_rows) as figure:
        for number, measure in enumerate(shown, 1):
            axes = figure.add_subplot(n_rows, n_columns, number)
            names = measure.sides or (measure.name,)
            for place, name in enumerate(names):
                draw_sample(axes, place, measure.scale * people[name], PEOPLE, sideways=True)
            label_rows(
                axes, ["Right answers", "Wrong answers"] if measure.sides else ["All trials"]
            )
            label = further[f"mean_{measure.column}"].label if measure.sides else measure.label
            axes.set_xlabel(fitted(label, 2.8))
    caption = f"Over all conditions. Dots are participants, and diamonds their mean. {_BARS}"
    source = people[["participant", *further]]
    return FigureBlock("behaviour-participants", figure, caption, source)


def _distributions_figure(task: Task, behaviour: Behaviour) -> FigureBlock:
    """Draw each distribution at every level of the first condition, or else over all trials."""
    table, shown = behaviour.distributions, behaviour.responses.distributions
    condition = next((name for name in table["condition"].unique() if name != ALL), ALL)
    table = table[table["condition"] == condition]
    levels = sorted(table["level"].unique())
    colors = [PEOPLE] if condition == ALL else graded_colors(len(levels))
    n_rows, n_columns = math.ceil(len(shown) / 2), min(len(shown), 2)
    lines = {}
    with styled_figure(max(_PANEL_INCHES * n_columns, 5), 2.6 * n_rows + 0.4) as figure:
        for number, distribution in enumerate(shown, 1):
            axes = figure.add_subplot(n_rows, n_columns, number)
            for level, color in zip(levels, colors, strict=True):
                rows = table[(table["measure"] == distribution.name) & (table["level"] == level)]
                if len(rows):
                    wide = 100 * _wide(rows, "x", "share")
                    draw_means(axes, wide.columns, wide, color=color, elinewidth=0.7, markersize=3)
                    lines[level_label(level)] = axes.containers[-1]
            axes.set(xlabel=fitted(distribution.label, 3), ylabel="Trials (%)")
            axes.set_ylim(0, min(axes.get_ylim()[1], 103))
            axes.locator_params(axis="x", integer=True)
        if condition != ALL:
            add_legend(figure, lines, title=column_label(task, condition))
    caption = f"Distributions. Dots are the mean share of a participant's trials in a bin. {_BARS}"
    return FigureBlock("behaviour-distributions", figure, caption, table)


def _cells_figure(task: Task, cells: pd.DataFrame, further: Mapping[str, Measure]) -> FigureBlock:
    labels = _LEVEL_AXES | {name: (fitted(x.label, 2.3), x.scale) for name, x in further.items()}
    groups = cells.groupby(["anova", "measure"], sort=False)
    n_rows, n_columns = math.ceil(len(groups) / 2), min(len(groups), 2)
    with styled_figure(_PANEL_INCHES * n_columns, 2.6 * n_rows) as figure:
        for number, ((anova, measure), rows) in enumerate(groups, 1):
            factors = [column_label(task, name) for name in str(anova).split(" x ")]
            axes = figure.add_subplot(n_rows, n_columns, number)
            _draw_cells(axes, rows, factors, *labels[str(measure)])
            if measure == "accuracy":
                axes.set_ylim(*np.clip(axes.get_ylim(), -2, 102))
    caption = f"The cells of each ANOVA. Dots are means. {_BARS}"
    if (cells["by"] == "").any():
        caption += " Thin grey lines are participants."
    return FigureBlock("behaviour-conditions", figure, caption, cells)


def _draw_cells(axes: Axes, rows: pd.DataFrame, factors: list[str], label: str, scale: int) -> None:
    first, *others = factors
    # Take the order of levels from the participants with the most cells, as others lack some.
    n_cells = rows.groupby("participant")["value"].transform("size")
    rows = rows.iloc[np.argsort(-n_cells.to_numpy(), kind="stable")]
    levels = rows["level"].unique()
    colors = colors_for(rows["by"].unique()) if others else {"": PEOPLE}
    lines = {}
    for shift, (by, color) in enumerate(colors.items()):
        wide = scale * _wide(rows[rows["by"] == by], "level", "value").reindex(columns=levels)
        x = np.arange(len(levels)) + min(0.08, 0.5 / len(colors)) * (shift - (len(colors) - 1) / 2)
        if not others:  # as one broken line, since hundreds of lines are slow to draw
            xs, ys = np.tile([*x, np.nan], len(wide)), np.c_[wide, np.full(len(wide), np.nan)]
            axes.plot(xs, ys.ravel(), color=GUIDE, linewidth=0.6, alpha=opacity(len(wide)) + 0.15)
        draw_means(axes, x, wide, color=color)
        lines[by] = axes.containers[-1]
    inches = _PANEL_INCHES - (1.6 if others else 0.7)
    label_columns(axes, [level_label(level) for level in levels], inches=inches)
    axes.set(xlabel=fitted(first, inches), ylabel=label)
    if others:
        names = [shortened(by.removesuffix(".0"), 14) for by in lines]
        title = fitted(", ".join(others), 1.1, n_lines=3)
        axes.legend(lines.values(), names, title=title, loc="center left", bbox_to_anchor=(1, 0.5))


def _prior_figure(task: Task, prior: str, cells: pd.DataFrame, curves: pd.DataFrame) -> FigureBlock:
    widths = [1, 1, 1.8] if len(curves) else [1, 1]
    caption = (
        "Sensitivity (d') and criterion at each level of the true prior. A positive criterion "
        f"leans towards '{task.choices[0]}'."
    )
    with styled_figure(height=2.9) as figure:
        panels = figure.subplots(1, len(widths), width_ratios=widths)
        for axes, measure in zip(panels, ("d_prime", "criterion"), strict=False):
            wide = _wide(cells[cells["measure"] == measure], "level", "value")
            levels = wide.columns.astype(float)
            draw_means(axes, levels, wide, color=PEOPLE)
            draw_reference(axes, y=0)
            axes.set(xlabel=fitted(prior, 1.4), ylabel=_LEVEL_AXES[measure][0])
            ticks = levels[:: math.ceil(len(levels) / 3)]
            axes.set_xticks(ticks, [f"{tick:.2g}" for tick in ticks])
            axes.margins(x=0.15)
        if len(curves):
            _draw_curves(panels[2], task, curves)
            caption += (
                f" Right: psychometric curves, each the mean of {N_SUBSAMPLES} subsamples with "
                "equally many trials of both answers, so that a shift is the participants' own. "
                "They are set slightly apart, to show their bars."
            )
    source = pd.concat([cells, curves.assign(measure="p_second")], ignore_index=True)
    caption += f" Dots are means, and dashed lines mark zero. {_BARS}"
    return FigureBlock("behaviour-priors", figure, caption, source)


def _draw_curves(axes: Axes, task: Task, curves: pd.DataFrame) -> None:
    assert task.prior
    assert task.psychometric
    levels = curves.groupby("prior")
    shifts = 0.008 * np.ptp(curves["stimulus"]) * (np.arange(len(levels)) - (len(levels) - 1) / 2)
    for color, shift, (level, rows) in zip(graded_colors(len(levels)), shifts, levels, strict=True):
        wide = 100 * _wide(rows, "stimulus", "p_second")
        style = {"color": color, "label": f"{level:.3g}", "elinewidth": 0.8, "markersize": 3}
        draw_means(axes, wide.columns + shift, wide, **style)
    axes.set_xlabel(fitted(task.psychometric.label, 2.4, n_lines=3))
    axes.set(ylabel=fitted(f"'{shortened(task.choices[1])}' choices (%)", 2.2), ylim=(-3, 103))
    axes.legend(title=fitted(task.prior.label, 1.2), loc="center left", bbox_to_anchor=(1, 0.5))


def _confusion_figure(task: Task, scored: pd.DataFrame) -> FigureBlock:
    choices = list(task.choices)
    each = scored.groupby(["participant", "answer"])["choice"].value_counts(normalize=True)
    shares = each.unstack(fill_value=0).reindex(columns=choices, fill_value=0)
    shares = shares.groupby("answer").mean().reindex(choices)
    inches = min(1.4 + 0.22 * len(choices), 5)
    with styled_figure(inches + 2.3, inches + 0.3) as figure:
        axes = figure.subplots()
        image = draw_percentages(axes, shares, inches=inches)
        figure.colorbar(image, label="Trials of the row (%)")
        label_columns(axes, choices, inches=inches)
        label_rows(axes, choices, inches=inches - 0.7)
        axes.set(xlabel="Choice", ylabel=fitted(column_label(task, "answer"), inches - 0.3))
    caption = (
        "Of the trials with each right answer (a row), the percentage on which each choice was "
        "made, averaged across participants. Right choices lie on the diagonal."
    )
    return FigureBlock("behaviour-confusion", figure, caption, shares)


def _wide(rows: pd.DataFrame, column: str, value: str) -> pd.DataFrame:
    return rows.pivot(index="participant", columns=column, values=value)
