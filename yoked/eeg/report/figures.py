"""Figures of EEG: time courses, differences, maps and spectra."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Circle
from scipy.interpolate import RBFInterpolator

from yoked.core.labels import column_label, shortened
from yoked.core.task import Task
from yoked.eeg.arrays import Array
from yoked.eeg.group.maps import MapContrast
from yoked.eeg.group.result import EegResult
from yoked.eeg.measures.definitions import event_name
from yoked.report.drawing import add_legend, draw_reference, draw_sample, fitted
from yoked.report.style import GUIDE, PEOPLE, colors_for, styled_figure
from yoked.stats.intervals import mean_interval

LINES = "Lines are means over participants, and bands their 95% intervals."
_DIVERGING = "RdBu_r"
_SCALP_PIXELS = 48
_NOSE = np.array([[-0.15, 0, 0.15], [0.99, 1.13, 0.99]])


class Panel(NamedTuple):
    """Curves with a row for each (condition, participant), and how to label them."""

    title: str
    curves: pd.DataFrame
    x_label: str
    y_label: str
    shaded: Sequence[tuple[float, float]] = ()
    has_zero: bool = True


def factor_words(task: Task, result: EegResult) -> str:
    """Say what the figures' lines are split by."""
    if result.is_of_correct_trials:
        column = str(result.factor).removesuffix("_correct")
        return f"'{column_label(task, column)}', on correct trials"
    return f"'{column_label(task, str(result.factor))}'"


def time_label(locked_to: str | None, event: str) -> str:
    """Label an axis of time by the event that it counts from."""
    return f"Time from {shortened(event_name(locked_to, event), 20)} (s)"


def curves_figure(
    panels: Sequence[Panel], conditions: Sequence[str], *, n_columns: int
) -> tuple[Figure, pd.DataFrame]:
    """Draw each condition's mean and interval, and return the figure with its numbers."""
    n_rows, colors, tables = math.ceil(len(panels) / n_columns), colors_for(conditions), []
    with styled_figure(height=0.45 + 2.2 * n_rows) as figure:
        lines = {}
        for place, panel in enumerate(panels, 1):
            axes = figure.add_subplot(n_rows, n_columns, place)
            x = panel.curves.columns.to_numpy(float)
            for span in panel.shaded:
                axes.axvspan(*span, color=GUIDE, alpha=0.15, linewidth=0)
            if panel.has_zero:
                axes.axhline(0, color=GUIDE, linewidth=0.6)
            for name in (name for name in conditions if name in panel.curves.index):
                mean, low, high, n = mean_interval(panel.curves.loc[name])
                (lines[name],) = axes.plot(x, mean, color=colors[name], linewidth=1.3)
                axes.fill_between(x, low, high, color=colors[name], alpha=0.12, linewidth=0)
                drawn = {"x": x, "mean": mean, "low": low, "high": high, "n": n}
                tables.append(pd.DataFrame({"panel": panel.title, "condition": name} | drawn))
            axes.set_title(fitted(panel.title, 7 / n_columns))
            axes.set(xlabel=panel.x_label, ylabel=panel.y_label, xlim=x[[0, -1]])
            axes.locator_params(nbins=5)
        add_legend(figure, lines)
    return figure, pd.concat(tables, ignore_index=True)


def differences_figure(
    differences: pd.DataFrame, labels: Mapping[str, str], contrast: str
) -> Figure:
    """Draw each participant's difference in each measure, with the mean and its interval."""
    with styled_figure(width=6.5, height=0.7 + 0.34 * len(differences.columns)) as figure:
        axes = figure.add_subplot()
        draw_reference(axes, x=0)
        for row, (_, values) in enumerate(differences.items()):
            draw_sample(axes, row, values, PEOPLE, sideways=True)
        axes.set_yticks(range(len(differences.columns)), [labels[name] for name in differences])
        axes.set_ylim(len(differences.columns) - 0.5, -0.5)
        axes.set_xlabel(fitted(f"Power, {shortened(contrast, 60)} (dB)", 4))
    return figure


def maps_figure(
    maps: Sequence[MapContrast], conditions: Sequence[str], titles: Mapping[str, str], event: str
) -> tuple[Figure, pd.DataFrame]:
    """Draw a row a band: each condition's map, then the difference with its clusters."""
    rows = [
        {name: each.power_db[name] for name in conditions if name in each.power_db}
        | ({} if each.difference_db is None else {"difference": each.difference_db})
        for each in maps
    ]
    is_scalp, n_columns, tables = maps[0].kind == "scalp", max(map(len, rows)), []
    limit = max(np.abs(values).max() for row in rows for values in row.values())
    size = (
        (min(7.5, 1.5 + 1.6 * n_columns), 0.3 + 1.6 * len(maps))
        if is_scalp
        else (7.5, 0.5 + 1.8 * len(maps))
    )
    with styled_figure(*size) as figure:
        grid = figure.subplots(len(maps), n_columns, sharex=True, sharey=True, squeeze=False)
        for each, row, line in zip(maps, rows, grid, strict=True):
            for axes, (name, values) in zip(line, row.items(), strict=False):
                marked = np.zeros(values.shape, bool)
                if values is each.difference_db and each.clusters is not None:
                    marked = each.clusters.significant
                if is_scalp:
                    image = draw_scalp(axes, each.axes["positions"], values, limit, marked)
                    places = {"channel": each.axes["channels"]}
                else:
                    image = _draw_time_frequency(axes, each, values, limit, marked)
                    hz, times = np.meshgrid(
                        each.axes["frequencies_hz"], each.axes["times_s"], indexing="ij"
                    )
                    places = {"frequency_hz": hz.ravel(), "time_s": times.ravel()}
                axes.set_title(shortened(name, 18))
                drawn = {"power_db": values.ravel(), "in_cluster": marked.ravel()}
                tables.append(pd.DataFrame({"band": each.band, "map": name} | places | drawn))
            line[0].set_ylabel(titles[each.band] + ("" if is_scalp else "\nFrequency (Hz)"))
        if not is_scalp:
            for axes in grid[-1]:
                axes.set_xlabel(time_label(None, event))
        figure.colorbar(image, ax=grid, label="Power (dB)", shrink=0.8)
    return figure, pd.concat(tables, ignore_index=True)


def draw_scalp(
    axes: Axes, positions: Array, values: Array | None, limit: float, marked: np.ndarray
) -> AxesImage:
    """Draw values on the head as seen from above, with some electrodes marked."""
    radius = max(1.0, 1.03 * np.linalg.norm(positions, axis=1).max())
    picture = np.full((_SCALP_PIXELS, _SCALP_PIXELS), np.nan)
    if values is not None:
        side, known = np.linspace(-radius, radius, _SCALP_PIXELS), np.isfinite(values)
        pixels = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
        surface = RBFInterpolator(positions[known], values[known], kernel="linear", smoothing=1e-6)
        picture = surface(pixels).reshape(picture.shape)
    extent = (-radius, radius, -radius, radius)
    image = axes.imshow(
        picture,
        _DIVERGING,
        vmin=-limit,
        vmax=limit,
        extent=extent,
        origin="lower",
        interpolation="bilinear",
    )
    image.set_clip_path(axes.add_patch(Circle((0, 0), radius, fill=False, linewidth=0.8)))
    axes.plot(*(radius * _NOSE), PEOPLE, linewidth=0.8)
    axes.plot(*positions.T, ".", color=PEOPLE, markersize=1)
    axes.plot(*positions[marked].T, "o", color="white", markeredgecolor=PEOPLE, markersize=3.5)
    axes.set(xlim=(-1.05 * radius, 1.05 * radius), ylim=(-1.05 * radius, 1.17 * radius))
    axes.set(xticks=[], yticks=[], frame_on=False)
    return image


def _draw_time_frequency(
    axes: Axes, each: MapContrast, values: Array, limit: float, marked: np.ndarray
) -> AxesImage:
    hz, times = each.axes["frequencies_hz"], each.axes["times_s"]
    extent = (times[0] - 1 / 64, times[-1] + 1 / 64, hz[0] - 0.5, hz[-1] + 0.5)
    image = axes.imshow(
        values, _DIVERGING, vmin=-limit, vmax=limit, extent=extent, origin="lower", aspect="auto"
    )
    axes.axvline(0, color=GUIDE, linewidth=0.6)
    if marked.any() and not marked.all():
        axes.contour(times, hz, marked, [0.5], colors=PEOPLE, linewidths=0.9)
    return image
