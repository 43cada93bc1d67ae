"""The figures on cued counting."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from yoked.core.trials import Trials
from yoked.experiments.counting import pictures
from yoked.replications.papers.cued_counting.claims import PUBLISHED
from yoked.replications.papers.cued_counting.dynamics import COMPONENTS, Trajectories
from yoked.replications.papers.cued_counting.measurements import (
    COLOUR,
    MAIN_TESTS,
    MODELS,
    MODULATED,
    TESTS,
    Results,
)
from yoked.report.drawing import add_legend, label_columns, label_rows, legend_entries
from yoked.report.page import FigureBlock
from yoked.report.style import GUIDE, NETWORK, PALETTE, PEOPLE, graded_colors, styled_figure
from yoked.stats.intervals import mean_interval
from yoked.stimuli.scenes.objects import ANY, COLORS, palette

_MODEL_COLORS = dict(zip(MODELS, (NETWORK, *PALETTE[:3], GUIDE), strict=True))
_SHOWN_PX, _HIGHEST_DRAWN_COUNT, _FEWEST_FOR_A_MEAN = 256, 5, 10


def scenes(results: Results) -> FigureBlock:
    """Show one trial of each kind, as a person and as a network get it."""
    rows = []
    with styled_figure(5.4, 5.8) as figure:
        for panels, test in zip(figure.subplots(3, 3), MAIN_TESTS, strict=True):
            trials, size_px = results.scenes[test], results.tasks[test].network_px
            is_typical = (trials.answer_index == 3) & (trials["n_objects"] >= 6)
            [trial] = trials.take(np.array([is_typical.argmax()])).rows()
            images = (*pictures(trial, _SHOWN_PX), pictures(trial, size_px)[1])
            titles = (f"{test} cue", f"Count: {trial['answer']}", f"At {size_px} px")
            for axes, image, title in zip(panels, images, titles, strict=True):
                axes.imshow(image, interpolation="nearest")
                axes.set_title(title)
                axes.set_axis_off()
            rows.append(dict(trial))
    caption = "A cue, its scene with the true count, and that scene at the networks' resolution."
    return FigureBlock("scenes", figure, caption, pd.DataFrame(rows))


def accuracy(results: Results) -> FigureBlock:
    """Draw every model's accuracy in every test."""
    rows = [
        (test, model, *results.accuracy(test, model), PUBLISHED.get((test, model), np.nan))
        for test in TESTS
        for model in MODELS
    ]
    names = ["test", "model", "percent", "low", "high", "n_scenes", "published"]
    table = pd.DataFrame(rows, columns=names)
    with styled_figure() as figure:
        axes = figure.subplots()
        for place, (model, own) in enumerate(table.groupby("model", sort=False)):
            x = np.arange(len(TESTS)) + 0.16 * (place - (len(MODELS) - 1) / 2)
            errors = np.abs(own[["low", "high"]].to_numpy().T - own["percent"].to_numpy())
            axes.bar(x, own["percent"], 0.15, yerr=errors, color=_MODEL_COLORS[model], label=model)
            axes.plot(x, own["published"], "D", color=PEOPLE, mfc="white", ms=5, label="the paper")
        label_columns(axes, TESTS, inches=6.5)
        axes.set(ylabel="Exactly right (%)", ylim=(0, 100))
        entries = legend_entries([axes])
        add_legend(figure, {name: entries[name] for name in (*MODELS, "the paper")})
    caption = (
        "Accuracy on new scenes, with 95% intervals. Diamonds are the paper's figures, from its "
        "own scenes and its larger network."
    )
    return FigureBlock("accuracy", figure, caption, table)


def learning(results: Results) -> FigureBlock:
    """Draw every network's accuracy through its training."""
    curves = []
    with styled_figure(height=2.5) as figure:
        panels = dict(zip(results.tasks, figure.subplots(1, 4, sharey=True), strict=True))
        for (name, variant), network in results.networks.items():
            n_scenes = network.n_updates * network.network.size.batch_size
            x = np.linspace(0, n_scenes / 1000, len(network.curve) + 1)[1:]
            y = 100 * network.curve[:, 1]
            panels[name].plot(x, y, ".-", ms=2, color=_MODEL_COLORS[variant], label=variant)
            panels[name].set(title=name, ylim=(0, 100))
            curve = pd.DataFrame({"thousands_of_scenes": x, "percent": y})
            curves.append(curve.assign(task=name, model=variant))
        panels[COLOUR].set_ylabel("Right in training (%)")
        figure.supxlabel("Thousands of scenes seen", size="medium")
        add_legend(figure, legend_entries(panels.values()))
    caption = (
        "Learning. Every scene is new. Scenes start with one object and grow to nine, which is "
        "why accuracy first falls."
    )
    return FigureBlock("learning", figure, caption, pd.concat(curves))


def gains(results: Results) -> FigureBlock:
    """Draw what each cue does to each area's channels and places."""
    tables = []
    with styled_figure(7.5, 6.2) as figure:
        panels = figure.subplots(4, 3, height_ratios=(2.3, 1.1, 1.8, 1.8))
        for row, test in enumerate(MAIN_TESTS[:2]):
            names, trials = _one_of_each_cue(results.scenes[test])
            for area, (by_channel, by_place) in enumerate(zip(*panels[row::2], strict=True)):
                network = results.networks[test, MODULATED]
                channels, places = network.gains(results.tasks[test], trials, area)
                style = {"cmap": "RdBu_r", "vmin": 0, "vmax": 2}
                image = by_channel.imshow(channels, aspect="auto", **style)
                label_rows(by_channel, names)
                if row == 0:
                    by_channel.set_title(f"Area {area + 1}")
                else:
                    by_channel.set_xlabel("Channel")
                by_channel.tick_params(labelleft=area == 0)
                by_place.imshow(places[0], **style)
                by_place.set(title=f"Places, for {names[0]}", xticks=[], yticks=[])
                table = pd.DataFrame(channels, pd.Index(names, name="cue")).add_prefix("channel_")
                tables.append(table.reset_index().assign(area=area + 1))
        figure.colorbar(image, ax=panels, label="Gain", shrink=0.5)
    caption = (
        "The two factors of the gain, in the colour network and in the shape network. Above, each "
        "cue's gain on each channel. Below, one cue's gain on each place in the picture, which is "
        "1 plus an outer product. Red strengthens and blue weakens. No cue says where to look."
    )
    return FigureBlock("gains", figure, caption, pd.concat(tables))


def _one_of_each_cue(trials: Trials) -> tuple[list[str], Trials]:
    every = np.where(trials["cue_color"] == ANY, trials["cue_shape"], trials["cue_color"])
    names, firsts = np.unique(every.astype(str), return_index=True)
    return names.tolist(), trials.take(firsts)


def trajectories(paths: Trajectories) -> FigureBlock:
    """Draw the top area's mean trajectory for each count and for each cue."""
    states = paths.states
    by_count = dict(enumerate(graded_colors(_HIGHEST_DRAWN_COUNT + 1)))
    by_cue = dict(zip(COLORS, map(tuple, 0.9 * palette()), strict=True))
    with styled_figure(height=3.1) as figure:
        left, middle, right = figure.subplots(1, 3)
        middle.sharex(left)
        middle.sharey(left)
        means = [
            _draw_mean_paths(left, states, "count", by_count),
            _draw_mean_paths(middle, states, "cue", by_cue),
        ]
        for axes in (left, middle):
            x, y = (f"Component {i + 1} ({paths.variance_shares[i]:.0%})" for i in (0, 1))
            axes.set(xlabel=x, ylabel=y)
        shares = paths.explained[paths.explained["sample"] == 0]
        for name, style in (("count", "o-"), ("cue", "s--")):
            right.plot(shares["step"], 100 * shares[name], style, color=PEOPLE, ms=4, label=name)
        right.set(xlabel="Step", ylabel="Variance explained (%)", ylim=(0, 100))
        right.set_xticks(shares["step"])
        right.legend()
        add_legend(figure, legend_entries([left]), title="True count")
    caption = (
        f"The top area's excitatory units, averaged over space, in a colour network that takes "
        f"{states['step'].max()} steps and is right on {paths.accuracy:.0%} of scenes. Each line "
        "is a mean course, which ends at the large dot: by true count, and by cue in the cue's own "
        "colour. Brackets give each principal component's share of all variance. Right: how much "
        "of the first three components' variance the count and the cue explain."
    )
    return FigureBlock("trajectories", figure, caption, pd.concat(means))


def _draw_mean_paths(axes: Axes, states: pd.DataFrame, by: str, colors: dict) -> pd.DataFrame:
    means = states.groupby([by, "step"], as_index=False)[COMPONENTS].mean()
    for level, own in means[means[by].isin(colors)].groupby(by):
        axes.plot(own["pc1"], own["pc2"], ".-", color=colors[level], linewidth=1, label=str(level))
        axes.plot(own["pc1"].iloc[-1], own["pc2"].iloc[-1], "o", color=colors[level])
    axes.set_title(f"By {by}")
    return means


def entropies(results: Results) -> FigureBlock:
    """Draw the output's entropy against the count and the distractors."""
    rows = []
    with styled_figure(height=2.8) as figure:
        panels = figure.subplots(1, 2, sharey=True)
        for axes, by in zip(panels, ("count", "n_distractors"), strict=True):
            for test, color in zip(MAIN_TESTS, PALETTE, strict=False):
                answers = results.rows(test, MODULATED)
                if by == "n_distractors":
                    answers = answers[answers["count"] == 1]
                means = {x: mean_interval(each) for x, each in answers.groupby(by)["entropy"]}
                rows += [(test, by, x, *each) for x, each in means.items()]
                shown = [
                    (x, *each[:3]) for x, each in means.items() if each.n >= _FEWEST_FOR_A_MEAN
                ]
                x, mean, low, high = np.reshape(shown, (-1, 4)).T
                axes.errorbar(x, mean, (high - low) / 2, marker="o", ms=4, color=color, label=test)
        panels[0].set(xlabel="True count", ylabel="Entropy (nats)", xticks=range(10))
        panels[1].set(xlabel="Distractors, with a true count of 1", xticks=range(2, 9))
        add_legend(figure, legend_entries(panels))
    caption = (
        "The entropy of the modulated networks' output, with 95% intervals. It stands in for "
        f"response time. Points from fewer than {_FEWEST_FOR_A_MEAN} scenes are left out."
    )
    names = ["cue", "by", "level", "entropy", "low", "high", "n_scenes"]
    return FigureBlock("entropy", figure, caption, pd.DataFrame(rows, columns=names))
