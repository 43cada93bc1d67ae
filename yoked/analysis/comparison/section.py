"""The report's section that sets people beside their twins."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from yoked.analysis.comparison.compare import Comparison
from yoked.analysis.comparison.figures import Panels
from yoked.analysis.comparison.measures import ALL
from yoked.core.labels import column_label
from yoked.core.task import Task
from yoked.report.page import Block, FigureBlock, Section, TableBlock
from yoked.report.wording import ranged_rows, with_interval
from yoked.stats.intervals import Interval

_INTERVALS = "Points are means across participants, and lines their 95% intervals."
_MISFITS_LISTED = 3
_TWINS = (
    "Each participant has twins: models that answered that participant's very trials, in the same "
    "order. Everything that a model did is simulated."
)
_OBSERVERS = (
    "An observer was fitted to the choices that it is compared with here, so rank observers by "
    "their fits, which allow for that. Agreement also favours a model that is more decisive than "
    "the participant."
)
_NETWORKS = "Networks were trained on the task, and take at most their noise level from a person."


def section(comparison: Comparison, observers: Sequence[str], *, who: str) -> Section:
    """Present a comparison. Its models that are not among the `observers` are networks."""
    panels = Panels(comparison.task, comparison.table, comparison.reference, observers)
    method = [_TWINS]
    if observers:
        method.append(_OBSERVERS)
    if set(comparison.models) - set(observers):
        method.append(_NETWORKS)
    blocks: list[Block] = [" ".join(method), *_figures(panels), *_misfit_table(comparison)]
    findings = [*_effect(comparison, panels, who), *_agreement(comparison)]
    return Section(f"{who.capitalize()} beside models", blocks, findings)


def _figures(panels: Panels) -> Iterator[FigureBlock]:
    agreement = ("effect", "agreement", "chance_agreement", "self_agreement", "noise_ceiling")
    for name, strips, measures, caption in (
        ("accuracy", panels.accuracy(), ["accuracy"], f"Accuracy by condition. {_INTERVALS}"),
        (
            "psychometric",
            panels.psychometric(),
            ["psychometric"],
            "Psychometric curves: participants as points and models as lines, with 95% intervals "
            "across participants. Trials are binned along the axis. The dashed line is 50%.",
        ),
        (
            "confusion",
            panels.confusion(),
            ["confusion"],
            "Confusion matrices: of the trials with each right answer (a row), the percentage on "
            "which each choice was made, averaged across participants. Right choices lie on the "
            "diagonal. A blank row had no trials.",
        ),
        ("agreement", panels.effect_and_agreement(), agreement, _agreement_caption(panels)),
        (
            "misfit",
            panels.misfit(),
            ["accuracy"],
            "Where each model fails: its accuracy minus its participant's, in percentage points. "
            f"{_INTERVALS} A model that matches lies on the dashed line.",
        ),
    ):
        if strips:
            figure = panels.figure(strips, legend=name not in ("confusion", "agreement"))
            yield FigureBlock(f"comparison-{name}", figure, caption, panels.rows_of(*measures))


def _agreement_caption(panels: Panels) -> str:
    opening = (
        "Left: the planned contrast, with a dashed line at no effect. Right: how"
        if len(panels.rows_of("effect"))
        else "How"
    )
    ceiling = (
        "The black point is how often participants agreed with themselves on repeated trials. The "
        "line in the grey band is the noise ceiling that follows from that, with its interval."
        if len(panels.rows_of("noise_ceiling"))
        else "A noise ceiling needs repeated trials (p_repeated in the design)."
    )
    return (
        f"{opening} often a twin made its participant's choice. {_INTERVALS} The grey tick is the "
        "chance floor: the agreement left when the twin's choices are shuffled among trials with "
        f"the same right answer. {ceiling}"
    )


def _effect(comparison: Comparison, panels: Panels, who: str) -> Iterator[str]:
    """Compare the planned contrast or, for want of one, overall accuracy."""
    overview, own = 100 * comparison.overview().reindex(panels.colors), comparison.reference
    is_planned = "effect" in overview
    values = overview.get("effect" if is_planned else "accuracy", pd.Series()).dropna()
    if own not in values or len(values) < 2:
        return
    if is_planned:
        sizes = values.map("{:+z.1f}".format)
        contrast = comparison.task.contrast
        finding = f"accuracy on {contrast} trials was {sizes[own]} percentage points"
    else:
        sizes = values.map("{:.1f}%".format)
        finding = f"accuracy was {sizes[own]}"
    twins = ", ".join(f"{size} for {name}" for name, size in sizes.drop(own).items())
    yield f"In {who}, {finding}. In their model twins, on the same trials, it was {twins}."


def _agreement(comparison: Comparison) -> Iterator[str]:
    overall = comparison.table[comparison.table["level"] == ALL].set_index(["measure", "source"])
    if "agreement" not in overall.index:
        return
    best = overall.loc["agreement", "mean"].idxmax()
    limits = overall.loc["agreement"].loc[best, ["mean", "low", "high", "n_participants"]]
    agreement = with_interval(Interval(*limits), "%", scale=100)
    floor = overall.loc["chance_agreement", "mean"][best]
    ceilings = overall["mean"].get("noise_ceiling", ())
    ceiling = "".join(f" and a noise ceiling of {100 * mean:.1f}%" for mean in ceilings)
    most = " most often" if len(comparison.models) > 1 else ""
    yield (
        f"Trial by trial, {best} made the same choice as its participant{most}: {agreement}, "
        f"against a chance floor of {100 * floor:.1f}%{ceiling}."
    )


def _misfit_table(comparison: Comparison) -> Iterator[TableBlock]:
    worst = comparison.misfits().groupby("source").head(_MISFITS_LISTED)
    worst = worst.sort_values("source", kind="stable")
    if len(worst):
        differences = 100 * worst[["difference", "difference_low", "difference_high"]]
        table = {
            "Model": worst["source"],
            "Measure": [_measure(comparison.task, row) for row in worst.itertuples()],
            "Trials": [_trials(comparison.task, row) for row in worst.itertuples()],
            "Twin minus participant": ranged_rows(differences, decimals=1),
        }
        yield TableBlock(
            pd.DataFrame(table),
            "Each model's largest misses in percentage points, among those whose 95% interval "
            "excludes zero. Many cells were searched, so these are places to look, not tests.",
        )


def _measure(task: Task, row: Any) -> str:
    return f"'{task.choices[1]}' choices" if row.measure == "psychometric" else "Accuracy"


def _trials(task: Task, row: Any) -> str:
    parts = [] if row.level == ALL else [f"{column_label(task, row.condition)}: {row.level}"]
    if row.measure == "psychometric" and task.psychometric:
        parts.append(f"near {row.x:.3g} on the psychometric axis")
    return ", ".join(parts) or "All"
