"""The report's section and the methods on lab sessions: timing, calibration, closing sheets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from yoked.lab.findings import worst
from yoked.lab.journal import Journal, journal_records, stimulus_intervals
from yoked.lab.quality import sheet, summary
from yoked.report.page import Block, Caution, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.style import PEOPLE, styled_figure
from yoked.report.wording import counted, first_of, in_words, span

_QUALITY = {
    "participant": "Participant",
    "session": "Session",
    "sheet": "Closing sheet",
    "n_trials": "Trials",
    "n_planned": "Planned",
    "n_runs": "Runs",
    "n_unanswered": "Unanswered",
    "n_anticipations": "Anticipations",
    "n_trials_with_dropped_frames": "Trials with dropped frames",
}
_SET_UP = {
    "rig": "Rig",
    "timing_valid": "Timed by the screen",
    "refresh_hz": "Refresh (Hz)",
    "shown_rates_hz": "Updates (Hz)",
    "luminance_calibrated": "Luminance matched",
    "sound_calibrated": "Level calibrated",
    "level_db_spl": "Level (dB SPL)",
    "equal_loudness": "Equal loudness",
    "headphones_passed": "Headphone check",
    "triggers": "Triggers",
    "design_hash": "Design's hash",
}
_YES_NO = {True: "yes", False: "no"}
_BIN_MS, _LONGEST_MS = 0.5, 60


def sessions_table(journals: Iterable[Journal]) -> pd.DataFrame:
    """Return a row for each session: its quality, its set-up and the versions that it ran on."""
    table = pd.DataFrame([summary(each) | {"sheet": worst(sheet(each))} for each in journals])
    table["shown_rates_hz"] = [", ".join(f"{x:.2f}" for x in hz) for hz in table["shown_rates_hz"]]
    versions = pd.DataFrame(table.pop("versions").tolist()).add_suffix("_version")
    return table.join(versions)


def section(journals: Mapping[Path, Journal]) -> Section:
    """Present the sessions, given their journals by path."""
    table = sessions_table(journals.values())
    timed = [path for path, valid in zip(journals, table["timing_valid"], strict=True) if valid]
    blocks: list[Block] = [
        *_cautions(table),
        *_frame_figure(timed),
        TableBlock(
            table[list(_QUALITY)].rename(columns=_QUALITY),
            "Each session, with the worst verdict on its closing sheet. A run is one sitting. "
            "Unanswered trials and anticipations (presses too early to be answers) are counted in "
            "the main phase.",
        ),
        TableBlock(
            _set_ups(table), "How the rig was set up and calibrated, and for how many sessions."
        ),
    ]
    return Section("Lab sessions", blocks, [*_failures(journals.values()), _finding(table)])


def methods(journals: Iterable[Journal]) -> dict[str, str]:
    """Say how the stimuli were presented, and with what software."""
    journals = list(journals)
    sessions = [summary(journal) for journal in journals]
    versions = sorted({(name, v) for each in sessions for name, v in each["versions"].items() if v})
    # With its underscore, x86_64 would be taken for a column's name.
    systems = in_words(v.replace("_", "-") for name, v in versions if name == "system")
    used = in_words(f"{name} {v}" for name, v in versions if name != "system")
    ran = " ".join(filter(None, [systems and f"on {systems}", used and f"with {used}"]))
    return {
        "Presentation": " ".join(
            [*_presentation(sessions), *_delays(journals), *_contrast(journals)]
        ),
        "Software": f"Sessions ran {ran}." if ran else "",
    }


def _presentation(sessions: Sequence[dict[str, Any]]) -> Iterator[str]:
    timed = pd.DataFrame([each for each in sessions if each["timing_valid"]])
    if timed.empty:
        rehearsed = counted(len(sessions), "session was", "sessions were")
        yield f"{rehearsed} rehearsed without valid screen timing."
        return
    yield (
        f"In {counted(len(timed), 'session')}, the screen's refresh rate was measured as "
        f"{span(timed['refresh_hz'].round(2))} Hz."
    )
    if rates := sorted({f"{hz:.2f}" for rates in timed["shown_rates_hz"] for hz in rates}):
        yield f"Stimuli were updated at {in_words(rates)} Hz."
    yield (
        f"Frames were dropped on {timed['n_trials_with_dropped_frames'].sum():,} of "
        f"{timed['n_trials'].sum():,} trials, by the software's time stamps."
    )
    if len(matched := timed["luminance_calibrated"].dropna()):
        yield f"Colours were matched in luminance in {matched.sum()} of {len(matched)} sessions."
    if len(levels := timed["level_db_spl"].dropna()):
        yield f"Sound was played at {span(levels)} dB SPL in {counted(len(levels), 'session')}."


def _delays(journals: Sequence[Journal]) -> Iterator[str]:
    devices = {"screen": ("picture", "photodiode"), "sound": ("sound", "microphone")}
    for table, (what, sensor) in devices.items():
        rigs = [each.runs[-1]["rig"][table] for each in journals if each.runs]
        if not (known := [rig for rig in rigs if rig["delay_s"] is not None]):
            continue
        delays = span(round(1000 * rig["delay_s"], 1) for rig in known)
        jitters_s = [rig.get("jitter_s") for rig in known]
        how = "as the rig's file gave it"
        if None not in jitters_s:
            how = f"by a {sensor} (SD {span(round(1000 * sd, 1) for sd in jitters_s)} ms)"
        yield (
            f"On the rig of {counted(len(known), 'session')}, the {what} began {delays} ms after "
            f"its trigger, {how}. Response times were not corrected for this."
        )


def _contrast(journals: Sequence[Journal]) -> Iterator[str]:
    scales = [run["calibration"].get("contrast") for each in journals for run in each.runs]
    if means := [each["background_cd_m2"] for each in scales if each and each["calibrated"]]:
        yield (
            "Contrast was made linear in luminance from photometer readings, round a background "
            f"of {span(pd.Series(means).round(1))} cd/m², and was dithered in space."
        )


def _finding(table: pd.DataFrame) -> Finding:
    ran = f"{table['finished'].sum()} of {counted(len(table), 'lab session')} ran to the end"
    timed = table[table["timing_valid"]]
    if not (n_trials := timed["n_trials"].sum()):
        caution = "A clock timed these rehearsals, so they say nothing of a screen's timing."
        return Finding(f"{ran}.", caution, Priority.DETAIL)
    n_dropped = timed["n_trials_with_dropped_frames"].sum()
    caution = "That is by the software's time stamps, not by light on the screen."
    if n_untimed := len(table) - len(timed):
        caution += f" It leaves out {counted(n_untimed, 'session')} without valid timing."
    text = f"{ran}, and the screen dropped a frame on {n_dropped:,} of {n_trials:,} trials."
    return Finding(text, caution, Priority.DETAIL)


def _failures(journals: Iterable[Journal]) -> Iterator[Finding]:
    failures = [
        f"{journal.header['participant']} session {journal.header['session']} ({failed})"
        for journal in journals
        if (failed := ", ".join(f.name.lower() for f in sheet(journal) if f.verdict == "fail"))
    ]
    if failures:
        text = f"The closing sheet failed for {first_of(failures, 3, separator='; ')}."
        yield Finding(text, "That alone excludes nothing.", Priority.NOTICE)


def _cautions(table: pd.DataFrame) -> Iterator[Caution]:
    if (n_designs := table["design_hash"].nunique()) > 1:
        yield Caution(
            f"These sessions, analysed together, ran under {n_designs} designs. Any reason that "
            "was given is in the first line of the session's journal, as new_design."
        )
    if n_unmatched := table["luminance_calibrated"].eq(False).sum():
        yield Caution(
            f"Colours were not matched in luminance in {counted(n_unmatched, 'session')}, so a "
            "difference between colours may be one of brightness."
        )


def _set_ups(table: pd.DataFrame) -> pd.DataFrame:
    set_ups = table[list(_SET_UP)].replace("", None).dropna(axis="columns", how="all")
    set_ups["refresh_hz"] = set_ups["refresh_hz"].map("{:.1f}".format, na_action="ignore")
    set_ups = set_ups.map(lambda x: _YES_NO[x] if isinstance(x, bool) else x)
    counts = set_ups.groupby(list(set_ups), dropna=False, sort=False).size()
    return counts.reset_index(name="Sessions").rename(columns=_SET_UP)


def _frame_figure(paths: Sequence[Path]) -> Iterator[FigureBlock]:
    edges = np.arange(-_BIN_MS / 2, _LONGEST_MS + _BIN_MS, _BIN_MS)
    counts = np.zeros(len(edges) - 1, int)
    for path in paths:
        trials = [stimulus_intervals(x) for x in journal_records(path) if x["type"] == "trial"]
        counts += np.histogram(
            np.minimum(1000 * np.concatenate([[], *trials]), _LONGEST_MS), edges
        )[0]
    if not counts.any():
        return
    source = pd.DataFrame({"interval_ms": edges[:-1] + _BIN_MS / 2, "n_frames": counts})[counts > 0]
    with styled_figure(height=2.4) as figure:
        axes = figure.subplots()
        axes.bar(source["interval_ms"], source["n_frames"], _BIN_MS, color=PEOPLE, log=True)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.tick_params(axis="y", which="minor", labelleft=False)
        axes.set(
            xlabel="Time from one flip to the next (ms)",
            ylabel="Frames (log scale)",
            ylim=(0.6, None),
        )
        axes.set_xlim(0, max(35, source["interval_ms"].max() + 2))
    caption = (
        f"How long each frame of each trial stayed up, feedback aside, in bins of {_BIN_MS} ms. "
        "The tallest bar is the screen's refresh, and bars at its multiples are dropped frames. "
        f"Longer times are drawn at {_LONGEST_MS} ms. These are the software's stamps, not light "
        "on the screen."
    )
    yield FigureBlock("frame-intervals", figure, caption, source)
