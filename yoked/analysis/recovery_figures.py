"""Figures of recovery: fitted against true values, and the matrices of model recovery."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yoked.core.errors import YokedError
from yoked.core.observer import Observer
from yoked.core.style import GUIDE, colors_for, styled_figure

_N_COLUMNS = 4


def plot_estimates(
    estimates: pd.DataFrame, summary: pd.DataFrame, observers: Mapping[str, Observer]
) -> Figure:
    """Draw a panel for each parameter. Estimates far off the true range sit on the panel's edge."""
    if estimates.empty:
        raise YokedError("These observers have no free parameters to draw.")
    groups, colors = estimates.groupby(["model", "parameter"], sort=False), colors_for(observers)
    n_columns = min(len(groups), _N_COLUMNS)
    n_rows = -(-len(groups) // n_columns)
    with styled_figure(width=0.4 + 1.85 * n_columns, height=2.2 * n_rows) as figure:
        for number, ((model, name), rows) in enumerate(groups):
            axes, true = figure.add_subplot(n_rows, n_columns, number + 1), rows["true"]
            reach = (true.max() - true.min()) or 1
            shown = rows["fitted"].clip(true.min() - reach, true.max() + reach)
            is_off = shown != rows["fitted"]
            axes.plot(true[~is_off], shown[~is_off], ".", color=colors[model], alpha=0.5, mew=0)
            axes.plot(true[is_off], shown[is_off], "x", color=colors[model], markersize=4)
            axes.axline((true.mean(), true.mean()), slope=1, color=GUIDE, linewidth=0.8)
            declared = observers[model].parameters().get(name)
            unit = f" ({declared.unit})" if declared and declared.unit else ""
            r = summary["r"].iloc[number]
            axes.set_title(f"{model}\n{name}\n" + f"r = {r:.2f}" * np.isfinite(r).item(), size=9)
            axes.set(xlabel=f"True{unit}", ylabel=f"Fitted{unit}")
            axes.locator_params(nbins=4)
    return figure


def plot_matrices(confusion: pd.DataFrame, inversion: pd.DataFrame) -> Figure:
    """Draw both matrices, with the simulated observers in rows and the chosen ones in columns."""
    titles = ("Confusion: P(chosen | simulated)", "Inversion: P(simulated | chosen)")
    places = range(len(confusion))
    with styled_figure(height=1.7 + 0.45 * len(confusion)) as figure:
        panels = figure.subplots(1, 2, sharey=True)
        for axes, title, matrix in zip(panels, titles, (confusion, inversion), strict=True):
            shares = matrix.to_numpy(float)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
            for row, column in np.argwhere(np.isfinite(shares)):
                share = shares[row, column]
                color = "white" if share > 0.55 else "black"
                axes.text(column, row, f"{share:.2f}", ha="center", va="center", color=color)
            axes.set_xticks(places, matrix.columns, rotation=25, ha="right", rotation_mode="anchor")
            axes.set_yticks(places, matrix.index)
            axes.set(title=title, xlabel="Chosen by BIC")
        panels[0].set_ylabel("Simulated")
    return figure
