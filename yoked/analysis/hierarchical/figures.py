"""Figures of a hierarchical fit: its estimates, and its posterior predictive checks."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yoked.analysis.fit_figures import label_parameter, label_participants, participants_height
from yoked.analysis.hierarchical.results import HierarchicalFit
from yoked.core.observer import Observer
from yoked.core.style import GUIDE, PALETTE, PEOPLE, styled_figure


def plot_estimates(
    fit: HierarchicalFit, observer: Observer, separate: pd.DataFrame | None = None
) -> Figure:
    """Draw each session's estimates over the population's median, beside any separate fits."""
    rows = fit.estimates
    medians = fit.population[fit.population["statistic"] == "median"]
    people = rows["participant"].unique().tolist()
    sessions = rows.groupby("participant")["session"]
    within = (sessions.cumcount() + 0.5) / sessions.transform("size") - 0.5
    y = rows["participant"].map(people.index) + 0.7 * within
    with styled_figure(height=participants_height(len(people))) as figure:
        panels = figure.subplots(1, len(medians), sharey=True, squeeze=False)[0]
        for axes, median in zip(panels, medians.itertuples(), strict=True):
            name = median.parameter
            axes.axvspan(median.lower, median.upper, color=GUIDE, alpha=0.2, linewidth=0)
            axes.axvline(median.estimate, color=GUIDE, linewidth=1, label="Population median")
            axes.hlines(y, rows[f"{name}_lower"], rows[f"{name}_upper"], PALETTE[0], linewidth=1)
            axes.plot(rows[name], y, "o", color=PALETTE[0], markersize=3, label="Hierarchical")
            if separate is not None:
                alone = rows[["participant", "session"]].merge(separate, how="left")[name]
                axes.plot(alone, y, "x", color=PALETTE[1], markersize=4, label="Fitted alone")
            label_parameter(axes, name, observer.parameters()[name])
        label_participants(panels[0], people)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def plot_checks(fit: HierarchicalFit) -> Figure:
    """Draw how far each observed summary is from the range that the model predicts for it."""
    checks = list(fit.checks.groupby("check", sort=False))
    n_columns = min(len(checks), 3)
    n_rows = -(-len(checks) // n_columns)
    with styled_figure(height=0.4 + 2.1 * n_rows) as figure:
        for index, (check, rows) in enumerate(checks, 1):
            axes = figure.add_subplot(n_rows, n_columns, index)
            measure, _, by = str(check).partition(", ")
            x, predicted = np.arange(len(rows)), rows["predicted"]
            limits = rows["lower"] - predicted, rows["upper"] - predicted
            axes.vlines(x, *limits, PALETTE[0], linewidth=7, alpha=0.4, label="95% of replicates")
            axes.plot(x, rows["observed"] - predicted, "o", color=PEOPLE, ms=4, label="Observed")
            axes.axhline(0, color=GUIDE, linewidth=0.8)
            is_crowded = sum(map(len, rows["level"])) > 20
            slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if is_crowded else {}
            axes.set_xticks(x, rows["level"], **slant)
            axes.set_xlim(-0.5, len(rows) - 0.5)
            axes.set_xlabel(by.removeprefix("by "))
            axes.set_ylabel(textwrap.fill(f"{measure} less the prediction", 20))
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure
