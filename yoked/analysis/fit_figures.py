"""Figures of fits: which observer wins, and its estimates."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yoked.core.declarations import Parameter
from yoked.core.errors import YokedError
from yoked.core.intervals import mean_interval
from yoked.core.observer import Observer
from yoked.core.style import GUIDE, PALETTE, colors_for, styled_figure

if TYPE_CHECKING:
    from yoked.analysis.fits import Fits

_MOST_NAMED = 24


def plot_ranking(fits: "Fits") -> Figure:
    """Draw each participant's BIC less the winner's, with the mean and its 95% interval."""
    groups = {kind: fits.bic_by_participant(kind) for kind in sorted(set(fits.table["fitted_to"]))}
    groups = {kind: bic for kind, bic in groups.items() if bic.shape[1] > 1} or groups
    colors, heights = colors_for(fits.observers), [bic.shape[1] for bic in groups.values()]
    with styled_figure(height=0.8 * len(groups) + 0.5 * sum(heights)) as figure:
        panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (fitted_to, bic) in zip(panels, groups.items(), strict=True):
            spread = np.linspace(-0.3, 0, len(bic))
            for row, model in enumerate(bic):
                excess = bic[model] - bic.iloc[:, 0]
                mean = mean_interval(excess)
                axes.plot(excess, row + spread, ".", color=colors[model], alpha=0.6)
                axes.plot([mean.low, mean.high], [row + 0.2] * 2, color=colors[model])
                axes.plot(mean.mean, row + 0.2, "D", color=colors[model])
            axes.axvline(0, color=GUIDE, linewidth=0.8, zorder=0)
            axes.set_yticks(range(bic.shape[1]), list(bic))
            axes.set_ylim(bic.shape[1] - 0.5, -0.5)
            axes.set_xlabel(f"BIC above {bic.columns[0]}, fitted to {fitted_to} (lower is better)")
    return figure


def plot_parameters(fits: "Fits", observer: Observer) -> Figure:
    """Draw each session's estimates with their intervals, a panel for each free parameter."""
    rows = fits.table[fits.table["model"] == observer.name]
    free = {name: declared for name, declared in observer.parameters().items() if declared.free}
    if not free:
        raise YokedError(f"'{observer.name}' has no free parameters to draw.")
    people, sessions = rows["participant"].unique().tolist(), sorted(set(rows["session"]))
    by_session = rows.groupby("participant")["session"].nunique().max() > 1
    with styled_figure(height=participants_height(len(people))) as figure:
        panels = figure.subplots(1, len(free), sharey=True, squeeze=False)[0]
        for axes, (name, declared) in zip(panels, free.items(), strict=True):
            for index, session in enumerate(sessions):
                own = rows[rows["session"] == session]
                y = own["participant"].map(people.index).to_numpy(float)
                y += by_session * 0.7 * ((index + 0.5) / len(sessions) - 0.5)
                color = PALETTE[index * by_session % len(PALETTE)]
                if fits.interval:
                    limits = own[f"{name}_lower"], own[f"{name}_upper"]
                    axes.hlines(y, *limits, color=color, linewidth=1, alpha=0.6)
                axes.plot(own[name], y, "o", color=color, markersize=3, label=f"Session {session}")
            label_parameter(axes, name, declared)
            # An open interval runs to a far-off bound, and would squeeze all the others.
            (left, right), (low, high) = axes.get_xlim(), declared.plausible
            reach = 1.5 * (high - low)
            axes.set_xlim(
                max(left, min(rows[name].min(), low) - reach),
                min(right, max(rows[name].max(), high) + reach),
            )
        label_participants(panels[0], people)
        if by_session:
            handles = panels[0].get_legend_handles_labels()
            figure.legend(*handles, loc="outside upper right", ncols=min(len(sessions), 6))
    return figure


def participants_height(n_participants: int) -> float:
    """Return the inches that a figure needs for a row a participant."""
    return 1.4 + 0.2 * min(n_participants, _MOST_NAMED)


def label_participants(axes: Axes, people: list[str]) -> None:
    """Name the rows, while they are few enough to read."""
    named = people if len(people) <= _MOST_NAMED else []
    axes.set_yticks(range(len(named)), named)
    axes.set_ylim(len(people) - 0.5, -0.5)
    axes.set_ylabel("Participant")


def label_parameter(axes: Axes, name: str, declared: Parameter) -> None:
    """Label the horizontal axis with a parameter and its unit."""
    axes.set_xlabel(f"{name}\n({declared.unit})" if declared.unit else name)
    axes.locator_params(axis="x", nbins=4)
