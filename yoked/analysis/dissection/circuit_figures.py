"""Drawing the wiring of clusters."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Arc

from yoked.analysis.dissection.circuit import KINDS
from yoked.report.drawing import draw_reference
from yoked.report.style import GUIDE, PALETTE
from yoked.stats.intervals import mean_interval
from yoked.stats.permutation import Array

KIND_COLORS = dict(zip(KINDS, (PALETTE[5], PALETTE[0]), strict=True))


def draw_outgoing(axes: Axes, weights: Array, p_values: Array, *, own: int, kind: str) -> None:
    """Draw box plots of the weights (networks, clusters) that cluster `own` sends, with stars."""
    boxes = axes.boxplot(
        [column[np.isfinite(column)] for column in weights.T],
        patch_artist=True,
        showfliers=False,
        showmeans=True,
        medianprops={"color": "black"},
        meanprops={"marker": "o", "markerfacecolor": GUIDE, "markeredgecolor": "none", "ms": 4},
    )
    for cluster, (box, p) in enumerate(zip(boxes["boxes"], p_values, strict=True)):
        box.set(facecolor=KIND_COLORS[kind] if cluster == own else "white")
        stars = "*" * sum(p < level for level in (0.05, 0.01, 0.001, 0.0001))
        axes.text(
            cluster + 1, 0.98, stars, ha="center", va="top", transform=axes.get_xaxis_transform()
        )


def draw_schematic(axes: Axes, within: Array, across: Array, *, scale: float) -> None:
    """Draw a schematic of what cluster 1 sends. A line's width is its weight times `scale`."""
    nodes = {"E1": (0, 1), "I1": (0, -1), "other\nE": (2.6, 0)}
    for name, place in nodes.items():
        color = KIND_COLORS["inhibition" if name == "I1" else "excitation"]
        style = {"boxstyle": "circle", "facecolor": "white", "edgecolor": color, "linewidth": 1.5}
        axes.text(*place, name, ha="center", va="center", bbox=style)
    for sender, receiver, kind, weight, head in (
        ("E1", "other\nE", "excitation", across[0], "->"),
        ("I1", "other\nE", "inhibition", across[1], "-["),
        ("I1", "E1", "inhibition", within[1], "-["),
    ):
        line = {"color": KIND_COLORS[kind], "linewidth": scale * weight}
        ends = {"arrowstyle": head, "shrinkA": 14, "shrinkB": 22, "mutation_scale": 7}
        axes.annotate("", nodes[receiver], nodes[sender], arrowprops=line | ends)
    loop = {"color": KIND_COLORS["excitation"], "linewidth": scale * within[0]}
    axes.add_patch(Arc((-0.4, 1.35), 0.9, 0.9, **loop))
    axes.set(xlim=(-1.1, 3.3), ylim=(-1.6, 2.0), aspect="equal")
    axes.set_axis_off()


def draw_indices(axes: Axes, groups: Sequence[Array], labels: Sequence[str], *, kind: str) -> None:
    """Show groups of networks' `within_index` as dots, with the mean and its interval."""
    for place, indices in enumerate(groups):
        spread = place - 0.15 + np.linspace(-0.07, 0.07, len(indices))
        axes.plot(spread, indices, "o", color=KIND_COLORS[kind], alpha=0.55, ms=3.5, mew=0)
        mean, low, high, n = mean_interval(indices)
        axes.plot(place + 0.1, mean, "D", color=KIND_COLORS[kind], ms=5)
        if n > 2:
            axes.vlines(place + 0.1, low, high, color=KIND_COLORS[kind])
    draw_reference(axes, y=0)
    axes.set_xticks(range(len(labels)), labels)
    axes.set(xlim=(-0.6, len(labels) - 0.4), ylim=(-1.05, 1.05), title=kind.capitalize())
    axes.set_ylabel("Weight within less across,\nover their sum")
