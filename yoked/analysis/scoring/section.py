"""The report's section that sets every model on one scale."""

import pandas as pd
from matplotlib.figure import Figure

from yoked.analysis.fitting.ranking import responses_in_words
from yoked.analysis.scoring.scale import Scale, Shortfall
from yoked.report.drawing import draw_reference, draw_sample, fitted, label_rows
from yoked.report.page import Block, Caution, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.style import model_colors, styled_figure
from yoked.report.wording import in_words, ranged
from yoked.stats.intervals import mean_interval


def section(scale: Scale, who: str) -> Section:
    """Show every model's score, and say whether the observers leave anything out."""
    scores, responses = scale.comparable(), responses_in_words(scale.response)
    blocks: list[Block] = []
    if partial := [name for name in scale.table["model"].unique() if name not in scores]:
        blocks.append(
            Caution(
                f"Left out here, for want of a score on some trials: {in_words(partial)}. "
                "scores.tsv has what was scored."
            )
        )
    if not scores.empty:
        caption = (
            f"How well each model predicts {responses} that it was not fitted to; further right "
            f"is better. Dots are {who}, and diamonds and lines their mean and its 95% interval. "
        )
        if scores.shape[1] == 1:
            caption += "The dashed line is guessing."
        else:
            caption += (
                "Left: the dashed line is guessing. Right: each participant's score less their own "
                f"under {scores.columns[0]}."
            )
        blocks.append(FigureBlock("scores", plot_scores(scale), caption, scores))
        caption = (
            f"Held-out log-likelihood a trial: means across {who}, with 95% intervals. Guessing "
            f"scores {scale.guessing:.3f}. A perfect prediction of a choice or rating scores 0; a "
            "continuous report's score is a log density, which has no upper limit. Every model is "
            f"scored on {responses} alone, whatever times or later responses it predicts."
        )
        blocks.append(TableBlock(_summary(scores), caption))
    shortfall = scale.shortfall()
    findings = [_finding(shortfall, responses)] if shortfall else []
    return Section(f"Predicting held-out {responses}", blocks, findings)


def plot_scores(scale: Scale) -> Figure:
    """Draw each model's score, and its difference from that of the model with the best mean."""
    scores = scale.comparable()
    others = [name for name in scale.table["model"].unique() if name not in scale.observers]
    others.sort(key=lambda name: name in scale.benchmarks)  # networks keep their usual colour
    colors, first = model_colors(scale.observers, others), scores.columns[0]
    with styled_figure(height=0.9 + 0.42 * scores.shape[1]) as figure:
        left, right = figure.subplots(1, 2, sharey=True)
        for row, model in enumerate(scores.columns):
            draw_sample(left, row, scores[model], colors[model], sideways=True)
            if row:
                draw_sample(right, row, scores[model] - scores[first], colors[model], sideways=True)
        draw_reference(left, x=scale.guessing)
        draw_reference(right, x=0)
        label_rows(left, list(scores.columns))
        left.set_xlabel("Held-out log-likelihood a trial")
        right.set_xlabel(fitted(f"Difference from {first}", 3))
        if scores.shape[1] == 1:
            right.remove()
            left.set_subplotspec(figure.add_gridspec(1, 1)[0])
    return figure


def _summary(scores: pd.DataFrame) -> pd.DataFrame:
    first = scores.columns[0]
    rows = [
        (
            model,
            ranged(*mean_interval(own)[:3], decimals=3),
            "" if model == first else ranged(*mean_interval(own - scores[first])[:3], decimals=3),
        )
        for model, own in scores.items()
    ]
    return pd.DataFrame(rows, columns=["Model", "Score", f"Difference from {first}"])


def _finding(shortfall: Shortfall, responses: str) -> Finding:
    observer, benchmark, gap, share, is_real, is_outclassed = shortfall
    size = f"{gap.mean:+z.3f} a trial, 95% interval {gap.low:+z.3f} to {gap.high:+z.3f}"
    if is_real:
        return Finding(
            f"Even the closest observer, {observer}, leaves out {share:.0%} of what {benchmark} "
            f"can predict of held-out {responses} ({size}).",
            f"That is a share of the gain over guessing. More may be predictable than {benchmark} "
            "finds.",
            Priority.VERDICT,
        )
    if is_outclassed:
        return Finding(
            f"The flexible {benchmark} predicts held-out {responses} far worse than {observer} "
            f"({size}), so it cannot show whether the observers leave anything out.",
            "It may have had too few trials, or not been given the columns that matter.",
            Priority.DETAIL,
        )
    if gap.low > 0:
        return Finding(
            f"The flexible {benchmark} predicts held-out {responses} better than the closest "
            f"observer, {observer} ({size}).",
            "The lead may come from pooling participants, so it does not show that the observers "
            "leave anything out.",
            Priority.VERDICT,
        )
    return Finding(
        f"The flexible {benchmark} predicts held-out {responses} no better than {observer}, as "
        f"far as these data show ({size}).",
        f"A small gap could be missed, since {benchmark} falls a little short of even the true "
        "observer.",
        Priority.VERDICT,
    )
