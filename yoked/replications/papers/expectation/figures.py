"""The replication's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from yoked.analysis.dissection.circuit import (
    KINDS,
    kruskal_dunn,
    within_and_across,
    within_index,
)
from yoked.analysis.dissection.circuit_figures import draw_indices, draw_outgoing, draw_schematic
from yoked.analysis.networks.figures import draw_learning
from yoked.replications.papers.expectation.flicker import TARGETS, accuracy
from yoked.replications.papers.expectation.flicker_networks import CONTEXTS, NetworkTrials
from yoked.replications.papers.expectation.measurements import (
    P_GO,
    Results,
    ideal_observer,
    in_environments,
)
from yoked.replications.papers.expectation.recipe import STRONG, WEAK
from yoked.report.drawing import add_legend, draw_means, legend_entries
from yoked.report.page import FigureBlock
from yoked.report.style import GUIDE, NETWORK, PALETTE, PEOPLE, styled_figure
from yoked.stats.intervals import mean_interval
from yoked.stats.permutation import Array

_OFFSET_COLORS = {WEAK: PALETTE[1], STRONG: PALETTE[0]}
_EVIDENCE = "Open marks are weak evidence and filled marks strong; bars are 95% intervals"


def side_by_side(
    results: Results, people: pd.DataFrame, networks: pd.DataFrame, *, who: str
) -> FigureBlock:
    """Draw accuracy by context: people, networks on the people's task, and the paper's networks."""
    with styled_figure(height=3.6) as figure:
        *panels, paper = figure.subplots(1, 3)
        source = _draw_flicker(panels, people, networks, who, "context", CONTEXTS)
        for offset, group in results.trained.items():
            _draw_means(paper, group.accuracy(), NETWORK, offset == STRONG, f"offset {offset}")
            ideal = in_environments(ideal_observer(group.task))
            paper.plot(ideal, color=GUIDE, label="ideal" if offset == STRONG else "")
            source.append(
                pd.DataFrame(group.accuracy(), columns=list(P_GO)).assign(evidence=offset)
            )
        paper.plot(in_environments(np.array([1.0, 0.0])), ":", color=GUIDE, label="always go")
        paper.set_xticks(range(len(P_GO)), P_GO)
        paper.set(
            title="Networks: six stimuli", xlabel="Environment", ylim=(0, 102), xlim=(-0.4, 2.4)
        )
        _legend_below(paper)
    caption = (
        f"The paper's second figure, with a middle panel that it does not have. {_EVIDENCE} across "
        "participants or networks. The upper grey line is the ideal observer at 0.7, the lower at "
        "0.6. Those offsets are what the stimulus adds to its channel, in SDs of the noise. "
        "The middle panel is at the default prior_rate, which the next figure varies. "
        "The right panel has a scale of its own. For networks and observers, 50 Hz is easier "
        "because it gives them more samples of evidence, which is our assumption."
    )
    return FigureBlock("accuracy-by-context", figure, caption, pd.concat(source))


def flicker_sweep(groups: NetworkTrials) -> FigureBlock:
    """Draw accuracy by context at each rate of the prior, when frozen, and in both controls."""
    panels = {f"prior_rate {rate:g}": trials for rate, trials in groups.tracking.items()} | {
        "Control: no prior": groups.without_prior,
        "Frozen, biased": groups.frozen,
        "Control: frozen, unbiased": groups.frozen_unbiased,
    }
    source = []
    with styled_figure(7.8, 4.6) as figure:
        *drawn, unused = figure.subplots(2, 4, sharey=True).flat
        unused.set_visible(False)
        for axes, (title, trials) in zip(drawn, panels.items(), strict=True):
            source += _draw_accuracy(axes, trials, title, NETWORK, "context", CONTEXTS)
            axes.set_title(title, size="medium")
            axes.tick_params(axis="x", labelrotation=25)
        figure.supylabel("Accuracy (%)", size="medium")
        add_legend(figure, legend_entries(drawn))
    caption = (
        "Networks on the flicker task. In the first five panels the same networks track a prior, "
        "which moves by prior_rate towards each answer. The frozen ones follow the paper's logic: "
        "they trained with horizontal as the likely target and track nothing, so their expected "
        f"context is any block that favours horizontal. {_EVIDENCE} across networks."
    )
    return FigureBlock("flicker-sweep", figure, caption, pd.concat(source))


def by_target(people: pd.DataFrame, networks: pd.DataFrame, *, who: str) -> FigureBlock:
    """Draw accuracy on the flicker task by how likely each trial's target was."""
    with styled_figure(width=5.4, height=3.1) as figure:
        source = _draw_flicker(figure.subplots(1, 2), people, networks, who, "expectation", TARGETS)
    caption = f"The same trials, by whether the target was the block's likely one. {_EVIDENCE}."
    return FigureBlock("accuracy-by-target", figure, caption, pd.concat(source))


def _draw_flicker(
    panels: list[Axes],
    people: pd.DataFrame,
    networks: pd.DataFrame,
    who: str,
    column: str,
    levels: tuple[str, ...],
) -> list[pd.DataFrame]:
    sides = (
        (who, people, PEOPLE if who == "People" else PALETTE[2]),
        ("Networks", networks, NETWORK),
    )
    drawn = []
    panels[1].sharey(panels[0])
    for axes, (name, trials, color) in zip(panels, sides, strict=True):
        drawn += _draw_accuracy(axes, trials, name, color, column, levels)
        axes.set(title=f"{name}: flicker", xlabel=column.capitalize())
        _legend_below(axes)
    panels[0].set_ylabel("Accuracy (%)")
    return drawn


def _draw_accuracy(
    axes: Axes, trials: pd.DataFrame, who: str, color: str, column: str, levels: tuple[str, ...]
) -> list[pd.DataFrame]:
    cells, rates, drawn = accuracy(trials, column, levels), trials["flicker_hz"], []
    for speed, rate in (("slow", rates.min()), ("fast", rates.max())):
        _draw_means(axes, cells[speed].to_numpy(), color, speed == "fast", f"{rate:.0f} Hz")
        drawn.append(cells[speed].assign(who=who, evidence=rate))
    axes.set_xticks(range(len(levels)), levels)
    axes.set_xlim(-0.4, 2.4)
    return drawn


def _draw_means(axes: Axes, values: Array, color: str, is_strong: bool, label: str) -> None:
    places = np.arange(values.shape[1]) + (0.04 if is_strong else -0.04)
    fill, line = (color, "-") if is_strong else ("white", "--")
    draw_means(axes, places, values, color=color, mfc=fill, ls=line, markersize=5, label=label)
    axes.tick_params(axis="x", labelsize=7.5)


def _legend_below(axes: Axes) -> None:
    axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, -0.2),
        fontsize=7.5,
        ncols=2,
        columnspacing=0.8,
        handlelength=1.6,
    )


def circuit(results: Results) -> FigureBlock:
    """Draw what the first stimulus's cluster sends to each cluster."""
    source, every = [], np.concatenate([group["wiring"] for group in results.trained.values()])
    with styled_figure(height=4.6) as figure:
        rows = figure.subplots(2, 3, width_ratios=(1, 1, 0.7))
        for (*panels, schematic), (offset, group) in zip(
            rows, results.trained.items(), strict=True
        ):
            wiring = group["wiring"]
            for axes, index in zip(panels, (1, 0), strict=True):
                sent, kind = wiring[:, index, 0], KINDS[index]
                draw_outgoing(axes, sent, kruskal_dunn(sent).p_pairs[0], own=0, kind=kind)
                names = [f"E{number}" for number in range(1, sent.shape[1] + 1)]
                axes.set_xticklabels(names)
                axes.set_ylim(0, 1.15 * np.nanmax(every[:, index, 0]))
                axes.set_title(f"{kind.capitalize()} from {kind[0].upper()}1, offset {offset}")
                axes.set(xlabel="Receiving cluster", ylabel="Mean size of weight")
                source.append(pd.DataFrame(sent, columns=names).assign(kind=kind, offset=offset))
            within, across = (mean_interval(x[..., 0]).mean for x in within_and_across(wiring))
            draw_schematic(schematic, within, across, scale=30)
    caption = (
        "The paper's third figure. E1 and I1 are the excitatory and inhibitory units that prefer "
        "stimulus 1. Boxes span the quartiles across networks, with the median as a line, the mean "
        "as a grey dot and whiskers to 1.5 times the box. Stars are Dunn's test against the filled "
        "box, corrected for 15 pairs: p < 0.05, 0.01, 0.001, 0.0001. In the sketches, the width of "
        "a line is the mean weight; arrows and the loop excite, and bars inhibit."
    )
    return FigureBlock("circuit", figure, caption, pd.concat(source))


def controls(results: Results) -> FigureBlock:
    """Draw weights within against across, trained and in both controls."""
    groups = {
        "un-\ntrained": (results.untrained[STRONG], 0),
        f"offset\n{WEAK}": (results.trained[WEAK], 0),
        f"offset\n{STRONG}": (results.trained[STRONG], 0),
        "40%\ngo": (results.two_frequent, 0),
        "40%\nno-go": (results.two_frequent, 1),
        "5%\nno-go": (results.two_frequent, 2),
    }
    indices = {name: within_index(group["wiring"])[..., n] for name, (group, n) in groups.items()}
    with styled_figure(height=3) as figure:
        for index, axes in enumerate(figure.subplots(1, 2)):
            draw_indices(
                axes, [x[:, index] for x in indices.values()], list(groups), kind=KINDS[index]
            )
    caption = (
        "The first three columns are cluster 1. The last three are clusters 1, 2 and 3 of control "
        "networks, for which stimulus 2 was as frequent as stimulus 1 but still meant no-go. Dots "
        "are networks, diamonds their mean, and bars its 95% interval. The dashed line is no "
        "difference."
    )
    parts = [pd.DataFrame(x, columns=list(KINDS)).assign(group=n) for n, x in indices.items()]
    return FigureBlock("controls", figure, caption, pd.concat(parts))


def training(results: Results) -> FigureBlock:
    """Draw one network's input and outputs, and every network's learning curve."""
    group = results.trained[STRONG]
    task, example = group.task, group.records[0]
    times = group.networks[0].network.dt * np.arange(len(example["example_input"]))
    with styled_figure(height=5) as figure:
        (given, output), (loss, correct) = figure.subplots(2, 2)
        given.plot(times, example["example_input"], color=GUIDE, linewidth=0.8)
        given.set(xlabel="Time (s)", ylabel="Input 1 (SDs of noise)")
        halves = np.split(example["example_outputs"], 2)
        for half, label, color in zip(
            halves, ("stimulus 1 (go)", "stimulus 6 (no-go)"), (PALETTE[2], PALETTE[5]), strict=True
        ):
            output.plot(times, half.T, color=color, linewidth=0.7, alpha=0.7)[0].set_label(label)
        output.set(xlabel="Time (s)", ylabel="Output")
        output.legend(loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=2)
        for axes in (given, output):
            axes.axvspan(task.before_s, task.before_s + task.stimulus_s, color=GUIDE, alpha=0.15)
        for offset, each in results.trained.items():
            label = f"offset {offset}"
            draw_learning(loss, correct, each.networks, color=_OFFSET_COLORS[offset], label=label)
        loss.legend(loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=2)
    caption = (
        "Top, as in the paper's first figure: the input on one trial of stimulus 1, and the first "
        "network's output on ten trials each of two stimuli; the stimulus is shaded. Bottom: each "
        "network's learning, with strict scoring; dotted if it never met the stop rule."
    )
    curves = [each.networks.curves.assign(offset=x) for x, each in results.trained.items()]
    return FigureBlock("training", figure, caption, pd.concat(curves))
