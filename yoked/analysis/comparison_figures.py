"""Figures of people beside their twins. Each draws from `Comparison.table`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D

from yoked.analysis.yoked_measures import ALL
from yoked.core.style import GUIDE, PEOPLE, colors_for, styled_figure
from yoked.core.table import HUMAN
from yoked.core.task import Task

_WIDTH = 8.0
_ROW_HEIGHT = 2.6
_MOST_PANELS_IN_A_ROW = 5
_LETTERS_IN_A_LINE = 112


@dataclass(frozen=True)
class Panels:
    """The rows of panels that a comparison can fill."""

    task: Task
    table: pd.DataFrame
    reference: str

    @cached_property
    def colors(self) -> dict[str, str]:
        """Each source's colour, the people's first."""
        present = set(self.table["source"]) - {self.reference}
        # The task's own observers come first, as they do in the figures of their fits.
        models = [
            *(m for m in self.task.observers if m in present),
            *sorted(present - {*self.task.observers}),
        ]
        return {self.reference: PEOPLE} | colors_for(models)

    def rows_of(self, *measures: str) -> pd.DataFrame:
        """Return the part of the table that holds these measures."""
        return self.table[self.table["measure"].isin(measures)]

    def figure(self, rows: Sequence[Callable[[FigureBase], None]]) -> Figure:
        """Stack rows of panels above one legend."""
        with styled_figure(_WIDTH, _ROW_HEIGHT * len(rows) + 0.4) as figure:
            for draw, part in zip(
                rows, figure.subfigures(len(rows), squeeze=False).flat, strict=True
            ):
                draw(part)
            handles = [
                Line2D([], [], color=color, marker="o", label=self._label(source))
                for source, color in self.colors.items()
            ]
            n_letters = sum(len(str(handle.get_label())) + 5 for handle in handles)
            n_columns = -(-len(handles) // -(-n_letters // _LETTERS_IN_A_LINE))
            figure.legend(
                handles=handles, loc="outside lower center", ncols=n_columns, columnspacing=1
            )
        return figure

    def accuracy(self, part: FigureBase) -> None:
        """Accuracy at each level of each condition."""
        self._by_condition(part, self.rows_of("accuracy"), "Correct (%)")

    def misfit(self, part: FigureBase) -> None:
        """Each model's accuracy minus its person's."""
        rows = self.rows_of("accuracy")
        rows = rows[rows["source"] != self.reference]
        rows = rows.assign(
            mean=rows["difference"], low=rows["difference_low"], high=rows["difference_high"]
        )
        for axes in self._by_condition(part, rows, "Twin minus person (points)"):
            axes.axhline(0, color=PEOPLE, linewidth=0.8)

    def psychometric(self, part: FigureBase) -> None:
        """The share of second choices along the task's axis, for each prior."""
        curves = self.rows_of("psychometric").groupby("level", sort=False)
        n_rows = -(-len(curves) // _MOST_PANELS_IN_A_ROW)
        grid = part.subplots(
            n_rows, -(-len(curves) // n_rows), sharex=True, sharey=True, squeeze=False
        )
        for axes, (level, rows) in zip(grid.flat, curves, strict=False):
            axes.axhline(50, color=GUIDE, linewidth=0.8, linestyle=":")
            for source, points in rows.groupby("source", sort=False):
                color, is_people = self.colors[str(source)], source == self.reference
                if is_people:
                    _points(axes, points["x"], points, color)
                else:
                    axes.plot(points["x"], 100 * points["mean"], color=color, linewidth=1.2)
                    limits = 100 * points["low"], 100 * points["high"]
                    axes.fill_between(points["x"], *limits, color=color, alpha=0.12, linewidth=0)
            if self.task.prior and level != ALL:
                axes.set_title(f"{self.task.prior.label} = {level}")
        grid[0, 0].set(ylabel=f"'{self.task.choices[1]}' choices (%)", ylim=(-3, 103))
        part.supxlabel(self.task.psychometric.label if self.task.psychometric else "", size=9)

    def effect_and_agreement(self, part: FigureBase) -> None:
        """The planned contrast, and agreement between its floor and its ceiling."""
        effects = self.rows_of("effect")
        panels = part.subplots(1, 1 + bool(len(effects)), sharey=True, squeeze=False)[0]
        places = {source: place for place, source in enumerate(self.colors)}
        for row in effects.itertuples():
            self._sideways(panels[0], places, row)
        if len(effects):
            panels[0].axvline(0, color=GUIDE, linewidth=0.8)
            panels[0].set_xlabel(f"Accuracy, {self.task.contrast} (points)")
        overall = self.table[self.table["level"] == ALL]
        for row in overall.itertuples():
            if row.measure in ("agreement", "self_agreement"):
                self._sideways(panels[-1], places, row)
            elif row.measure == "chance_agreement":
                panels[-1].plot(100 * row.mean, places[row.source], "|", color=GUIDE, ms=14, mew=2)
            elif row.measure == "noise_ceiling":
                panels[-1].axvline(100 * row.mean, color=GUIDE, linestyle="--")
                panels[-1].axvspan(100 * row.low, 100 * row.high, color=GUIDE, alpha=0.15, lw=0)
        panels[-1].set_xlabel("Same choice as the person (%); | is chance")
        panels[0].set_yticks(list(places.values()), [self._label(source) for source in places])
        panels[0].set_ylim(len(places) - 0.5, -0.5)

    def _by_condition(self, part: FigureBase, rows: pd.DataFrame, label: str) -> list[Axes]:
        by_condition = rows[rows["condition"] != ALL]
        conditions = (by_condition if len(by_condition) else rows).groupby("condition", sort=False)
        widths = conditions["level"].nunique() + 0.5
        panels = part.subplots(1, len(conditions), sharey=True, squeeze=False, width_ratios=widths)
        offsets = dict(zip(self.colors, np.linspace(-0.27, 0.27, len(self.colors)), strict=True))
        for axes, (condition, cells) in zip(panels[0], conditions, strict=True):
            levels = pd.Index(cells["level"].unique())
            for source, points in cells.groupby("source", sort=False):
                places = levels.get_indexer(points["level"]) + offsets[str(source)]
                _points(axes, places, points, self.colors[str(source)])
            is_crowded = levels.str.len().max() * widths.sum() > 85
            axes.set_xticks(range(len(levels)), levels, rotation=30 * is_crowded)
            axes.set(xlabel=str(condition), xlim=(-0.5, len(levels) - 0.5))
        panels[0, 0].set_ylabel(label)
        return list(panels[0])

    def _sideways(self, axes: Axes, places: dict[str, int], row: pd.Series) -> None:
        color, place = self.colors[row.source], places[row.source]
        axes.plot([100 * row.low, 100 * row.high], [place, place], color=color)
        axes.plot(100 * row.mean, place, "o", color=color)

    def _label(self, source: str) -> str:
        return {HUMAN: "people", "simulated": "simulated participants"}.get(source, source)


def overview(task: Task, table: pd.DataFrame, reference: str) -> Figure:
    """Draw every row of panels that the data allows."""
    panels = Panels(task, table, reference)
    rows = [
        getattr(panels, name) for name in ("accuracy", "psychometric") if len(panels.rows_of(name))
    ]
    return panels.figure([*rows, panels.effect_and_agreement])


def _points(axes: Axes, places: np.ndarray | pd.Series, rows: pd.DataFrame, color: str) -> None:
    axes.vlines(places, 100 * rows["low"], 100 * rows["high"], color=color, linewidth=1.2, zorder=3)
    axes.plot(places, 100 * rows["mean"], "o", color=color, markersize=3.5, zorder=3)
