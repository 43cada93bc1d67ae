"""The report's section on decoding."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from yoked.core.labels import shortened
from yoked.eeg.courses import Course, draw_courses
from yoked.eeg.decoding.findings import verdict
from yoked.eeg.decoding.result import DecodedColumn, DecodingResult
from yoked.report.drawing import draw_reference
from yoked.report.page import Block, Caution, FigureBlock, Finding, Section, TableBlock
from yoked.report.style import PEOPLE, styled_figure
from yoked.report.wording import in_words, p_cell

_CLUSTER_HEADINGS = {
    "column": "Column",
    "test": "Test",
    "start_s": "From (s)",
    "end_s": "To (s)",
    "mass": "Summed t",
    "p": "p",
}
_LISTED_BELOW_P = 0.2


def section(result: DecodingResult, who: str) -> Section:
    """Present each decoded column."""
    blocks: list[Block] = [*map(Caution, result.omissions), *map(_figure, result.columns)]
    clusters = result.tables["clusters"]
    if len(clusters := clusters[clusters["p"] < _LISTED_BELOW_P]):
        table = clusters.assign(p=clusters["p"].map(p_cell)).filter(_CLUSTER_HEADINGS)
        caption = "Clusters with p < 0.2. Each column is tested alone, with no correction."
        blocks.append(TableBlock(table.rename(columns=_CLUSTER_HEADINGS), caption))
    return Section("Decoding", blocks, [Finding(*verdict(each, who)) for each in result.columns])


def _figure(each: DecodedColumn) -> FigureBlock:
    target, matrix = each.target, each.generalisation
    with styled_figure(height=2.9) as figure:
        grid = figure.add_gridspec(1, 2, width_ratios=[4, 3])
        axes = figure.add_subplot(grid[:] if matrix is None else grid[0])
        draw_courses(axes, {target.column: each.course}, {target.column: PEOPLE})
        axes.set(title=shortened(target.column, 40), ylabel=f"Held-out {target.score}")
        if matrix is not None:
            _draw_generalisation(figure.add_subplot(grid[1]), matrix, target.score)
    what = f"{in_words(target.classes)} are told apart" if target.classes else "it is predicted"
    caption = f"Decoding of '{target.column}': how well {what} in held-out trials. "
    if len(each.participants) > 1:
        caption += (
            "The line is the mean over participants, and the band its 95% interval. Bars below "
            "mark clusters with p < 0.05. "
        )
    caption += "Dashes mark chance and time 0."
    source = each.course.table()
    if matrix is not None:
        caption += " Right: each decoder tested at every time, with any such clusters outlined."
        source = pd.concat([source, matrix.table()], ignore_index=True)
    return FigureBlock(f"decoding-{target.column}", figure, caption, source)


def _draw_generalisation(axes: Axes, matrix: Course, score: str) -> None:
    mean, times_s = matrix.scores.mean(axis=0), matrix.times_s
    reach, half = max(np.abs(mean - matrix.chance).max(), 1e-3), (times_s[1] - times_s[0]) / 2
    first, last = times_s[0] - half, times_s[-1] + half
    image = axes.imshow(
        mean,
        "RdBu_r",
        vmin=matrix.chance - reach,
        vmax=matrix.chance + reach,
        extent=(first, last, first, last),
        origin="lower",
    )
    if matrix.significant.any() and not matrix.significant.all():
        axes.contour(times_s, times_s, matrix.significant, [0.5], colors=PEOPLE, linewidths=0.8)
    draw_reference(axes, x=0, y=0)
    axes.set(title="Generalisation", xlabel="Test time (s)", ylabel="Training time (s)")
    axes.set(xlim=(first, last), ylim=(first, last))
    axes.figure.colorbar(image, ax=axes, label=score, shrink=0.8)
