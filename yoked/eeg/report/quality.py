"""How good the recordings were: a summary for the report, and a page for each participant."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from yoked.core.jobs import JobMap, Record
from yoked.eeg.cleaning.component_figure import component_figure
from yoked.eeg.group.result import EegResult
from yoked.eeg.measures.wavelets import SPECTRUM_HZ, decibels
from yoked.eeg.report.figures import draw_scalp
from yoked.eeg.result import RecordingResult
from yoked.report.page import (
    Block,
    Caution,
    FigureBlock,
    Finding,
    Priority,
    Section,
    TableBlock,
    write_page,
)
from yoked.report.style import GUIDE, PALETTE, PEOPLE, styled_figure
from yoked.report.wording import counted, in_words
from yoked.support.names import as_typed

_DRAWN = ("positions", "spectrum_before", "spectrum_after", "component_")
_MOST_CAUTIONS = 5
"""The table has every problem."""
_HEADINGS = {
    "participant": "Participant",
    "session": "Session",
    "n_kept": "Trials kept",
    "lost": "Trials lost",
    "bad_channels": "Bad channels",
    "eye_removal": "Eye artefacts",
    "drift_ppm": "Clock drift (ppm)",
    "individual_alpha_hz": "Alpha peak (Hz)",
    "problem": "Problem",
}
_FACTS = {
    "triggers": "The commonest triggers (code: count)",
    "n_glitches": "Trigger values too brief to count",
    "matched_on": "Triggers were matched to trials on",
    "n_matched": "Trials with their trigger",
    "n_imputed": "Trials timed from the log, for want of a trigger",
    "n_missing": "Trials whose trigger is missing",
    "n_outside": "Trials outside the recording",
    "n_extra_triggers": "Triggers with no trial",
    "drift_ppm": "Drift between the two clocks (ppm)",
    "residual_sd_ms": "SD of the triggers about the fitted clock (ms)",
    "screen_delay_s": "Delay of the stimulus allowed for (s)",
    "onset_channel": "Each trial was timed by",
    "onset_jitter_ms": "SD of that delay (ms)",
    "n_without_edge": "Trials with no edge on that channel",
    "duration_s": "Duration (s)",
    "rate_hz": "Sampling rate (Hz)",
    "n_channels": "EEG channels",
    "median_sd_uv": "The median channel's SD (µV)",
    "reference": "Reference",
    "bad_channels": "Bad channels",
    "eye_removal": "Eye artefacts",
    "removed_components": "Removed components (number: correlation with the eyes)",
    "regions": "Channels of each measure",
    "spectra_eye_removal": "Eye artefacts, for the slope and peaks",
    "individual_alpha_hz": "The alpha peak that bands follow (Hz)",
    "alpha_peak_from": "Where that peak is from",
    "baseline_in_flicker": "The baseline lies inside the flicker",
    "n_kept": "Trials kept",
    "n_lost": "Trials lost",
    "lost": "Why they were lost",
}


def quality_section(result: EegResult, pages: str) -> Section:
    """Summarise every recording. `pages` is the folder of the participants' own pages."""
    failed = [each.result.problem for each in result.sessions if each.result.problem]
    blocks: list[Block] = [
        f"Each participant has a page in the study's folder, under {pages}.",
        *map(Caution, failed[:_MOST_CAUTIONS]),
    ]
    table = result.quality.filter(_HEADINGS).dropna(axis="columns", how="all")
    table = table.astype(dict.fromkeys(table.columns.intersection(["n_kept"]), "Int64"))
    blocks.append(TableBlock(table.rename(columns=_HEADINGS), "Trials, channels and cleaning."))
    notes = [
        (*each.key, " ".join(each.result.notes)) for each in result.sessions if each.result.notes
    ]
    if notes:
        table = pd.DataFrame(notes, columns=["Participant", "Session", "Note"])
        blocks.append(TableBlock(table, "What deserves a look."))
    finding = Finding(result.coverage, priority=Priority.NOTICE if failed else Priority.DETAIL)
    return Section("EEG quality", blocks, [finding])


def participant_pages(result: EegResult, *, simulated: bool, jobs: JobMap) -> dict[str, str]:
    """Return each participant's page as HTML. Each is one job, so a cache spares the unchanged."""
    records: dict[str, list[Record]] = {}
    for participant, _, each in result.sessions:
        record = {k: v for k, v in each.to_record().items() if k.startswith(("result", *_DRAWN))}
        records.setdefault(participant, []).append(record)
    items = [(participant, simulated, own) for participant, own in records.items()]
    pages = jobs(_render_page, items, label="Drawing EEG quality")
    return {participant: page["html"] for participant, page in zip(records, pages, strict=True)}


def write_quality_page(
    path: Path,
    title: str,
    results: Sequence[RecordingResult],
    *,
    simulated: bool,
    in_study: bool = False,
    first: Sequence[Section] = (),
) -> Path:
    """Write one page about some recordings, which opens with any `first` sections."""
    provenance = "Made by yoked's simulator." if simulated else "Measured from the recordings."
    sections = [_recording_section(number, each, in_study) for number, each in enumerate(results)]
    return write_page(
        path, title=title, provenance=provenance, simulated=simulated, sections=[*first, *sections]
    )


def _render_page(item: tuple[str, bool, list[Record]]) -> Record:
    participant, simulated, records = item
    results = [RecordingResult.from_record(record) for record in records]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        title = f"EEG quality of {participant}"
        page = Path(scratch) / "page.html"
        write_quality_page(page, title, results, simulated=simulated, in_study=True)
        return {"html": page.read_text(encoding="utf-8")}


def _recording_section(number: int, result: RecordingResult, in_study: bool) -> Section:
    blocks: list[Block] = [Caution(text) for text in (result.problem, *result.notes) if text]
    if result.problem is None:
        blocks.append(_quality_figure(number, result))
        counts = result.conditions.filter(["factor", "condition", "n_trials", "n_lost", "lost"])
        names = ["Column", "Level", "Kept", "Lost", "Why"][: len(counts.columns)]
        blocks.append(TableBlock(counts.set_axis(names, axis="columns"), "Trials by condition."))
        if "component_patterns" in result.arrays:
            blocks.append(component_figure(f"eeg-components-{number}", result))
            blocks += _override(result, in_study)
    facts = {
        k: v for k, v in result.summary().items() if k not in ("recording", "problem", "notes")
    }
    shown = pd.Series(facts, dtype=object).replace("", None).dropna()
    table = pd.DataFrame(
        {"Fact": shown.rename(_FACTS).index, "Value": shown.to_numpy(), "Column": shown.index}
    )
    blocks.append(TableBlock(table, "The recording, with each fact's column in quality.tsv."))
    finding = result.problem or (
        f"{result.name}: {counted(int(result.trials['rejected'].isna().sum()), 'trial')} kept; "
        f"{counted(len(result.quality['bad_channels']), 'bad channel')}; "
        f"eye artefacts: {result.quality['eye_removal']}."
    )
    priority = Priority.NOTICE if result.problem else Priority.RESULT
    return Section(f"Recording {result.name}", blocks, [Finding(finding, priority=priority)])


def _override(result: RecordingResult, in_study: bool) -> list[Block]:
    """Say which components were removed, and give the setting that chooses others."""
    removed = [int(number) for number in result.quality["removed_components"]]
    key, setting = json.dumps(result.name, ensure_ascii=False), f"remove_components = {removed}"
    if in_study:
        where, lines = "At the end of study.toml", [f"[eeg.overrides.{key}]", setting]
    else:
        if "'" not in result.name:  # Windows' prompts cannot agree on quotes within quotes
            key = f"'{result.name}'"
        option = as_typed(f"overrides={{ {key} = {{ {setting} }} }}")
        where, lines = "Added to the command", [f"--set {option}"]
    text = (
        f"Removed: {in_words(removed) or 'no component'}. To choose others, list all that should "
        "go, as below, and run 'yoked eeg' again. The numbers hold only while the recording, its "
        "filter, its bad channels and n_components stay the same."
    )
    caption = "The present choice, as a setting. If the recording has an override, add to that."
    return [text, TableBlock(pd.DataFrame({where: lines}), caption)]


def _quality_figure(number: int, result: RecordingResult) -> FigureBlock:
    trials, arrays = result.trials, result.arrays
    with styled_figure(height=4.4) as figure:
        # Fixed margins draw in half the time, and there is one of these for every recording.
        figure.set_layout_engine("none")
        top = figure.add_gridspec(1, 3, left=0.09, right=0.99, bottom=0.61, top=0.93, wspace=0.05)
        bottom = figure.add_gridspec(1, 2, left=0.09, right=0.98, bottom=0.1, top=0.42, wspace=0.25)
        axes = figure.add_subplot(top[:2])
        for name, color in (("before", GUIDE), ("after", PEOPLE)):
            axes.plot(SPECTRUM_HZ, decibels(arrays[f"spectrum_{name}"]), color, label=name)
        axes.set(title="Cleaning", xlabel="Frequency (Hz)", ylabel="dB re 1 µV²/Hz")
        axes.legend()
        if np.isfinite(positions := arrays["positions"]).all():
            is_bad = np.isin(result.quality["channels"], list(result.quality["bad_channels"]))
            axes = figure.add_subplot(top[2])
            draw_scalp(axes, positions, None, 1, is_bad)
            axes.set_title("Bad channels")
        has_times = "residual_s" in trials and trials["residual_s"].notna().any()
        _draw_trial_measures(
            figure.add_subplot(bottom[0] if has_times else bottom[:]),
            trials,
            list(result.quality.get("regions", ())),
        )
        if has_times:
            axes = figure.add_subplot(bottom[1])
            axes.plot(trials["trial"], 1000 * trials["residual_s"], ".", color=PEOPLE, markersize=3)
            axes.set(title="Trigger against log", xlabel="Trial", ylabel="Residual (ms)")
    caption = (
        "Top: the mean spectrum of all channels before and after cleaning, and the bad channels "
        "(rings; nose up). "
        "Bottom: each trial's power, with a tick below for each rejected one, and, where trials "
        "have logged times, each trigger's distance from the fitted clock."
    )
    return FigureBlock(f"eeg-quality-{number}", figure, caption, trials)


def _draw_trial_measures(axes: Axes, trials: pd.DataFrame, measures: list[str]) -> None:
    # Power is shown where there is any, and otherwise the potentials.
    shown = {f"{name}_db": name for name in measures if f"{name}_db" in trials}
    label = "Power (dB)" if shown else "Voltage (µV)"
    shown = shown or {f"{name}_uv": name for name in measures if f"{name}_uv" in trials}
    for (column, name), color in zip(shown.items(), PALETTE, strict=False):
        axes.plot(trials["trial"], trials[column], ".", color=color, markersize=3, label=name)
    was_recorded = trials.get("trigger", "") != "outside"
    rejected = trials["trial"][trials["rejected"].notna() & was_recorded]
    axes.plot(
        rejected, [0.03] * len(rejected), "|", color=PEOPLE, transform=axes.get_xaxis_transform()
    )
    axes.set(xlabel="Trial", ylabel=label)
    if len(axes.lines) > 1:
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=2)
