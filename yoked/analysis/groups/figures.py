"""Each person's values by group, and against covariates."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yoked.analysis.groups.people import People, by_group, complete_cells
from yoked.report import drawing
from yoked.report.style import PEOPLE, colors_for, styled_figure

_MOST_PANELS = 9
_N_COLUMNS = 3
_PANEL_INCHES = 2.4


def plot_effects(measures: dict[str, pd.Series], people: People) -> tuple[Figure, pd.DataFrame]:
    """Draw the first measures, whatever their p values, and return the values that are drawn."""
    panels = []
    for measure in measures:
        if people.group or measures[measure].index.nlevels > 1:
            panels.append((measure, ""))
        if measures[measure].index.nlevels == 1:
            panels += [(measure, name) for name in people.table if name != people.group]
    panels = panels[:_MOST_PANELS]
    n_columns, n_rows = min(len(panels), _N_COLUMNS), math.ceil(len(panels) / _N_COLUMNS)
    with styled_figure(max(3, _PANEL_INCHES * n_columns), 0.3 + 2.2 * n_rows) as figure:
        for place, (measure, covariate) in enumerate(panels, 1):
            axes, values = figure.add_subplot(n_rows, n_columns, place), measures[measure]
            if values.index.nlevels > 1:
                _draw_cells(axes, values, people)
            elif covariate in people.numeric:
                _draw_scatter(axes, values, people, covariate)
            elif covariate:  # colours are for the groups alone
                _draw_groups(axes, values, People(people.table, covariate), {})
            else:
                _draw_groups(axes, values, people, colors_for(people.levels))
            axes.set_title(drawing.fitted(measure, _PANEL_INCHES - 0.4, n_lines=3))
        drawing.add_legend(figure, drawing.legend_entries(figure.axes))
    drawn = [
        (measure, key[0], ", ".join(map(str, key[1:])), value)
        for measure in dict(panels)
        for key, value in zip(
            measures[measure].index.to_frame().to_numpy(), measures[measure], strict=True
        )
    ]
    source = pd.DataFrame(drawn, columns=["measure", "participant", "condition", "value"])
    return figure, source.join(people.table, on="participant", suffixes=("", "_of_person"))


def _draw_groups(axes: Axes, values: pd.Series, people: People, colors: dict[str, str]) -> None:
    for place, (level, own) in enumerate(by_group(values, people).items()):
        drawing.draw_sample(axes, place, own, colors.get(level, PEOPLE))
    drawing.label_columns(axes, people.levels, inches=_PANEL_INCHES - 0.5)
    axes.set_xlabel(drawing.fitted(str(people.group), _PANEL_INCHES))


def _draw_scatter(axes: Axes, values: pd.Series, people: People, covariate: str) -> None:
    x, y = people.table[covariate].dropna().align(values, join="inner")
    style: dict[str, Any] = {"alpha": drawing.opacity(len(y)), "markeredgewidth": 0}
    rest, colors = y, colors_for(people.levels)
    for level, own in by_group(y, people).items() if people.group else ():
        axes.plot(x[own.index], own, ".", color=colors[level], **style)
        axes.plot([], [], "o", color=colors[level], label=level)
        rest = rest.drop(own.index)
    axes.plot(x[rest.index], rest, ".", color=PEOPLE, **style)
    if x.nunique() > 1:
        axes.plot(*np.polynomial.Polynomial.fit(x, y, 1).linspace(2), color=PEOPLE, linewidth=1)
    axes.set_xlabel(drawing.fitted(covariate, _PANEL_INCHES))


def _draw_cells(axes: Axes, values: pd.Series, people: People) -> None:
    cells, colors = complete_cells(values)[0], colors_for(people.levels)
    shifts = np.linspace(-0.08, 0.08, len(colors))
    for shift, (level, own) in zip(shifts, by_group(cells, people).items(), strict=True):
        places = np.arange(cells.shape[1]) + shift
        drawing.draw_means(axes, places, own, color=colors[level], label=level)
    labels = [", ".join(map(str, cell)) for cell in cells.columns.to_frame().to_numpy()]
    drawing.label_columns(axes, labels, inches=_PANEL_INCHES - 0.5)
