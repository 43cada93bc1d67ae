"""Figures of fits: which observer wins, and its estimates."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yoked.analysis.fitting.likelihood import free_parameters
from yoked.analysis.fitting.ranking import PERSON, responses_in_words
from yoked.core.declarations import Parameter
from yoked.core.labels import capitalised, shortened
from yoked.core.observer import Observer
from yoked.report.drawing import (
    add_legend,
    draw_reference,
    draw_sample,
    fitted,
    label_rows,
    legend_entries,
)
from yoked.report.style import GUIDE, colors_for, model_colors, styled_figure
from yoked.support.errors import YokedError

MOST_NAMED = 30
"""With more participants, each panel puts them in order of their estimates, without names."""
_MOST_PANELS = 4


def plot_ranking(bics: Mapping[str, pd.DataFrame], observers: Mapping[str, Observer]) -> Figure:
    """Draw each participant's BIC less the first column's, with the mean and its 95% interval.

    `bics` has `Fits.bic_by_participant` for each kind of data that was fitted.
    """
    groups = {kind: bic for kind, bic in bics.items() if bic.shape[1] > 1} or bics
    colors, heights = model_colors(observers), [bic.shape[1] for bic in groups.values()]
    with styled_figure(height=0.8 * len(groups) + 0.5 * sum(heights)) as figure:
        panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (fitted_to, bic) in zip(panels, groups.items(), strict=True):
            for row, model in enumerate(bic):
                draw_sample(axes, row, bic[model] - bic.iloc[:, 0], colors[model], sideways=True)
            draw_reference(axes, x=0)
            label_rows(axes, list(bic))
            responses, first = responses_in_words(fitted_to), shortened(bic.columns[0])
            axes.set_xlabel(fitted(f"BIC above {first}, for {responses} (lower is better)", 5.5))
    return figure


def plot_parameters(
    rows: pd.DataFrame, observer: Observer, observers: Mapping[str, Observer]
) -> Figure:
    """Draw `Fits.estimates` with their intervals, a panel for each free parameter."""
    free = free_parameters(observer)
    if not free:
        raise YokedError(f"'{observer.name}' has no free parameters to draw.")
    by_session = "session" in rows and rows.groupby("participant")["session"].nunique().max() > 1
    with styled_figure() as figure:
        panels = parameter_panels(figure, rows, free)
        for name, axes in panels.items():
            if by_session and not free[name].shared:
                y, numbers = row_heights(rows, name), sorted(set(rows["session"]))
                colors = colors_for(f"Session {number}" for number in numbers)
                for number, (label, color) in zip(numbers, colors.items(), strict=True):
                    is_own = rows["session"] == number
                    draw_estimates(axes, rows[is_own], y[is_own], name, color, label)
            else:
                once = rows.drop_duplicates(["participant", name]) if by_session else rows
                color = GUIDE if by_session else model_colors(observers)[observer.name]
                draw_estimates(axes, once, row_heights(once, name), name, color, "All sessions")
            # An open interval runs to a far-off bound, and would squeeze all the others.
            (left, right), (low, high) = axes.get_xlim(), free[name].plausible
            reach = 1.5 * (high - low)
            axes.set_xlim(
                max(left, min(rows[name].min(), low) - reach),
                min(right, max(rows[name].max(), high) + reach),
            )
        add_legend(figure, legend_entries(panels.values()) if by_session else {})
    return figure


def plot_coefficients(table: pd.DataFrame, observers: Mapping[str, Observer]) -> Figure:
    """Draw one observer's rows of `Fits.coefficients`. Values and effects get panels apart."""
    color = model_colors(observers)[table["model"].iloc[0]]
    groups = list(table.groupby(["parameter", "kind"], sort=False))
    heights = [rows["term"].nunique() for _, rows in groups]
    with styled_figure(height=0.65 * len(groups) + 0.32 * sum(heights)) as figure:
        panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
        for axes, ((parameter, kind), rows) in zip(panels, groups, strict=True):
            terms = rows["term"].unique()
            by_term = rows.groupby(["term", *PERSON])["estimate"].mean()
            for place, term in enumerate(terms):
                draw_sample(axes, place, by_term[term], color, sideways=True)
            if kind == "effect":
                draw_reference(axes, x=0)
            label_rows(axes, terms)
            axes.set_yticks(range(len(terms)), [shortened(term, 44) for term in terms])
            axes.set_xlabel(f"Effect on {parameter}" if kind == "effect" else str(parameter))
    return figure


def parameter_panels(
    figure: Figure, rows: pd.DataFrame, parameters: Mapping[str, Parameter]
) -> dict[str, Axes]:
    """Size a figure and add a labelled panel for each parameter, with a row a participant."""
    people = rows["participant"].unique().tolist()
    are_named, n_rows = len(people) <= MOST_NAMED, math.ceil(len(parameters) / _MOST_PANELS)
    n_columns = math.ceil(len(parameters) / n_rows)
    inches = min(0.12 * len(people) + 0.05 * len(rows), 6) if are_named else 2.4
    figure.set_figheight(0.3 + n_rows * (1.1 + max(inches, 0.8)))
    grid = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False)
    if are_named:
        label_rows(grid[0, 0], people)
    else:
        grid[0, 0].set(yticks=[], ylim=(1.02 * len(people), -0.02 * len(people)))
    for axes in grid[:, 0]:
        axes.set_ylabel("Participant" if are_named else f"{len(people)} participants, by estimate")
    for unused in grid.flat[len(parameters) :]:
        unused.remove()
    for axes, (name, declared) in zip(grid.flat, parameters.items(), strict=False):
        axes.set_title(
            fitted(capitalised(declared.description), 5.6 / n_columns, n_lines=3), size=9
        )
        label = f"{name} ({declared.unit})" if declared.unit else name
        label = label.replace("[", " [").replace(":", ": ")  # so that a coefficient's can wrap
        axes.set_xlabel(fitted(label, 6 / n_columns, n_lines=4 if "[" in name else 2))
        axes.locator_params(axis="x", nbins=4)
    return dict(zip(parameters, grid.flat, strict=False))


def row_heights(rows: pd.DataFrame, parameter: str) -> pd.Series:
    """Return the height of each session, within its participant's row."""
    sessions = rows.groupby("participant", sort=False)[parameter]
    order = pd.Series(np.arange(sessions.ngroups), rows["participant"].unique())
    if len(order) > MOST_NAMED:
        order = sessions.mean().rank(method="first", ascending=False) - 1
    within = (sessions.cumcount() + 0.5) / sessions.transform("size") - 0.5
    return rows["participant"].map(order) + 0.7 * within


def draw_estimates(
    axes: Axes, rows: pd.DataFrame, y: pd.Series, parameter: str, color: str, label: str
) -> None:
    """Draw one parameter's estimates, with their intervals if the rows hold any."""
    width, alpha, size = (0.5, 0.3, 1.5) if len(rows) > 2 * MOST_NAMED else (1, 0.6, 3)
    if f"{parameter}_lower" in rows:
        limits = rows[f"{parameter}_lower"], rows[f"{parameter}_upper"]
        axes.hlines(y, *limits, color, linewidth=width, alpha=alpha)
    axes.plot(rows[parameter], y, "o", color=color, ms=size, label=label)
