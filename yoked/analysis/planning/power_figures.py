"""The figure of a power analysis."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from yoked.core.labels import capitalised
from yoked.report.drawing import add_legend, draw_reference, fitted, legend_entries
from yoked.report.style import colors_for, styled_figure


def plot_power(table: pd.DataFrame, *, target: float, alpha: float) -> Figure:
    """Draw power (top) and false-positive rate (bottom) for each contrast."""
    contrasts = table.groupby("contrast", sort=False)
    colors, width = colors_for(table["n_trials"].unique()), min(2 + 2.6 * len(contrasts), 7.8)
    guides = {"power": target, "false_positive_rate": alpha}
    with styled_figure(width, 4.8) as figure:
        panels = figure.subplots(2, len(contrasts), sharex=True, sharey="row", squeeze=False)
        for column, (name, rows) in zip(panels.T, contrasts, strict=True):
            title = fitted(capitalised(str(name)), (width - 1.2) / len(contrasts), n_lines=3)
            column[0].set_title(title)
            column[1].set_xlabel("Participants")
            for axes, (rate, guide) in zip(column, guides.items(), strict=True):
                draw_reference(axes, y=100 * guide)
                for n_trials, line in rows.groupby("n_trials"):
                    x, color = line["n_participants"], colors[n_trials]
                    axes.plot(x, 100 * line[rate], ".-", color=color, label=f"{n_trials:,}")
                    limits = 100 * line[f"{rate}_low"], 100 * line[f"{rate}_high"]
                    axes.fill_between(x, *limits, color=color, alpha=0.2, linewidth=0)
        panels[0, 0].xaxis.set_major_locator(MaxNLocator(5, integer=True))
        panels[0, 0].set(ylabel="Power (%)", ylim=(0, 103))
        panels[1, 0].set(ylabel="False-positive rate (%)", ylim=(0, None))
        add_legend(figure, legend_entries(panels[0]), title="Trials for each participant")
    return figure
