"""The report's section that sets people beside their twins."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from yoked.analysis.behaviour.measure import ALL
from yoked.analysis.comparison.compare import Comparison
from yoked.analysis.comparison.figures import Panels
from yoked.analysis.comparison.findings import findings
from yoked.analysis.comparison.weights import N_LAGS
from yoked.core.labels import capitalised, column_label
from yoked.core.task import Task
from yoked.report.page import Block, FigureBlock, Section, TableBlock
from yoked.report.wording import counted, in_words, ranged_rows

_INTERVALS = "Points are means across participants, and lines their 95% intervals."
_MISFITS_LISTED = 3
_MOST_OPENING_PANELS = 3
_TWINS = (
    "Each participant has twins: models that answered that participant's very trials, in the same "
    "order. Everything that a model did is simulated."
)
_OBSERVERS = (
    "An observer was fitted to the responses that it is compared with here, so this section shows "
    "where models fail, and does not rank them."
)
_NETWORKS = "Networks were trained on the task alone."
_FITTED_NETWORKS = (
    "Where their twins were then fitted to a participant, "
    "accuracy, bias and the effect of a prior are largely built in, but response times are not."
)
_POINTS_AND_LINES = (
    "Participants are points and models are lines, with 95% intervals across participants."
)
_SHORT_SESSIONS = (
    "In short sessions a participant's weights are biased, and those from a twin's probabilities "
    "are not, so a gap here is not by itself a finding."
)
_BINS = (
    "Each bin has only the participants with trials in it. Where a task places its trials by the "
    "responses, the outermost bins are biased and can fall below chance, so go by the fitted curve."
)
_REPEATS = "The black point is how often participants agreed with themselves on repeated trials."
_CAPTIONS = {
    "accuracy": f"Accuracy by condition. {_INTERVALS}",
    "psychometric": f"Psychometric curves. {_POINTS_AND_LINES} Trials are binned along the axis. "
    "The dashed line is 50%.",
    "confusion": "Confusion matrices: of the trials with each right answer (a row), the percentage "
    "on which each choice was made, averaged across participants. Right choices lie on the "
    "diagonal. A blank row had no trials.",
    "responses": f"Responses and outcomes by condition. A twin's are its own. {_INTERVALS}",
    "distributions": f"Distributions over all conditions. {_POINTS_AND_LINES}",
    "misfit": "Where each model fails: its accuracy minus its participant's, in percentage points. "
    f"{_INTERVALS} A model that matches lies on the dashed line.",
    "response-times": "Distributions of response times: each participant's 10th to 90th "
    f"percentiles, averaged, among those with at least 10 such answers. {_POINTS_AND_LINES} A "
    "model with no clock is left out, and one that was not fitted to times can be compared in "
    "shape alone.",
    "history": "The pull of earlier trials: how much likelier a choice was for having been the "
    "right answer, or the choice made, some trials back, given the present stimulus and prior. "
    f"{_POINTS_AND_LINES} The dashed line is no pull. A drifting bias shows at every lag. "
    f"{_SHORT_SESSIONS}",
    "kernel": "Psychophysical kernels: how much likelier the second choice was when a sample was "
    "higher by one SD (left), and when one sample had this value and not an average one "
    f"(right). {_POINTS_AND_LINES} Where a model's ends are steeper than the participants', it "
    "makes too much of extreme samples.",
    "agreement": "Agreement trial by trial. The chance floor is the agreement left when the twin's "
    "choices are shuffled among trials with the same right answer. Error consistency is 0 (dashed) "
    "if twin and participant err together only as their accuracies imply; the true model would lie "
    f"at its tick. {_INTERVALS} Both favour a model that is more decisive than the participant, "
    "so they do not rank models.",
}
_WITHOUT_ANSWERS = {
    "history": "The pull of earlier trials: how much likelier a choice was for having been made "
    f"some trials back, given the present stimulus. {_POINTS_AND_LINES} The dashed line is no "
    f"pull. A drifting bias shows at every lag. {_SHORT_SESSIONS}",
    "agreement": "Agreement trial by trial. The chance floor is the agreement left when the twin's "
    f"choices are shuffled. {_INTERVALS} It favours a model that is more decisive than the "
    "participant, so it does not rank models.",
}


def section(comparison: Comparison, observers: Sequence[str], *, who: str) -> Section:
    """Present a comparison. Its models that are not among the `observers` are networks."""
    panels = Panels(
        comparison.task, comparison.table, comparison.reference, observers, comparison.responses
    )
    method = [_TWINS]
    if observers:
        method.append(_OBSERVERS)
    if set(comparison.models) - set(observers):
        method.append(_NETWORKS)
        if "accuracy" in set(comparison.table["measure"]):
            method.append(_FITTED_NETWORKS)
    if comparison.drawn:
        method.append(
            f"The choices of {in_words(comparison.drawn)} are random draws, with their noise."
        )
    blocks: list[Block] = [
        " ".join(method),
        *_summary(comparison, panels),
        *_figures(panels),
        *_misfit_table(comparison),
    ]
    return Section(f"{who.capitalize()} beside models", blocks, findings(comparison, who))


def methods(comparison: Comparison, n_repeats: int) -> str:
    """Describe what was compared, and how."""
    exact = [name for name in comparison.models if name not in comparison.drawn]
    sentences = ["Each model answered each participant's trials, in their order."]
    measured = set(comparison.table["measure"])
    if exact and comparison.task.choices:
        sentences.append(
            f"Measures of choice were expected values for {in_words(exact)}, from the "
            "probability of each choice."
        )
    if comparison.drawn:
        sentences.append(
            f"For {in_words(comparison.drawn)}, they came from simulated choices, with "
            f"{counted(n_repeats, 'draw')} of each session for an observer and one for a network."
        )
    further = [x for x in comparison.responses.measures if x.column != "choice"]
    if columns := dict.fromkeys(f"'{each.column}'" for each in further):
        sentences.append(
            f"Measures of {in_words(columns)} came from each twin's own simulated responses, with "
            f"{counted(n_repeats, 'draw')} of each session for an observer and one for a network."
        )
    sentences += [
        f"Left out of the measures of '{column}', for want of their own: {in_words(models)}."
        for column, models in comparison.left_out().items()
    ]
    sentences += [
        f"The observer {model}, which reads {columns}, predicted each trial from the "
        "participant's history."
        for model, columns in comparison.one_step_ahead.items()
    ]
    earlier = "answers and choices" if "accuracy" in measured else "choices"
    described = {
        "history": f"Weights of the last {N_LAGS} {earlier} came from a linear "
        "regression of each participant's choices, given the stimulus and any prior.",
        "kernel": "Psychophysical kernels came from linear regressions of choices on the samples.",
        "error_consistency": "Error consistency was Cohen's kappa of being right (Geirhos, Meding "
        "and Wichmann, 2020).",
    }
    sentences += [text for measure, text in described.items() if measure in measured]
    if comparison.table["difference_low"].notna().any():
        limits = ["1 percentage point of accuracy"] if "accuracy" in measured else []
        if comparison.task.contrast and comparison.task.contrast.measure == "response_time":
            limits.append("5 ms of the planned effect")
        limits += [
            f"{x.spelled(x.smallest_miss).replace('%', ' percentage points')} in the {x.noun}"
            for x in comparison.responses.measures
            if x.is_headline
        ]
        if comparison.responses.distributions:
            limits.append("2 percentage points in a bin of a distribution")
        if comparison.task.choices:
            limits.append("2 points of a weight")
        sentences.append(
            "A model was said to differ from the participants where a paired t test gave p < 0.05 "
            "after Holm's correction, and the difference was at least "
            f"{', '.join([*limits, 'or 20 ms of a quantile of response time'])}."
        )
        if comparison.task.choices:
            sentences.append(
                "The weight of an earlier trial had to differ both in the regression and when "
                "taken alone."
            )
    return " ".join(sentences)


def _summary(comparison: Comparison, panels: Panels) -> Iterator[FigureBlock]:
    with_twins = [(x, rows) for x, rows in comparison.headlines() if len(rows) > 1]
    headlines = (with_twins or comparison.headlines())[:_MOST_OPENING_PANELS]
    if not headlines:
        return
    means = pd.concat([rows for _, rows in headlines])
    cell = ["measure", "condition", "level"]
    participants = comparison.participants.merge(means[cell].drop_duplicates())
    is_effect = means["measure"].iloc[0] == "effect"
    nouns = ["the planned effect" if x.name == "effect" else x.noun for x, _ in headlines]
    caption = (
        f"{capitalised(in_words(nouns))} in participants and in their model "
        "twins, on the same trials: means with 95% intervals, and a small dot for each "
        "participant. The dotted line is the participants' mean."
    )
    if is_effect or any(measure.sides for measure, _ in headlines):
        caption += " The dashed line is no effect."
    figure = panels.summary(headlines, participants)
    yield FigureBlock("comparison-summary", figure, caption, means, opens=True)


def _figures(panels: Panels) -> Iterator[FigureBlock]:
    agreement = [
        *("agreement", "chance_agreement", "self_agreement"),
        *("error_consistency", "self_consistency"),
    ]
    responses = panels.responses
    captions = _CAPTIONS if len(panels.rows_of("accuracy")) else _CAPTIONS | _WITHOUT_ANSWERS
    if any(re.fullmatch(r".*\d to -?\d.*", str(x)) for x in panels.rows_of("accuracy")["level"]):
        captions = captions | {"accuracy": f"{captions['accuracy']} {_BINS}"}
    if len(panels.rows_of("self_agreement")):
        captions = captions | {"agreement": f"{captions['agreement']} {_REPEATS}"}
    for name, strips, measures in (
        ("accuracy", panels.accuracy(), ["accuracy"]),
        ("responses", panels.further(), list(responses.by_name)),
        ("distributions", panels.distributions(), [x.name for x in responses.distributions]),
        ("psychometric", panels.psychometric(), ["psychometric"]),
        ("confusion", panels.confusion(), ["confusion"]),
        ("misfit", panels.misfit(), ["accuracy"]),
        ("response-times", panels.response_times(), ["response_time"]),
        ("history", panels.history(), ["history"]),
        ("kernel", panels.kernels(), ["kernel"]),
        ("agreement", panels.consistency(), agreement),
    ):
        if strips:
            rows = panels.rows_of(*measures)
            is_labelled = name in ("confusion", "agreement")
            figure = panels.figure(strips, legend=() if is_labelled else set(rows["source"]))
            yield FigureBlock(f"comparison-{name}", figure, captions[name], rows)


def _misfit_table(comparison: Comparison) -> Iterator[TableBlock]:
    misses = comparison.misfits()
    worst = misses[misses["difference"].abs() >= 0.01].groupby("source").head(_MISFITS_LISTED)
    worst = worst.sort_values("source", kind="stable")
    if len(worst):
        differences = 100 * worst[["difference", "difference_low", "difference_high"]]
        table = {
            "Model": worst["source"],
            "Twin minus participant": ranged_rows(differences, decimals=1),
            "Measure": [_measure(comparison.task, row) for row in worst.itertuples()],
            "Trials": [_trials(comparison.task, row) for row in worst.itertuples()],
        }
        yield TableBlock(
            pd.DataFrame(table),
            "Each model's largest misses, among those of at least 1 percentage point whose 95% "
            "interval excludes zero. Many cells were searched, so these are places to look, not "
            "tests.",
        )


def _measure(task: Task, row: Any) -> str:
    return f"'{task.choices[1]}' choices" if row.measure == "psychometric" else "Accuracy"


def _trials(task: Task, row: Any) -> str:
    parts = [] if row.level == ALL else [f"{column_label(task, row.condition)}: {row.level}"]
    if row.measure == "psychometric" and task.psychometric:
        parts.append(f"near {row.x:.3g} on the psychometric axis")
    return ", ".join(parts) or "All"
