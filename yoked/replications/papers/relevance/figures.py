"""The paper's second and third figures, with two more on relevance and on learning."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from statsmodels.stats.proportion import proportion_confint

from yoked.analysis.behaviour.balancing import N_SUBSAMPLES
from yoked.core.labels import shortened
from yoked.experiments.tones import GRID_HZ
from yoked.replications.papers.relevance.measurements import STRATEGIES, Measures
from yoked.report.drawing import add_legend, legend_entries
from yoked.report.page import FigureBlock, Section, TableBlock
from yoked.report.style import GUIDE, PALETTE, PEOPLE, styled_figure

_COLORS = {"unbiased": PEOPLE, "biased-low": PALETTE[1], "biased-high": PALETTE[0]}
_MEAN_TONE = "Mean tone (log10 Hz)"
_LABELS = {
    "probabilistic": "BIC, Probabilistic",
    "signal": "BIC, Signal",
    "random-choice": "BIC, Random Choice",
    "accuracy": "Accuracy (share right)",
    "accuracy_1": "Accuracy, one distractor",
    "accuracy_2": "Accuracy, two distractors",
    "relevance_metric": "Relevance metric",
    "internalized_bias": "Internalized bias",
    "model_free_bias": "Model-free bias",
    "sigma_sensory": "Sensory noise (log10 Hz)",
    "p_distractor": "Believed share of distractors",
    "p_low": "Prior for low",
    "previous_weight": "Shift towards the previous trial",
    "long_term_shift": "Shift towards the commoner category",
}


def sections(measures: Measures) -> Iterator[Section]:
    """Yield a section for each kind of session that the listeners did, and their numbers."""
    if len(measures.unbiased):
        examples = _examples(measures)
        blocks = [_strategies(measures, examples), _relevance(measures, examples)]
        yield Section("Strategies and relevance", blocks)
    if len(measures.attentive):
        yield Section("Expectations", [_expectations(measures), _learning(measures)])
    yield Section("Listeners", _listener_tables(measures.sessions))


def _listener_tables(sessions: pd.DataFrame) -> list[TableBlock]:
    sessions = sessions.round(dict.fromkeys(_LABELS, 2) | dict.fromkeys(STRATEGIES, 1))
    keys = {"participant": "Listener", "session_type": "Session"}
    tables = {
        "Each session's accuracy and bias, and the BIC of each strategy.": [
            *("accuracy", "accuracy_1", "accuracy_2", "model_free_bias", *STRATEGIES)
        ],
        "The Probabilistic strategy's estimates, and the learning observer's shifts of prior.": [
            *("sigma_sensory", "p_distractor", "p_low", "relevance_metric", "internalized_bias"),
            *("previous_weight", "long_term_shift"),
        ],
    }
    return [
        TableBlock(sessions[[*keys, *columns]].rename(columns=keys | _LABELS), caption)
        for caption, columns in tables.items()
    ]


def _examples(measures: Measures) -> dict[str, pd.DataFrame]:
    """Return an unbiased session of each listener nearest in accuracy to the paper's examples."""
    accuracy, scored = measures.unbiased["accuracy"], measures.scored
    examples = {}
    for who in ((accuracy - published).abs().idxmin() for published in (0.851, 0.648)):
        trials = scored[(scored["participant"] == who) & (scored["session_type"] == "unbiased")]
        examples[who] = trials[trials["session"] == trials["session"].min()]
    return examples


def _strategies(measures: Measures, examples: dict[str, pd.DataFrame]) -> FigureBlock:
    people = measures.unbiased
    with styled_figure(height=5) as figure:
        a, b, c, d, e, f = figure.subplots(2, 3).ravel()
        _scatter(a, "A", people, "random-choice", "probabilistic", diagonal=True)
        _scatter(b, "B", people, "signal", "probabilistic", diagonal=True)
        _scatter(e, "E", people, "accuracy_1", "accuracy_2", diagonal=True)
        _scatter(f, "F", people, "relevance_metric", "accuracy")
        for axes, letter, color, (who, trials) in zip(
            (c, d), "CD", PALETTE, examples.items(), strict=False
        ):
            observer = measures.fits.observer(who, trials["session"].iloc[0], "probabilistic")
            _fitted_curve(axes, trials.assign(model=observer.predict(trials)[:, 1]), color)
            axes.set_title(
                f"{letter}  {shortened(who, 10)}, {people['accuracy'][who]:.1%} right", loc="left"
            )
            one = people.loc[who]
            ring = {"marker": "o", "markersize": 9, "color": color, "fillstyle": "none"}
            e.plot(one["accuracy_1"], one["accuracy_2"], **ring)
            f.plot(one["relevance_metric"], one["accuracy"], **ring)
    caption = (
        "The unbiased session, as in the paper's Figure 2. In A, B, E and F a dot is a listener, "
        "and the grey line is equality; a lower BIC is better. C and D are the listeners nearest "
        "in accuracy to the paper's examples, ringed in E and F: their choices in black, with 95% "
        "intervals, and the fitted Probabilistic strategy in colour."
    )
    return FigureBlock("strategies", figure, caption, people.reset_index())


def _fitted_curve(axes: Axes, trials: pd.DataFrame, color: str) -> None:
    bins = trials.groupby(pd.qcut(trials["mean_log_hz"], 8, labels=False, duplicates="drop"))
    means = bins[["mean_log_hz", "chose_second", "model"]].mean()
    limits = proportion_confint(bins["chose_second"].sum(), bins.size(), method="wilson")
    axes.plot(means["mean_log_hz"], means["model"], color=color)
    axes.vlines(means["mean_log_hz"], *limits, color=PEOPLE, linewidth=1)
    axes.plot(means["mean_log_hz"], means["chose_second"], ".", color=PEOPLE)
    axes.set(xlabel=_MEAN_TONE, ylabel="Share of 'high' choices", ylim=(-0.03, 1.03))


def _relevance(measures: Measures, examples: dict[str, pd.DataFrame]) -> FigureBlock:
    unbiased = measures.scored[measures.scored["session_type"] == "unbiased"]
    colors, curves = dict(zip(examples, PALETTE, strict=False)), {}
    with styled_figure(height=2.8) as figure:
        left, right = figure.subplots(1, 2, width_ratios=[1.5, 1])
        for who, session in unbiased.groupby("participant")["session"].min().items():
            observer = measures.fits.observer(str(who), session, "probabilistic")
            curves[who] = observer.relevance(GRID_HZ)  # type: ignore[attr-defined]
            faint = {"color": GUIDE, "alpha": 0.4, "linewidth": 0.6}
            style = {"color": colors[who], "zorder": 3} if who in colors else faint
            left.plot(np.log10(GRID_HZ), curves[who], **style)
        left.set(xlabel="Tone (log10 Hz)", ylabel="P(signal | tone)", ylim=(0, 1.03))
        left.set_title("A", loc="left")
        _scatter(right, "B", measures.unbiased, "sigma_sensory", "relevance_metric")
    caption = (
        "A: how relevant each listener's fit takes a tone to be, with the two examples in colour. "
        "B: the relevance metric against fitted sensory noise; a dot is a listener."
    )
    return FigureBlock("relevance", figure, caption, pd.DataFrame({"tone_hz": GRID_HZ, **curves}))


def _expectations(measures: Measures) -> FigureBlock:
    by_bias = measures.biased.groupby("participant")["model_free_bias"].mean().sort_values().index
    places = dict.fromkeys(
        np.clip([len(by_bias) - 1, len(by_bias) - 2, len(by_bias) // 2, 0], 0, None)
    )
    with styled_figure(width=7.8, height=4.9) as figure:
        top, bottom = figure.subplots(2, 4)
        for axes, letter, place in zip(top, "ABCD", places, strict=False):
            own = measures.curves[measures.curves["participant"] == by_bias[place]]
            for kind, color in _COLORS.items():
                curve = own[own["session_type"] == kind]
                axes.plot(curve["stimulus"], curve["p_second"], ".-", color=color, label=kind)
            axes.set(xlabel=_MEAN_TONE, ylim=(-0.03, 1.03))
            axes.set_title(f"{letter}  {shortened(by_bias[place], 12)}", loc="left")
        for unused in top[len(places) :]:
            unused.set_visible(False)
        top[0].set_ylabel("Share of 'high' choices")
        add_legend(figure, legend_entries(top[:1]))
        pairs = [
            (x, y)
            for y in ("internalized_bias", "model_free_bias")
            for x in ("relevance_metric", "accuracy")
        ]
        for axes, letter, (x, y) in zip(bottom, "EFGH", pairs, strict=True):
            _scatter(axes, letter, measures.attentive, x, y)
    caption = (
        f"Biased sessions, after the paper's Figure 3. A to D: means of {N_SUBSAMPLES} balanced "
        "subsamples, for the two most biased listeners, the middle one and the least biased. E to "
        "H: a dot is one biased session of a listener who did not choose at random, against that "
        "listener's relevance metric and accuracy in the unbiased session."
    )
    return FigureBlock("expectations", figure, caption, measures.biased)


def _learning(measures: Measures) -> FigureBlock:
    with styled_figure(width=4.6, height=3.3) as figure:
        axes = figure.subplots()
        _scatter(axes, "", measures.attentive, "long_term_shift", "previous_weight")
        axes.axhline(0, color=GUIDE, linewidth=0.8)
        axes.axvline(0, color=GUIDE, linewidth=0.8)
        add_legend(figure, legend_entries([axes]))
    caption = (
        "Long-term (across) and short-term (up) shifts of the prior probability, from the learning "
        "observer. A dot is one biased session, and grey lines mark no learning."
    )
    return FigureBlock("learning", figure, caption, measures.attentive)


def _scatter(
    axes: Axes, letter: str, rows: pd.DataFrame, x: str, y: str, *, diagonal: bool = False
) -> None:
    for kind, own in rows.groupby("session_type"):
        axes.scatter(own[x], own[y], s=14, color=_COLORS[str(kind)], alpha=0.75, lw=0, label=kind)
    axes.set(xlabel=_LABELS[x], ylabel=_LABELS[y])
    axes.set_title(letter, loc="left")
    if rows[[x, y]].isna().all().any():
        axes.text(0.5, 0.5, "Not in these data", ha="center", transform=axes.transAxes)
    elif diagonal:
        span = [rows[[x, y]].min().min(), rows[[x, y]].max().max()]
        axes.plot(span, span, color=GUIDE, linewidth=0.8)
