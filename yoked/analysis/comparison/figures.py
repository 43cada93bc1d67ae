"""Figures of people beside their twins. Each draws from `Comparison.table`."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from yoked.analysis.behaviour.measure import ALL, Measure
from yoked.analysis.behaviour.task_measures import ResponseMeasures, planned_measure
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
    opacity,
)
from yoked.report.style import GUIDE, PEOPLE, model_colors, styled_figure

Strip = Callable[[FigureBase], None]
"""Draws one row of panels."""

_WIDTH, _STRIP_HEIGHT = 8.0, 2.5
_INNER_WIDTH = 7.0
"""The inches of a strip that are left for its panels."""
_MOST_CURVES, _MOST_MATRICES = 5, 3
_BAND: dict[str, Any] = {"alpha": 0.08, "linewidth": 0}
_TICKS = {"agreement": "chance_agreement", "error_consistency": "self_consistency"}
_TIMES = ("Response time (s)", "Answers by then (%)")
_HISTORY = ("Trials back", "Pull towards it\n(percentage points)")
_PROFILE_LABELS = {
    "right": ("Right answers", *_TIMES),
    "wrong": ("Wrong answers", *_TIMES),
    "unknown": ("Trials with no right answer", *_TIMES),
    "answer": ("An earlier right answer", *_HISTORY),
    "choice": ("An earlier choice", *_HISTORY),
    "position": ("By place", "Sample", "Weight\n(percentage points per SD)"),
    "value": ("By value", "Value of a sample", "Weight\n(percentage points)"),
}
"""Each panel's title, and the labels of its two axes."""


@dataclass(frozen=True)
class Panels:
    """The strips of panels that a comparison can fill. One that it cannot is an empty list."""

    task: Task
    table: pd.DataFrame
    reference: str
    observers: Sequence[str]
    """Their names, in the order that gives them the same colours as in the figures of fits."""
    responses: ResponseMeasures = field(default_factory=ResponseMeasures)

    @cached_property
    def colors(self) -> dict[str, str]:
        """Each source's colour, the people's first."""
        present = set(self.table["source"]) - {self.reference}
        colors = model_colors(self.observers, sorted(present - {*self.observers}))
        return {self.reference: PEOPLE} | {k: v for k, v in colors.items() if k in present}

    def rows_of(self, *measures: str) -> pd.DataFrame:
        """Return the part of the table that holds these measures."""
        return self.table[self.table["measure"].isin(measures)]

    def figure(self, strips: Sequence[Strip], *, legend: Collection[str]) -> Figure:
        """Stack strips under one legend, of the given sources."""
        with styled_figure(_WIDTH, _STRIP_HEIGHT * len(strips) + 0.3) as figure:
            parts = figure.subfigures(len(strips), squeeze=False).flat
            for draw, part in zip(strips, parts, strict=True):
                draw(part)
            marks = {
                self._label(source): Line2D([], [], color=color, marker="o", markersize=4)
                for source, color in self.colors.items()
                if source in legend
            }
            add_legend(figure, marks)
        return figure

    def accuracy(self) -> list[Strip]:
        """Accuracy at each level of each condition."""
        return self._by_condition(self.rows_of("accuracy"), "Correct (%)")

    def misfit(self) -> list[Strip]:
        """Each model's accuracy minus its person's."""
        rows = self.rows_of("accuracy")
        rows = rows[rows["source"] != self.reference]
        rows = rows.assign(
            mean=rows["difference"], low=rows["difference_low"], high=rows["difference_high"]
        )
        label = "Twin minus participant\n(percentage points)"
        return self._by_condition(rows, label, zero=0)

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
        """The planned contrast, and agreement above its floor."""
        return self._by_source("effect", "agreement")

    def consistency(self) -> list[Strip]:
        """Agreement in choices, and in errors."""
        return self._by_source("agreement", "error_consistency")

    def response_times(self) -> list[Strip]:
        """Cumulative distributions, for right and wrong answers."""
        return self._profiles("response_time", "level")

    def history(self) -> list[Strip]:
        """The weights of earlier answers and choices."""
        return self._profiles("history", "level")

    def kernels(self) -> list[Strip]:
        """The weights of a trial's samples, by their place and by their value."""
        return self._profiles("kernel", "condition")

    def further(self) -> list[Strip]:
        """The measures of ratings, reports and outcomes, at each level of each condition."""
        measures = self.responses.measures
        sides = {side for each in measures for side in each.sides}
        strips = []
        for measure in measures:
            rows = self.rows_of(measure.name)
            is_wanted = measure.is_tested or measure.name in sides
            is_by_condition = (rows["condition"] != ALL).any()
            has_twins = rows["source"].nunique() > 1
            if is_wanted and has_twins and (is_by_condition or not measure.is_headline):
                strips += self._by_condition(rows, fitted(measure.label, 2), measure.scale)
        return strips

    def distributions(self) -> list[Strip]:
        """How ratings, reports or errors are spread."""
        tables = [self.rows_of(each.name) for each in self.responses.distributions]
        return _in_strips(self._draw_distributions, [rows for rows in tables if len(rows)], 2)

    def summary(
        self, headlines: Sequence[tuple[Measure, pd.DataFrame]], participants: pd.DataFrame
    ) -> Figure:
        """Draw a few measures for people and each model, narrow enough to be read on a phone."""
        shown = {source for _, rows in headlines for source in rows["source"]}
        sources = [source for source in self.colors if source in shown]
        is_alone = len(headlines) == 1
        height = (0.75 if is_alone else 1.05) + 0.32 * len(sources)
        with styled_figure(4.8 if is_alone else 7, height) as figure:
            panels = figure.subplots(1, len(headlines), sharey=True, squeeze=False)[0]
            for axes, (measure, rows) in zip(panels, headlines, strict=True):
                values = participants[participants["measure"] == measure.name]
                self._draw_summary(axes, measure, rows.set_index("source").reindex(sources), values)
                label = {"accuracy": "Correct (%)"}.get(measure.name, measure.label)
                label = fitted(label, 4.4 / len(panels) if len(panels) > 1 else 3, n_lines=3)
                axes.set_xlabel(self._name_of("effect") if measure.name == "effect" else label)
            label_rows(panels[0], [self._label(source) for source in sources])
        return figure

    def _draw_summary(
        self, axes: Axes, measure: Measure, rows: pd.DataFrame, participants: pd.DataFrame
    ) -> None:
        scale, is_effect = measure.scale, measure.name == "effect"
        for place, row in enumerate(rows.reset_index().itertuples()):
            values = scale * participants.loc[participants["source"] == row.source, "value"]
            below = place + np.linspace(0.2, 0.4, len(values))
            color = self.colors[row.source]
            axes.plot(values, below, ".", color=color, alpha=opacity(len(values)), mew=0)
            self._draw_sideways(axes, place, row, scale)
        axes.axvline(scale * rows["mean"].iloc[0], color=PEOPLE, linewidth=0.8, linestyle=":")
        draw_reference(axes, x=0 if is_effect or measure.sides else None)
        texts = [headline_number(measure, mean) for mean in rows["mean"]]
        numbers = axes.secondary_yaxis("right")
        numbers.set_yticks(range(len(rows)), texts)
        numbers.spines["right"].set_visible(False)
        for each in (axes, numbers):
            each.tick_params(axis="y", length=0, labelsize=10)

    def _by_source(self, *measures: str) -> list[Strip]:
        present = [measure for measure in measures if len(self.rows_of(measure))]
        return [partial(self._draw_by_source, present)] if present else []

    def _profiles(self, measure: str, by: str) -> list[Strip]:
        cells = self.rows_of(measure)
        if cells["source"].nunique() < 2:  # nothing to set side by side
            return []
        profiles = [(str(name), rows) for name, rows in cells.groupby(by)]
        return [partial(self._draw_profiles, measure, profiles)]

    def _by_condition(
        self, rows: pd.DataFrame, label: str, scale: int = 100, *, zero: float | None = None
    ) -> list[Strip]:
        """Give each condition a panel as wide as its labels need, filling one strip at a time."""
        by_condition = rows[rows["condition"] != ALL]
        conditions = (by_condition if len(by_condition) else rows).groupby("condition", sort=False)
        strips: list[list[tuple[pd.DataFrame, float]]] = []
        for _, cells in conditions:
            wanted = inches_for(cells["level"].unique(), least=0.1 + 0.07 * len(self.colors))
            if not strips or wanted + sum(inches for _, inches in strips[-1]) > _INNER_WIDTH:
                strips.append([])
            strips[-1].append((cells, wanted))
        return [partial(self._draw_conditions, strip, label, scale, zero) for strip in strips]

    def _draw_conditions(
        self,
        conditions: list[tuple[pd.DataFrame, float]],
        label: str,
        scale: int,
        zero: float | None,
        part: FigureBase,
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
                    axes, levels.get_indexer(points["level"]) + step * shift, points, color, scale
                )
            label_columns(axes, list(levels), inches=inches)
            name = "Trials" if condition == ALL else column_label(self.task, condition)
            axes.set_xlabel(fitted(name, inches + 0.2))
            draw_reference(axes, y=zero)
        panels[0].set_ylabel(label)

    def _draw_distributions(
        self, tables: list[pd.DataFrame], n_columns: int, part: FigureBase
    ) -> None:
        labels = {each.name: each.label for each in self.responses.distributions}
        panels = part.subplots(1, n_columns, squeeze=False)[0]
        for axes, rows in zip(panels, tables, strict=False):
            for source, points in rows.groupby("source", sort=False):
                self._draw_profile(axes, points, str(source), is_timed=False)
            axes.set(xlabel=fitted(labels[rows["measure"].iloc[0]], 3), ylabel="Trials (%)")
            axes.set_ylim(bottom=0)
            axes.locator_params(axis="x", integer=True)
        for unused in panels[len(tables) :]:
            unused.remove()

    def _draw_curves(self, curves: list[pd.DataFrame], n_columns: int, part: FigureBase) -> None:
        assert self.task.psychometric
        panels = _panels(part, len(curves), n_columns)
        for axes, rows in zip(panels, curves, strict=True):
            draw_reference(axes, y=50)
            for source, points in rows.groupby("source", sort=False):
                self._draw_profile(axes, points, str(source), is_timed=False)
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

    def _draw_profiles(
        self, measure: str, profiles: list[tuple[str, pd.DataFrame]], part: FigureBase
    ) -> None:
        is_timed = measure == "response_time"
        panels = part.subplots(1, len(profiles), sharex=is_timed, sharey=measure != "kernel")
        for axes, (name, rows) in zip(np.atleast_1d(panels), profiles, strict=True):
            for source, points in rows.groupby("source", sort=False):
                self._draw_profile(axes, points, str(source), is_timed=is_timed)
            title, across, up = _PROFILE_LABELS[name]
            axes.set(title=title, xlabel=across, ylabel=up)
            if is_timed:
                axes.set_ylim(0, 100)
            else:
                draw_reference(axes, y=0)
            if not is_timed and name != "value":
                axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    def _draw_profile(self, axes: Axes, rows: pd.DataFrame, source: str, *, is_timed: bool) -> None:
        """People are points with intervals, and a model is a line in a band."""
        color, rows = self.colors[source], rows.sort_values("x")
        if is_timed and source == self.reference:
            axes.hlines(100 * rows["x"], rows["low"], rows["high"], color=color, zorder=3)
            axes.plot(rows["mean"], 100 * rows["x"], "o", color=color, markersize=3.5, zorder=3)
        elif is_timed:
            axes.plot(rows["mean"], 100 * rows["x"], color=color, linewidth=1.2)
            axes.fill_betweenx(100 * rows["x"], rows["low"], rows["high"], color=color, **_BAND)
        elif source == self.reference:
            _draw_points(axes, rows["x"], rows, color)
        else:
            axes.plot(rows["x"], 100 * rows["mean"], color=color, linewidth=1.2)
            limits = 100 * rows["low"], 100 * rows["high"]
            axes.fill_between(rows["x"], *limits, color=color, **_BAND)

    def _draw_by_source(self, measures: list[str], part: FigureBase) -> None:
        overall = self.table[(self.table["level"] == ALL) | (self.table["measure"] == "effect")]
        shown = set(self.rows_of(*measures, "self_agreement")["source"])
        sources = [source for source in self.colors if source in shown]
        panels = part.subplots(1, len(measures), sharey=True, squeeze=False)[0]
        for axes, measure in zip(panels, measures, strict=True):
            for row in overall.itertuples():
                if row.source not in sources:
                    continue
                place = sources.index(row.source)
                if measure in (row.measure, row.measure.removeprefix("self_")):
                    self._draw_sideways(axes, place, row, self._scale_of(measure))
                elif row.measure == _TICKS.get(measure):
                    axes.plot(100 * row.mean, place, "|", color=GUIDE, ms=14, mew=2)
            draw_reference(axes, x=None if measure == "agreement" else 0)
            axes.set_xlabel(self._name_of(measure))
        label_rows(panels[0], [self._label(source) for source in sources])

    def _scale_of(self, measure: str) -> int:
        planned = planned_measure(self.task)
        return planned.scale if planned and measure == "effect" else 100

    def _name_of(self, measure: str) -> str:
        planned = planned_measure(self.task)
        unit = planned and f"{planned.difference_unit} of {planned.noun}".removeprefix(" of ")
        contrast = shortened(capitalised(str(self.task.contrast)), 38)
        return {
            "effect": f"{contrast}\n({unit})",
            "agreement": "Same choice as the participant (%)\ntick: chance floor",
            "error_consistency": "Error consistency (100 \N{MULTIPLICATION SIGN} kappa)\n"
            "tick: the model with itself",
        }[measure]

    def _draw_sideways(self, axes: Axes, place: int, row: pd.Series, scale: int) -> None:
        color = self.colors[row.source]
        axes.plot([scale * row.low, scale * row.high], [place, place], color=color)
        axes.plot(scale * row.mean, place, "o", color=color)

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


def _draw_points(
    axes: Axes, x: np.ndarray | pd.Series, rows: pd.DataFrame, color: str, scale: int = 100
) -> None:
    axes.vlines(x, scale * rows["low"], scale * rows["high"], color=color, linewidth=1.2, zorder=3)
    axes.plot(x, scale * rows["mean"], "o", color=color, markersize=3.5, zorder=3)


def headline_number(measure: Measure, value: float) -> str:
    """Give a source's value of one of `Comparison.headlines`. An effect has its sign."""
    if math.isnan(value):
        return "none"
    if measure.name == "effect":
        return f"{measure.scale * value:+z.{measure.decimals}f}"
    return measure.spelled(value, with_unit=False)
