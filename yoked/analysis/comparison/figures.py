"""Figures of people beside their twins. Each draws from `Comparison.table`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D

from yoked.analysis.comparison.measures import ALL
from yoked.core.labels import capitalised, column_label, shortened
from yoked.core.table import HUMAN
from yoked.core.task import Task
from yoked.report.drawing import (
    add_legend,
    draw_percentages,
    draw_reference,
    fitted,
    inches_for,
    label_columns,
    label_rows,
)
from yoked.report.style import GUIDE, PEOPLE, model_colors, styled_figure

Strip = Callable[[FigureBase], None]
"""Draws one row of panels."""

_WIDTH, _STRIP_HEIGHT = 8.0, 2.5
_INNER_WIDTH = 7.0
"""The inches of a strip that are left for its panels."""
_MOST_CURVES, _MOST_MATRICES = 5, 3


@dataclass(frozen=True)
class Panels:
    """The strips of panels that a comparison can fill. One that it cannot is an empty list."""

    task: Task
    table: pd.DataFrame
    reference: str
    observers: Sequence[str]
    """Their names, in the order that gives them the same colours as in the figures of fits."""

    @cached_property
    def colors(self) -> dict[str, str]:
        """Each source's colour, the people's first."""
        present = set(self.table["source"]) - {self.reference}
        colors = model_colors(self.observers, sorted(present - {*self.observers}))
        return {self.reference: PEOPLE} | {k: v for k, v in colors.items() if k in present}

    def rows_of(self, *measures: str) -> pd.DataFrame:
        """Return the part of the table that holds these measures."""
        return self.table[self.table["measure"].isin(measures)]

    def figure(self, strips: Sequence[Strip], *, legend: bool = True) -> Figure:
        """Stack strips under one legend."""
        with styled_figure(_WIDTH, _STRIP_HEIGHT * len(strips) + 0.3) as figure:
            parts = figure.subfigures(len(strips), squeeze=False).flat
            for draw, part in zip(strips, parts, strict=True):
                draw(part)
            marks = {
                self._label(source): Line2D([], [], color=color, marker="o", markersize=4)
                for source, color in self.colors.items()
            }
            add_legend(figure, marks if legend else {})
        return figure

    def accuracy(self) -> list[Strip]:
        """Accuracy at each level of each condition."""
        return self._by_condition(self.rows_of("accuracy"), is_difference=False)

    def misfit(self) -> list[Strip]:
        """Each model's accuracy minus its person's."""
        rows = self.rows_of("accuracy")
        rows = rows[rows["source"] != self.reference]
        rows = rows.assign(
            mean=rows["difference"], low=rows["difference_low"], high=rows["difference_high"]
        )
        return self._by_condition(rows, is_difference=True)

    def psychometric(self) -> list[Strip]:
        """The share of second choices along the task's axis, for each prior."""
        curves = [rows for _, rows in self.rows_of("psychometric").groupby("level", sort=False)]
        return _in_strips(self._draw_curves, curves, _MOST_CURVES)

    def confusion(self) -> list[Strip]:
        """How often each right answer drew each choice, a matrix for each source."""
        cells = self.rows_of("confusion")
        sources = [rows for name in self.colors if len(rows := cells[cells["source"] == name])]
        return _in_strips(self._draw_matrices, sources, _MOST_MATRICES)

    def effect_and_agreement(self) -> list[Strip]:
        """The planned contrast, and agreement between its floor and its ceiling."""
        return [self._draw_agreement] if len(self.rows_of("effect", "agreement")) else []

    def _by_condition(self, rows: pd.DataFrame, *, is_difference: bool) -> list[Strip]:
        """Give each condition a panel as wide as its labels need, filling one strip at a time."""
        by_condition = rows[rows["condition"] != ALL]
        conditions = (by_condition if len(by_condition) else rows).groupby("condition", sort=False)
        strips: list[list[tuple[pd.DataFrame, float]]] = []
        for _, cells in conditions:
            wanted = inches_for(cells["level"].unique(), least=0.1 + 0.07 * len(self.colors))
            if not strips or wanted + sum(inches for _, inches in strips[-1]) > _INNER_WIDTH:
                strips.append([])
            strips[-1].append((cells, wanted))
        return [partial(self._draw_conditions, strip, is_difference) for strip in strips]

    def _draw_conditions(
        self, conditions: list[tuple[pd.DataFrame, float]], is_difference: bool, part: FigureBase
    ) -> None:
        wanted = np.array([inches for _, inches in conditions])
        widths = _INNER_WIDTH * wanted / wanted.sum()
        panels = part.subplots(1, len(widths), sharey=True, squeeze=False, width_ratios=widths)[0]
        shifts = np.arange(len(self.colors)) - (len(self.colors) - 1) / 2
        for axes, (cells, _), inches in zip(panels, conditions, widths, strict=True):
            levels, condition = pd.Index(cells["level"].unique()), cells["condition"].iloc[0]
            step = min(0.66 / len(shifts), 0.1 * len(levels) / inches)
            for shift, (source, color) in zip(shifts, self.colors.items(), strict=True):
                points = cells[cells["source"] == source]
                _draw_points(
                    axes, levels.get_indexer(points["level"]) + step * shift, points, color
                )
            label_columns(axes, list(levels), inches=inches)
            name = "Trials" if condition == ALL else column_label(self.task, condition)
            axes.set_xlabel(fitted(name, inches + 0.2))
            draw_reference(axes, y=0 if is_difference else None)
        panels[0].set_ylabel(
            "Twin minus participant\n(percentage points)" if is_difference else "Correct (%)"
        )

    def _draw_curves(self, curves: list[pd.DataFrame], n_columns: int, part: FigureBase) -> None:
        assert self.task.psychometric
        panels = _panels(part, len(curves), n_columns)
        for axes, rows in zip(panels, curves, strict=True):
            draw_reference(axes, y=50)
            for source, points in rows.groupby("source", sort=False):
                color = self.colors[str(source)]
                if source == self.reference:
                    _draw_points(axes, points["x"], points, color)
                else:
                    axes.plot(points["x"], 100 * points["mean"], color=color, linewidth=1.2)
                    limits = 100 * points["low"], 100 * points["high"]
                    axes.fill_between(points["x"], *limits, color=color, alpha=0.08, linewidth=0)
            if self.task.prior and (level := rows["level"].iloc[0]) != ALL:
                axes.set_title(
                    fitted(f"{self.task.prior.label} = {level}", _INNER_WIDTH / n_columns)
                )
        choice = shortened(self.task.choices[1])
        panels[0].set(ylabel=fitted(f"'{choice}' choices (%)", 1.9), ylim=(-3, 103))
        part.supxlabel(fitted(self.task.psychometric.label, _INNER_WIDTH), size=9)

    def _draw_matrices(self, sources: list[pd.DataFrame], n_columns: int, part: FigureBase) -> None:
        choices, inches = list(self.task.choices), (_INNER_WIDTH - 1) / n_columns
        panels = _panels(part, len(sources), n_columns)
        for axes, cells in zip(panels, sources, strict=True):
            shares = cells.pivot(index="level", columns="x", values="mean").reindex(choices)
            image = draw_percentages(axes, shares, inches=inches)
            label_columns(axes, choices, inches=inches)
            axes.set(title=shortened(self._label(cells["source"].iloc[0])), xlabel="Choice")
        label_rows(panels[0], choices, inches=_STRIP_HEIGHT - 0.8)
        panels[0].set_ylabel(fitted(column_label(self.task, "answer"), 1.8))
        part.colorbar(image, ax=panels, label="Trials of the row (%)")

    def _draw_agreement(self, part: FigureBase) -> None:
        effects = self.rows_of("effect")
        shown = set(self.rows_of("effect", "agreement", "self_agreement")["source"])
        sources = [source for source in self.colors if source in shown]
        panels = part.subplots(1, 2 if len(effects) else 1, sharey=True, squeeze=False)[0]
        if len(effects):
            for row in effects.itertuples():
                self._draw_sideways(panels[0], sources.index(row.source), row)
            draw_reference(panels[0], x=0)
            contrast = shortened(capitalised(str(self.task.contrast)), 38)
            panels[0].set_xlabel(f"{contrast}\n(percentage points of accuracy)")
        for row in self.table[self.table["level"] == ALL].itertuples():
            if row.measure in ("agreement", "self_agreement"):
                self._draw_sideways(panels[-1], sources.index(row.source), row)
            elif row.measure == "chance_agreement":
                place = sources.index(row.source)
                panels[-1].plot(100 * row.mean, place, "|", color=GUIDE, ms=14, mew=2)
            elif row.measure == "noise_ceiling":
                panels[-1].axvline(100 * row.mean, color=GUIDE, linestyle="-.")
                panels[-1].axvspan(100 * row.low, 100 * row.high, color=GUIDE, alpha=0.15, lw=0)
        ceiling = ", band: noise ceiling" if len(self.rows_of("noise_ceiling")) else ""
        panels[-1].set_xlabel(f"Same choice as the participant (%)\ntick: chance floor{ceiling}")
        label_rows(panels[0], [self._label(source) for source in sources])

    def _draw_sideways(self, axes: Axes, place: int, row: pd.Series) -> None:
        color = self.colors[row.source]
        axes.plot([100 * row.low, 100 * row.high], [place, place], color=color)
        axes.plot(100 * row.mean, place, "o", color=color)

    def _label(self, source: str) -> str:
        return {HUMAN: "people", "simulated": "simulated participants"}.get(source, source)


def _in_strips(
    draw: Callable[[list[pd.DataFrame], int, FigureBase], None],
    tables: list[pd.DataFrame],
    most: int,
) -> list[Strip]:
    """Give each table a panel, spread evenly over the fewest strips of at most `most` panels."""
    if not tables:
        return []
    size = math.ceil(len(tables) / math.ceil(len(tables) / most))
    return [partial(draw, tables[k : k + size], size) for k in range(0, len(tables), size)]


def _panels(part: FigureBase, n_panels: int, n_columns: int) -> list[Axes]:
    panels = list(part.subplots(1, n_columns, sharex=True, sharey=True, squeeze=False)[0])
    for unused in panels[n_panels:]:
        unused.remove()
    return panels[:n_panels]


def _draw_points(axes: Axes, x: np.ndarray | pd.Series, rows: pd.DataFrame, color: str) -> None:
    axes.vlines(x, 100 * rows["low"], 100 * rows["high"], color=color, linewidth=1.2, zorder=3)
    axes.plot(x, 100 * rows["mean"], "o", color=color, markersize=3.5, zorder=3)
