"""The report's section on models against the EEG."""

import pandas as pd
from matplotlib.axes import Axes

from yoked.core.labels import shortened
from yoked.eeg.courses import draw_courses
from yoked.eeg.models.findings import BEYOND, similarity_in_words, verdict_in_words
from yoked.eeg.models.recording import CONTROL, NETWORK, OBSERVER
from yoked.eeg.models.result import LOWER, UPPER, ModelResult
from yoked.eeg.models.verdict import Verdict
from yoked.report.drawing import add_legend, draw_reference, draw_sample, label_rows, legend_entries
from yoked.report.page import Block, Caution, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.style import GUIDE, model_colors, styled_figure
from yoked.report.wording import in_words, p_cell, ranged, ranged_rows
from yoked.stats.intervals import mean_interval

HEADING = "Models against the EEG"
_LIMITS = ["mean", "low", "high"]


def section(result: ModelResult, verdict: Verdict, who: str) -> Section:
    """Present the models side by side."""
    blocks: list[Block] = [*map(Caution, result.omissions), _figure(result, verdict)]
    blocks.append(_ranking(result, verdict))
    if len(pairs := verdict.differences):
        table = {
            "Model": pairs["model"],
            "Minus": pairs["rival"],
            "Difference (%)": ranged_rows(pairs[_LIMITS], decimals=3),
            "p": pairs["p"].map(p_cell),
        }
        caption = "Paired differences, with 95% intervals. A winner must beat every other model."
        blocks.append(TableBlock(pd.DataFrame(table), caption))
    findings = [Finding(*verdict_in_words(result, verdict, who), Priority.VERDICT)]
    if result.similarity:
        findings.append(Finding(*similarity_in_words(result)))
    return Section(HEADING, blocks, findings)


def _ranking(result: ModelResult, verdict: Verdict) -> TableBlock:
    ranking = verdict.ranking
    most = result.sessions.groupby("model")["n_features"].max()
    table = {
        "Model": ranking["model"],
        "Participants": ranking["n_participants"],
        "Features": ranking["model"].map(most),
        "Explained (%)": ranged_rows(ranking[_LIMITS], decimals=3),
        "p": ranking["p_holm"].map(p_cell),
    }
    if result.similarity:
        cells = {
            name: ranged(*map(float, mean_interval(each.scores.mean(axis=1))[:3]), decimals=2)
            for name, each in result.similarity.items()
        }
        table["Similarity (r)"] = [cells.get(name, "") for name in ranking["model"]]
    caption = (
        "Means over the window, with 95% intervals. p is one-sided, with Holm's correction. "
        "Features are the most that a session had. A model has none, and scores 0, if its state "
        "follows from the trial itself or only drifts. It has no similarity if its state is the "
        "same in all conditions."
    )
    return TableBlock(pd.DataFrame(table), caption)


def _figure(result: ModelResult, verdict: Verdict) -> FigureBlock:
    controls = result.of_kind(CONTROL)
    colors = model_colors(result.of_kind(OBSERVER), [*result.of_kind(NETWORK), *controls])
    names, tables = verdict.ranking["model"].tolist(), result.tables
    with styled_figure(height=4.1 + 0.25 * len(names)) as figure:
        grid = figure.add_gridspec(2, height_ratios=[3.3, 0.8 + 0.25 * len(names)])
        upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
        panels = upper.subplots(1, 2 if result.similarity else 1, squeeze=False)[0]
        draw_courses(panels[0], result.explained, colors)
        panels[0].set(title="Single trials", ylabel="Held-out EEG explained (%)")
        if result.similarity:
            _draw_similarity(panels[1], result, colors)
        for line in (line for axes in panels for line in axes.lines):
            if line.get_label() in controls:
                line.set_linestyle(":")
        entries = legend_entries(panels)
        add_legend(upper, {shortened(name, 40): mark for name, mark in entries.items()})
        axes = lower.subplots()
        for place, name in enumerate(names):
            draw_sample(axes, place, result.scores[name].dropna(), colors[name], sideways=True)
        label_rows(axes, names)
        draw_reference(axes, x=0)
        axes.set(xlabel="Held-out EEG explained over the window (%)")
    caption = (
        f"What each model explains of held-out EEG {BEYOND}, as a share of what those leave. Lines "
        "are means over participants, bands are 95% intervals, and dotted lines are untrained "
        "controls. Bars mark clusters above 0 with p < 0.05, for each model alone. "
    )
    source = tables["course"].assign(measure="explained")
    if result.similarity and result.plan:
        caption += (
            "Right: how the models' distances between the conditions of "
            f"{in_words(result.plan.similarity_by)} correlate with the EEG's, with any noise "
            "ceiling in grey. Models that are fitted to each participant can pass it. "
        )
        source = pd.concat([source, tables["similarity"].assign(measure="similarity")])
    caption += "Below: each participant's mean over the window, and the mean of those."
    return FigureBlock("eeg-models", figure, caption, source.reset_index(drop=True))


def _draw_similarity(axes: Axes, result: ModelResult, colors: dict[str, str]) -> None:
    courses = dict(result.similarity)
    lower, upper = courses.pop(LOWER, None), courses.pop(UPPER, None)
    if lower and upper:
        bounds = lower.scores.mean(axis=0), upper.scores.mean(axis=0)
        axes.fill_between(
            lower.times_s, *bounds, color=GUIDE, alpha=0.35, lw=0, label="noise ceiling"
        )
    draw_courses(axes, courses, colors)
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, -1.05), min(high, 1.05))
    axes.set(title="Representational similarity", ylabel="Correlation of distances (r)")
