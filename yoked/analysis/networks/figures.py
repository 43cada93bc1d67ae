"""The figures of the report's sections on networks."""

import pandas as pd
from matplotlib.axes import Axes

from yoked.analysis.dissection.circuit import KINDS
from yoked.analysis.dissection.circuit_figures import draw_indices
from yoked.core.task import Contrast
from yoked.eeg.settings import EegSettings
from yoked.models.networks.participants import Networks
from yoked.models.networks.responses import ACCURACY, ERROR
from yoked.report.drawing import (
    add_legend,
    draw_reference,
    draw_sample,
    fitted,
    label_columns,
    legend_entries,
    opacity,
)
from yoked.report.page import FigureBlock
from yoked.report.style import GUIDE, NETWORK, PEOPLE, colors_for, styled_figure

STAGES = ("untrained", "trained")
MEASURES = {ACCURACY: (100, "accuracy", " (%)"), ERROR: (1, "mean error", "")}
"""How a network's `measure` is shown: its factor, name and unit."""


def draw_learning(
    loss: Axes, accuracy: Axes, networks: Networks, *, color: str, label: str
) -> None:
    """Draw a line for each network, dotted if it never met the stop rule."""
    measure = networks[0].measure
    factor, name, unit = MEASURES[measure]
    for trained, (_, curve) in zip(networks, networks.curves.groupby("network"), strict=True):
        style = {"color": color, "linewidth": 1, "alpha": 0.9 if len(networks) < 6 else 0.5}
        style["linestyle"] = "-" if trained.met_stop_rule else ":"
        style["marker"] = "." if len(curve) == 1 else ""
        loss.plot(curve["update"], curve["loss"], label=label, **style)  # type: ignore[arg-type]
        accuracy.plot(curve["update"], factor * curve[measure], **style)  # type: ignore[arg-type]
        label = ""
    loss.set(xlabel="Updates", ylabel="Loss for each trial")
    accuracy.set(xlabel="Updates", ylabel=f"{name.capitalize()} in training{unit}")


def training_figure(networks: Networks, fits: pd.DataFrame) -> FigureBlock:
    """Draw the learning curves and, if there are twins, their fitted noise."""
    caption = (
        "Learning. The loss is the error that training lowers. Each line is one network, averaged "
        f"over 100 updates of its weights. {networks[0].curve_note}"
    )
    persons = f"person_{networks[0].measure}"
    factor, name, unit = MEASURES[networks[0].measure]
    has_fits = persons in fits and len(fits) > 0
    with styled_figure(height=2.6) as figure:
        panels = figure.subplots(1, 3 if has_fits else 2)
        draw_learning(panels[0], panels[1], networks, color=NETWORK, label="")
        if networks[0].stop_accuracy is not None:
            draw_reference(panels[1], y=100 * networks[0].stop_accuracy)
            caption += " The dashed line is the accuracy that the rule asks for on fresh trials."
        if has_fits:
            style = {"color": NETWORK, "markersize": 4, "alpha": 0.25 + opacity(len(fits))}
            panels[2].plot(factor * fits[persons], fits["noise"], "o", **style)
            panels[2].set(xlabel=f"Participant's {name}{unit}", ylabel="Twin's noise")
            caption += " Right: the noise that was fitted for each network and session."
    return FigureBlock("network-training", figure, caption, networks.curves)


def circuit_figure(indices: pd.DataFrame) -> FigureBlock:
    """Draw each network's weights within clusters against those across."""
    with styled_figure(width=6, height=2.8) as figure:
        for axes, kind in zip(figure.subplots(1, 2), KINDS, strict=True):
            rows = indices[indices["kind"] == kind]
            groups = [rows.loc[rows["stage"] == stage, "index"].to_numpy() for stage in STAGES]
            draw_indices(axes, groups, STAGES, kind=kind)
    caption = (
        "Each unit joins the cluster of the answer that drives it most. Within is the mean weight "
        "from a cluster onto its own excitatory units, and across that onto the other clusters'. "
        "Dots are networks, diamonds their mean, and bars its 95% interval, given three or more. "
        "The dashed line is no difference."
    )
    return FigureBlock("network-circuit", figure, caption, indices)


def field_figure(
    courses: pd.DataFrame, effects: pd.DataFrame, contrast: Contrast, settings: EegSettings
) -> FigureBlock:
    """Draw the twins' power over time, and their effects beside the EEG's."""
    colors = colors_for([contrast.level, contrast.versus])
    bands = settings.mapped_bands
    with styled_figure(height=2.4 * len(bands)) as figure:
        rows = figure.subplots(len(bands), 2, width_ratios=(3, 2.4), squeeze=False)
        for (course, effect), (name, band) in zip(rows, bands.items(), strict=True):
            course.axvspan(*band.window_s, color=GUIDE, alpha=0.12, linewidth=0)
            for level, lines in courses[courses["band"] == name].groupby("level"):
                wide = lines.pivot(index="time_s", columns="source", values="power_db")
                course.plot(wide, color=colors[str(level)], linewidth=0.5, alpha=0.5)
                course.plot(wide.mean(axis=1), color=colors[str(level)], label=level)
            course.set(xlabel="Time from the stimulus (s)", ylabel="Power (dB)")
            course.set_title(f"Networks' {name} ({band.band_hz[0]:g}-{band.band_hz[1]:g} Hz)")
            _draw_effects(effect, effects[effects["band"] == name])
            effect.set_title(fitted(f"{name.capitalize()}: {contrast}", 2.8))
        add_legend(figure, legend_entries(rows[0, :1]))
    caption = (
        "Exploratory. Left: the field potential's power against its baseline. Thin lines are "
        "networks, thick lines their mean, and the shading is the window of the test. Right: the "
        "difference in that window. Dots are participants, or their twins made from one network; "
        "diamonds are means, with 95% intervals across participants."
    )
    return FigureBlock("network-field-potential", figure, caption, effects)


def _draw_effects(axes: Axes, effects: pd.DataFrame) -> None:
    sources = effects.groupby("source", sort=False)["difference_db"]
    for place, (source, values) in enumerate(sources):
        draw_sample(axes, place, values, NETWORK if str(source).isdigit() else PEOPLE)
    draw_reference(axes, y=0)
    label_columns(axes, list(effects["source"].unique()), inches=2.6)
    axes.set(xlabel="Network", ylabel="Difference (dB)")
