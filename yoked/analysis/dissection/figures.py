"""A figure for each analysis of a dissection."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yoked.analysis.dissection.drawing import (
    choice_color,
    draw_matrix,
    draw_nothing,
    draw_pairs,
    draw_units,
    module_color,
)
from yoked.analysis.dissection.flow import N_GRID
from yoked.analysis.dissection.lesions import KINDS, WITHIN
from yoked.analysis.dissection.similarity import NO_MODULE, cosines
from yoked.core.jobs import Record
from yoked.core.labels import shortened
from yoked.report.drawing import add_legend, fitted, legend_entries
from yoked.report.style import GUIDE, PALETTE, styled_figure
from yoked.support.names import look_up

_PLANE = {"xlabel": "Component 1", "ylabel": "Component 2"}
_SCORES = {
    "own_accuracy": "own\nanswer",
    "other_accuracy": "other\nanswers",
    "roc_area": "ROC\narea",
}
_GROUPS = {
    "intact": ("intact", GUIDE),
    "population": ("population cut", PALETTE[5]),
    "random": ("random units cut", PALETTE[4]),
}
_MOST_SIDES_SHOWN = 2


def plot(analysis: str, record: Record, lesions: pd.DataFrame) -> Figure:
    """Draw one analysis: the `lesions` of all networks, or any other from one network's record."""
    figures = {
        "modules": _modules,
        "sectors": _sectors,
        "lesions": lambda _: _lesions(lesions),
        "pulses": _pulses,
        "trajectories": _trajectories,
        "flow": _flow,
        "nullclines": _nullclines,
    }
    return look_up("analysis", analysis, figures)(record)


def _modules(record: Record) -> Figure:
    modules = record["modules"]
    with styled_figure(7.5, 3.1) as figure:
        matrix, dots = figure.subplots(1, 2)
        draw_matrix(matrix, record["correlation"], modules, title="Activity", unit="Correlation")
        across = 1 + modules + np.random.default_rng(0).uniform(-0.2, 0.2, len(modules))
        draw_units(dots, across, record["selectivity"][:, 0], modules)
        dots.set_xticks(1 + np.arange(modules.max() + 1))
        label = f"Correlation with the evidence for {shortened(record['choices'][0])}"
        dots.set(xlabel="Module", ylabel=fitted(label, 2.2))
        dots.set(title="Selectivity", ylim=(-1.05, 1.05))
    return figure


def _sectors(record: Record) -> Figure:
    weights, modules = record["weights"], record["modules"]
    with styled_figure(7.5, 3.1) as figure:
        signs, drives, pairs = figure.subplots(1, 3)
        if weights.shape[1] < 2:
            draw_nothing(signs, "One stimulus channel")
        else:
            draw_units(signs, weights[:, 0], weights[:, 1], modules)
            signs.axvline(0, color=GUIDE, linewidth=0.6, zorder=0)
            signs.set(xlabel="Weight from channel 1", ylabel="Weight from channel 2")
            signs.set_title("Sign sectors")
        draw_units(drives, record["drive"][:, 0], record["selectivity"][:, 0], modules)
        first = shortened(record["choices"][0], 16)
        drives.set(
            xlabel=fitted(f"Input weight towards {first}", 1.8), ylabel=f"Selectivity for {first}"
        )
        drives.set_title("Weights and selectivity")
        draw_pairs(pairs, cosines(weights), modules, unit="Cosine of input weights")
        add_legend(figure, legend_entries([signs, drives, pairs]))
    return figure


def _lesions(table: pd.DataFrame) -> Figure:
    with styled_figure(7.5, 3) as figure:
        panels = figure.subplots(1, len(KINDS), sharey=True)
        for axes, kind in zip(panels, KINDS, strict=True):
            for shift, (group, (label, color)) in enumerate(_GROUPS.items(), -1):
                rows = table[(table["group"] == group) & table["lesion"].isin([kind, "none"])]
                if len(scores := rows[list(_SCORES)]):
                    places = np.arange(len(_SCORES)) + 0.27 * shift
                    spread = places + np.linspace(-0.08, 0.08, len(scores))[:, None]
                    axes.bar(places, scores.median(), 0.25, color=color, label=label)
                    axes.plot(spread.ravel(), scores.to_numpy().ravel(), "k.", ms=2, clip_on=False)
            axes.set_xticks(range(len(_SCORES)), _SCORES.values())
            axes.set(title=f"Lesion: {kind}", ylim=(0, 1.05))
        panels[0].set_ylabel("Accuracy, or ROC area")
        add_legend(figure, legend_entries(panels))
    return figure


def _pulses(record: Record) -> Figure:
    lesions, choices = record["pulse_lesions"], record["choices"]
    cut = [index for index, (kind, _) in enumerate(lesions) if kind == WITHIN]
    shown = [0, *cut[:_MOST_SIDES_SHOWN]]
    with styled_figure(7.5, 2.8) as figure:
        panels = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
        for axes, index in zip(panels, shown, strict=True):
            *pulsed, unpulsed = record["pulse_courses"][index, ..., 0]
            times = record["dt"] * (1 + np.arange(len(unpulsed)))
            for choice, course in enumerate(pulsed):
                label = f"pulse for {choices[choice]}"
                axes.plot(times, course, color=choice_color(choice), label=label)
            axes.plot(times, unpulsed, "--", color=GUIDE, label="no pulse")
            axes.axhline(0, color=GUIDE, linewidth=0.6)
            axes.axvline(record["dt"] * record["pulse_step"], color=GUIDE, linestyle=":")
            title = f"Cut: {shortened(lesions[index][1], 18)}" if index else "Intact"
            axes.set(xlabel="Time (s)", title=title)
        panels[0].set_ylabel(fitted(f"Output's lead for {shortened(choices[0])}", 2))
        add_legend(figure, legend_entries(panels))
    return figure


def _trajectories(record: Record) -> Figure:
    with styled_figure(7.5, 3.6) as figure:
        paths, loadings = figure.subplots(1, 2, width_ratios=(3, 2))
        every_other = np.arange(N_GRID**2).reshape(N_GRID, N_GRID)[::2, ::2].ravel()
        grid, flow = record["grid"][every_other], record["flow"][every_other]
        if flow.any():
            paths.quiver(*grid.T, *flow.T, angles="xy", color=GUIDE, width=0.003)
        for path, answer in zip(record["trajectories"], record["trajectory_answers"], strict=True):
            paths.plot(*path.T, color=choice_color(answer), linewidth=0.5, alpha=0.35)
        for choice, path in enumerate(record["mean_trajectories"]):
            paths.plot(*path.T, color=choice_color(choice), lw=2, label=record["choices"][choice])
            paths.plot(*path[-1], "s", color=choice_color(choice), ms=5)
        _draw_fixed_points(paths, record)
        _limit_to_grid(paths, record, "Trajectories and flow")
        first, second = record["loadings"].T
        draw_units(loadings, first, second, record["modules"])
        loadings.set(title="Units' loadings", **_PLANE)
        add_legend(figure, legend_entries([paths, loadings]))
    return figure


def _flow(record: Record) -> Figure:
    modules, grid = record["modules"], record["grid"].T.reshape(2, N_GRID, N_GRID)
    with styled_figure(7.5, 5.6) as figure:
        rows = figure.subfigures(2, squeeze=False).flat
        maps, (matrix, pairs) = (row.subplots(1, 2) for row in rows)
        for module, axes in enumerate(maps):
            if not np.any(modules == module):
                draw_nothing(axes, f"No module {module + 1}")
                continue
            mean = record["flow_distances"][modules == module].mean(axis=0).reshape(N_GRID, N_GRID)
            mesh = axes.pcolormesh(*grid, mean, cmap="cividis", rasterized=True)
            axes.figure.colorbar(mesh, label="Flow distance")
            axes.set(title=f"Cutting one unit of module {module + 1}", **_PLANE)
        similarity = record["flow_similarity"]
        draw_matrix(matrix, similarity, modules, title="Units' maps", unit="Correlation")
        draw_pairs(pairs, similarity, modules, unit="Correlation of two units' maps")
        add_legend(pairs.figure, legend_entries([pairs]))
    return figure


def _nullclines(record: Record) -> Figure:
    modules, similarity = record["modules"], record["nullcline_similarity"]
    with styled_figure(7.5, 3) as figure:
        curves, matrix, pairs = figure.subplots(1, 3, width_ratios=(1.1, 1, 0.9))
        for unit, curve in zip(
            record["nullcline_units"], record["nullclines_in_plane"], strict=True
        ):
            if (module := modules[unit]) != NO_MODULE:
                color, label = module_color(module), f"module {module + 1}"
                curves.plot(*curve.T, color=color, linewidth=0.7, alpha=0.7, label=label)
        _draw_fixed_points(curves, record)
        _limit_to_grid(curves, record, "Nullclines")
        draw_matrix(matrix, similarity, modules, title="Their similarity", unit="Correlation")
        draw_pairs(pairs, similarity, modules, unit="Correlation")
        add_legend(figure, legend_entries([curves, pairs]))
    return figure


def _draw_fixed_points(axes: Axes, record: Record) -> None:
    is_stable = record["fixed_point_growth"] < 1
    for label, marked, fill in (("stable", is_stable, "black"), ("unstable", ~is_stable, "white")):
        if marked.any():
            points = record["fixed_points_in_plane"][marked]
            axes.plot(*points.T, "ko", mfc=fill, ms=6, label=f"{label} fixed point")


def _limit_to_grid(axes: Axes, record: Record, title: str) -> None:
    """Keep the axes within the grid, since a fixed point or a nullcline may lie far outside."""
    limits = []
    grid_spans = record["grid"][[0, -1]].T
    for drawn, grid in zip((axes.get_xlim(), axes.get_ylim()), grid_spans, strict=True):
        overlap = np.clip(drawn, *grid)
        limits.append(overlap if np.ptp(overlap) else grid)
    axes.set(xlim=limits[0], ylim=limits[1], title=title, **_PLANE)
