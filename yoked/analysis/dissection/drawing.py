"""Panels that several of dissection's figures share."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from yoked.analysis.dissection.similarity import NO_MODULE, comparable
from yoked.report.style import GUIDE, PALETTE
from yoked.stats.permutation import Array, Labels

_MODULE_COLORS = (*PALETTE[2:], *PALETTE[:2])
"""The first modules do not share a colour with the first two choices."""


def module_color(module: int) -> str:
    """Return a module's colour; grey for silent units."""
    return GUIDE if module == NO_MODULE else _MODULE_COLORS[module % len(_MODULE_COLORS)]


def choice_color(choice: int) -> str:
    """Return a choice's colour."""
    return PALETTE[choice % len(PALETTE)]


def draw_nothing(axes: Axes, reason: str) -> None:
    """Say why a panel is empty."""
    axes.text(0.5, 0.5, reason, ha="center", va="center", transform=axes.transAxes)
    axes.set_axis_off()


def draw_matrix(
    axes: Axes, similarity: Array, modules: Labels, *, title: str, unit: str, item: str = "Unit"
) -> None:
    """Show a similarity matrix sorted by module, with a frame around each module."""
    kept = np.flatnonzero(comparable(similarity, modules))
    if len(kept) < 2:
        draw_nothing(axes, f"{title}:\ntoo few to compare")
        return
    order = kept[np.argsort(modules[kept], kind="stable")]
    shown = np.where(np.eye(len(order), dtype=bool), np.nan, similarity[np.ix_(order, order)])
    limit, span = np.nanmax(np.abs(shown)) or 1, (0, len(order))
    colors = colormaps["RdBu_r"].with_extremes(bad="white")
    image = axes.imshow(
        shown, colors, vmin=-limit, vmax=limit, extent=(*span, *span[::-1]), interpolation="nearest"
    )
    axes.figure.colorbar(image, label=unit, shrink=0.7)
    sizes = np.bincount(modules[kept])
    for module, (size, end) in enumerate(zip(sizes, sizes.cumsum(), strict=True)):
        corners = end - size * np.array([[1, 0, 0, 1, 1], [1, 1, 0, 0, 1]])
        axes.plot(*corners, color=module_color(module), linewidth=1.8, clip_on=False)
    axes.set(title=title, xlabel=f"{item}, by module", ylabel=f"{item}, by module")


def draw_pairs(axes: Axes, similarity: Array, modules: Labels, *, unit: str) -> None:
    """Compare the similarities of pairs within a module with those of pairs between modules."""
    kept = comparable(similarity, modules)
    pairs, is_same = np.triu(np.outer(kept, kept), 1), modules == modules[:, None]
    if not pairs.any():
        draw_nothing(axes, "No pairs to compare")
        return
    bins = np.histogram_bin_edges(similarity[pairs].round(6), 20).tolist()
    for label, marked, style in (("within", is_same, "-"), ("between", ~is_same, ":")):
        if len(values := similarity[pairs & marked].round(6)):
            shares = np.histogram(values, bins)[0] / len(values)
            axes.stairs(
                shares, bins, color="black", linestyle=style, label=f"pairs {label} modules"
            )
    axes.set(xlabel=unit, ylabel="Share of pairs")


def draw_units(axes: Axes, x: ArrayLike, y: ArrayLike, modules: Labels) -> None:
    """Show a dot for each unit, in its module's colour."""
    for module in np.unique(modules):
        is_silent, members = module == NO_MODULE, modules == module
        axes.plot(
            np.asarray(x)[members],
            np.asarray(y)[members],
            "x" if is_silent else "o",
            color=module_color(module),
            ms=3.5,
            label="silent" if is_silent else f"module {module + 1}",
        )
    axes.axhline(0, color=GUIDE, linewidth=0.6, zorder=0)
