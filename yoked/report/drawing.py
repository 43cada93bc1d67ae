"""Marks and labels that many figures share, and that stay legible however much they hold."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike

from yoked.core.labels import shortened
from yoked.report.style import GUIDE
from yoked.stats.intervals import mean_interval

_LETTER_INCHES = 0.07
"""The usual width of a letter in a tick's label."""
_LINE_INCHES = 0.14
_MOST_LINES = 3
_LONGEST_ROTATED = 14
_UNIT = re.compile(r"\([^()]{,10}\)")


def opacity(n_marks: int) -> float:
    """Return how solid each of many overlapping marks should be."""
    return float(np.clip(1.5 / math.sqrt(n_marks or 1), 0.12, 0.5))


def draw_sample(
    axes: Axes, place: float, values: ArrayLike, color: str, *, sideways: bool = False
) -> None:
    """Draw a dot for each value and, beside them, their mean (a diamond) with its interval."""
    values = np.asarray(values, float)
    mean, low, high, _ = mean_interval(values)
    spread, beside = place + np.linspace(-0.3, -0.08, len(values)), place + 0.12
    marks: list[tuple[Any, Any, str, dict[str, Any]]] = [
        (spread, values, ".", {"alpha": opacity(len(values)), "markeredgewidth": 0}),
        ([beside, beside], [low, high], "-", {}),
        (beside, mean, "D", {"markersize": 4.5}),
    ]
    for across, along, mark, style in marks:
        axes.plot(*((along, across) if sideways else (across, along)), mark, color=color, **style)


def draw_means(axes: Axes, x: ArrayLike, values: ArrayLike, **style: Any) -> None:
    """Join the means of a table's columns, with their intervals. A row is a participant."""
    mean, low, high, _ = mean_interval(values)
    style.setdefault("markersize", 4)
    axes.errorbar(x, mean, (high - low) / 2, marker="o", **style)


def draw_reference(axes: Axes, *, x: float | None = None, y: float | None = None) -> None:
    """Mark zero, chance or a limit with a dashed line."""
    for draw, place in ((axes.axvline, x), (axes.axhline, y)):
        if place is not None:
            draw(place, color=GUIDE, linewidth=0.8, linestyle="--", zorder=1)


def draw_percentages(
    axes: Axes, shares: ArrayLike, *, inches: float, least: float = 0.5
) -> AxesImage:
    """Shade a matrix of shares. If there is room, write each percentage of `least` or more."""
    percent = 100 * np.asarray(shares, float)
    image = axes.imshow(percent, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    if inches / percent.shape[1] >= 3 * _LETTER_INCHES:
        for row, column in np.argwhere(percent >= least):
            value = percent[row, column]
            text = axes.text(column, row, f"{value:.0f}", ha="center", va="center", size=7.5)
            text.set(color="white" if value > 55 else "black", in_layout=False)
    return image


def label_columns(axes: Axes, labels: Sequence[str], *, inches: float) -> None:
    """Label the ticks of an x axis this long: wrapped if they fit, or else rotated and fewer."""
    room = inches / len(labels)
    width = max(int(room / _LETTER_INCHES) - 1, 1)
    wrapped = [textwrap.wrap(shortened(each, 48), width, break_long_words=False) for each in labels]
    letters = np.array([max(map(len, lines), default=0) for lines in wrapped])
    # Two neighbours must not touch, so each pair needs half of each one's width, and a space.
    neighbours = np.convolve(letters, [0.5, 0.5]) + 1
    if max(map(len, wrapped)) <= _MOST_LINES and _LETTER_INCHES * neighbours.max() <= room:
        axes.set_xticks(range(len(labels)), map("\n".join, wrapped))
    elif width >= _LONGEST_ROTATED * 2 / 3:
        broken = (textwrap.fill(shortened(each, 2 * width), width) for each in labels)
        axes.set_xticks(range(len(labels)), broken)
    else:
        axes.set_xticks(*_thinned(labels, room, _LONGEST_ROTATED), rotation=90)
    axes.set_xlim(-0.5, len(labels) - 0.5)


def label_rows(axes: Axes, labels: Sequence[str], *, inches: float = math.inf) -> None:
    """Label the ticks of a y axis from the top down, as many as this height has room for."""
    axes.set_yticks(*_thinned(labels, inches / len(labels), 24))
    axes.set_ylim(len(labels) - 0.5, -0.5)


def inches_for(labels: Sequence[str], *, least: float = 0.3) -> float:
    """Return the length of axis that `label_columns` needs to write these labels unrotated."""
    words = (word for each in labels for word in textwrap.wrap(each, 12, break_long_words=False))
    longest = max(map(len, words), default=0)
    return len(labels) * max(least, _LETTER_INCHES * (min(longest, 16) + 1.1))


def fitted(text: str, inches: float, *, n_lines: int = 2) -> str:
    """Wrap a title or an axis's label to a length, and shorten one that is still too long."""
    width = max(int(inches / (1.1 * _LETTER_INCHES)), 6)
    # No-break spaces keep a unit in brackets on one line.
    text = _UNIT.sub(lambda unit: unit[0].replace(" ", "\xa0"), " ".join(text.split()))
    return textwrap.fill(text, width, max_lines=n_lines, placeholder="…").replace("\xa0", " ")


def legend_entries(panels: Iterable[Axes]) -> dict[str, Any]:
    """Return the labelled marks of some panels, with each label once."""
    return {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }


def add_legend(
    figure: Figure | SubFigure, entries: Mapping[str, Any], *, title: str | None = None
) -> None:
    """Put one legend above a figure, in as few rows as fit. There it can cover no data."""
    if not entries:
        return
    labels = [shortened(label, 32) for label in entries]
    inches = figure.bbox.width / figure.dpi
    widths = np.array([_LETTER_INCHES * len(label) + 0.4 for label in labels])
    n_columns = len(labels)
    while n_columns > 1 and sum(map(max, np.array_split(widths, n_columns))) > inches:
        n_columns -= 1
    n_rows = math.ceil(len(labels) / n_columns)
    figure.legend(
        entries.values(),
        labels,
        title=title and fitted(title, inches),
        loc="outside upper center",
        ncols=math.ceil(len(labels) / n_rows),
        columnspacing=1.2,
        handlelength=1.5,
        handletextpad=0.5,
    )


def _thinned(labels: Sequence[str], room: float, n_letters: int) -> tuple[range, list[str]]:
    """Return ticks and shortened labels, skipping some if each has less room than a line."""
    every = max(math.ceil(_LINE_INCHES / room), 1)
    return range(0, len(labels), every), [shortened(each, n_letters) for each in labels[::every]]
