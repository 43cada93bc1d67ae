"""Figures of a hierarchical fit: its estimates, and its posterior predictive checks."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yoked.analysis.fitting.figures import draw_estimates, parameter_panels, row_heights
from yoked.analysis.fitting.hierarchical.results import HierarchicalFit
from yoked.core.labels import capitalised, column_label
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.report.drawing import add_legend, draw_reference, fitted, label_columns, legend_entries
from yoked.report.style import GUIDE, PALETTE, PEOPLE, styled_figure


def plot_estimates(
    fit: HierarchicalFit, observer: Observer, separate: pd.DataFrame | None = None
) -> Figure:
    """Draw each session's estimates over the population's median, beside any separate fits."""
    rows = fit.estimates
    medians = fit.population[fit.population["statistic"] == "median"].set_index("parameter")
    with styled_figure() as figure:
        panels = parameter_panels(
            figure, rows, {k: observer.parameters()[k] for k in medians.index}
        )
        for name, axes in panels.items():
            median, y = medians.loc[name], row_heights(rows, name)
            axes.axvspan(median["lower"], median["upper"], color=GUIDE, alpha=0.2, linewidth=0)
            axes.axvline(median["estimate"], color=GUIDE, linewidth=1, label="Population median")
            if separate is not None:
                alone = rows[["participant", "session"]].merge(separate, how="left")[name]
                axes.plot(alone, y, "x", color=PALETTE[1], markersize=4, label="Fitted alone")
            draw_estimates(axes, rows, y, name, PALETTE[0], "Hierarchical")
        add_legend(figure, legend_entries([axes]))
    return figure


def plot_checks(fit: HierarchicalFit, task: Task) -> Figure:
    """Draw how far each observed summary is from the range that the model predicts for it."""
    checks = list(fit.checks.groupby("check", sort=False))
    n_columns = min(len(checks), 3)
    n_rows, inches = math.ceil(len(checks) / n_columns), 7.5 / n_columns - 0.55
    with styled_figure(height=0.4 + 2.3 * n_rows) as figure:
        for index, (check, rows) in enumerate(checks, 1):
            axes = figure.add_subplot(n_rows, n_columns, index)
            measure, _, by = str(check).partition(", ")
            x, predicted = np.arange(len(rows)), rows["predicted"]
            limits = rows["lower"] - predicted, rows["upper"] - predicted
            axes.vlines(x, *limits, PALETTE[0], linewidth=7, alpha=0.4, label="95% of replicates")
            axes.plot(x, rows["observed"] - predicted, "o", color=PEOPLE, ms=4, label="Observed")
            draw_reference(axes, y=0)
            label_columns(axes, list(rows["level"]), inches=inches)
            axes.set_title(fitted(capitalised(measure), inches))
            column = by.removeprefix("by ")
            axes.set_xlabel(fitted(column_label(task, column), inches + 0.2, n_lines=3))
            if (index - 1) % n_columns == 0:
                axes.set_ylabel("Observed less predicted")
        add_legend(figure, legend_entries([axes]))
    return figure
