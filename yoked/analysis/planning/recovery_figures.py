"""Figures of recovery: fitted against true values, and the matrices of model recovery."""

import math
from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from yoked.core.labels import shortened
from yoked.core.observer import Observer
from yoked.report.drawing import draw_percentages, fitted, label_columns, label_rows, opacity
from yoked.report.style import GUIDE, model_colors, styled_figure
from yoked.support.errors import YokedError

_N_COLUMNS = 4


def plot_estimates(
    estimates: pd.DataFrame, summary: pd.DataFrame, observers: Mapping[str, Observer]
) -> Figure:
    """Draw a panel for each parameter. Estimates far off the true range sit on the panel's edge."""
    if estimates.empty:
        raise YokedError("These observers have no free parameters to draw.")
    groups, colors = estimates.groupby(["model", "parameter"], sort=False), model_colors(observers)
    n_columns = min(len(groups), _N_COLUMNS)
    n_rows = math.ceil(len(groups) / n_columns)
    with styled_figure(width=0.4 + 1.85 * n_columns, height=2.3 * n_rows) as figure:
        for number, ((model, name), rows) in enumerate(groups):
            axes, true = figure.add_subplot(n_rows, n_columns, number + 1), rows["true"]
            reach = (true.max() - true.min()) or 1
            shown = rows["fitted"].clip(true.min() - reach, true.max() + reach)
            is_off = shown != rows["fitted"]
            alpha = 2 * opacity(len(rows))
            axes.plot(true[~is_off], shown[~is_off], ".", color=colors[model], alpha=alpha, mew=0)
            axes.plot(true[is_off], shown[is_off], "x", color=colors[model], markersize=4)
            axes.axline((true.mean(), true.mean()), slope=1, color=GUIDE, linewidth=0.8)
            declared = observers[model].parameters().get(name)
            unit = f" ({declared.unit})" if declared and declared.unit else ""
            r = summary["r"].iloc[number]
            names = f"{shortened(model, 20)}\n{shortened(name, 20)}\n"
            axes.set_title(f"{names}r = {r:.2f}" if math.isfinite(r) else names, size=9)
            axes.set(xlabel=fitted(f"True{unit}", 1.4), ylabel=fitted(f"Fitted{unit}", 1.4))
            axes.locator_params(nbins=4)
    return figure


def plot_matrices(confusion: pd.DataFrame, inversion: pd.DataFrame) -> Figure:
    """Draw both matrices, with the simulated observers in rows and the chosen ones in columns."""
    titles = ("Confusion: % of those simulated", "Inversion: % of those chosen")
    with styled_figure(height=1.3 + 0.45 * len(confusion)) as figure:
        panels = figure.subplots(1, 2, sharey=True)
        for axes, title, matrix in zip(panels, titles, (confusion, inversion), strict=True):
            draw_percentages(axes, matrix, inches=2.9, least=0)
            label_columns(axes, list(matrix.columns), inches=3)
            axes.set(title=title, xlabel="Chosen by BIC")
        label_rows(panels[0], list(confusion.index))
        panels[0].set_ylabel("Simulated")
    return figure
