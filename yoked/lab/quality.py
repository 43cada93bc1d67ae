"""How a session went, from its journal alone. The sheet's limits are yoked's own choices."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from yoked.core.table import HUMAN
from yoked.lab.devices.outputs import WASAPI
from yoked.lab.devices.refresh import VSYNC_UNKNOWN
from yoked.lab.findings import Finding, Verdict, judged
from yoked.lab.journal import LOST_FOCUS, Journal, Record, response_columns

DROPPED_LIMITS = (0.01, 0.1)
"""Shares of trials above which the sheet warns, and fails."""
UNUSABLE_LIMITS = (0.05, 0.2)
SOUND_LAG_LIMIT_S = 0.005
_FEWEST_TO_JUDGE = 40
_MOST_MISSED_AT_END = 10
_CHECK_KEYS = "Check the keys, and that the instructions were understood."


def summary(journal: Journal) -> dict[str, Any]:
    """Return a session's header, measured timing, calibration and counts, as one flat record.

    What describes the rig is the last run's. `timing_valid` and the calibration flags hold only if
    they held in every run that has trials. What does not apply to the task is None.
    """
    header, rows = journal.header, journal.rows
    main = [row for row in rows if row["phase"] == "main"]
    first, scored = next(iter(response_columns(header))), _scored(journal)
    n_correct = sum(x["choice"] == x["answer"] for x in scored) if has_accuracy(journal) else None
    used = {row["run"] for row in rows}
    runs = [run for run in journal.runs if run["run"] in used] or journal.runs
    last: Record = runs[-1] if runs else {"timing": {}, "rig": {}}
    rig, volumes = last["rig"], journal.of_type("volume")
    checks = [check["passed"] for check in journal.of_type("headphones")]
    sound = last.get("calibration", {}).get("sound") or {}
    names = ("participant", "session", "source", "cell", "design_hash", "n_planned")
    return {name: header[name] for name in names} | {
        "started": header["at"],
        "finished": journal.finished,
        "n_runs": len(journal.runs),
        "n_trials": len(rows),
        "n_main": len(main),
        "n_scored": len(scored),
        "n_correct": n_correct,
        "n_unanswered": sum(row[first] is None for row in main),
        "n_anticipations": sum(row["excluded"] == "anticipation" for row in main),
        "n_trials_with_dropped_frames": sum(row["dropped_frames"] > 0 for row in rows),
        "n_dropped_frames": sum(row["dropped_frames"] for row in rows),
        "timing_valid": bool(runs) and all(run["timing"]["timing_valid"] for run in runs),
        "refresh_hz": last["timing"].get("refresh_hz"),
        "frame_sd_ms": last["timing"].get("frame_sd_ms"),
        "shown_rates_hz": [rate["shown_hz"] for rate in last["timing"].get("rates", ())],
        "rig": rig.get("name"),
        "mains_hz": rig.get("mains_hz"),
        "screen_delay_s": rig.get("screen", {}).get("delay_s"),
        "sound_delay_s": rig.get("sound", {}).get("delay_s"),
        "triggers": last.get("triggers"),
        "luminance_calibrated": _calibrated(runs, "luminance"),
        "sound_calibrated": _calibrated(runs, "sound"),
        "level_db_spl": sound.get("level_db_spl"),
        "level_dbfs": volumes[-1]["level_dbfs"] if volumes else None,
        "equal_loudness": sound.get("equal_loudness"),
        "headphones_passed": any(checks) if checks else None,
        "versions": last.get("versions", {}),
    }


def sheet(journal: Journal) -> list[Finding]:
    """Judge a session, line by line."""
    facts = summary(journal)
    findings = [_completeness(journal)]
    if facts["n_trials"]:
        findings += [*_rests(journal), *_timing(journal, facts), *_intervals(journal)]
        findings += [*_responses(journal, facts), *_set_up(facts)]
    return findings


def has_accuracy(journal: Journal) -> bool:
    """Say whether a session has a choice that is right or wrong."""
    return bool(journal.header["choices"] and journal.header.get("has_answer", True))


def _scored(journal: Journal) -> list[Record]:
    first = next(iter(response_columns(journal.header)))
    answered = (row for row in journal.rows if row[first] is not None)
    return [row for row in answered if row["phase"] == "main" and not row["excluded"]]


def _calibrated(runs: list[Record], what: str) -> bool | None:
    states = [run["calibration"][what] for run in runs]
    return all(state["calibrated"] for state in states) if states and all(states) else None


def _completeness(journal: Journal) -> Finding:
    counted = f"{len(journal.rows)} of {journal.header['n_planned']} are on disk"
    if not journal.finished:
        return Finding("fail", "Trials", f"Only {counted}. Go on with: yoked run --resume")
    if journal.header["n_trials_asked"] and journal.header["source"] == HUMAN:
        return Finding("warn", "Trials", f"{counted}, in a session shortened with --trials.")
    if len(journal.runs) > 1:
        runs = f"from {len(journal.runs)} runs. A trial that was cut short was shown again."
        return Finding("warn", "Trials", f"{counted}, {runs}")
    return Finding("pass", "Trials", f"{counted}.")


def _rests(journal: Journal) -> Iterator[Finding]:
    if (n_planned := journal.header.get("n_rests")) and journal.finished:
        n_had = len(journal.of_type("rest"))
        verdict: Verdict = "pass" if n_had >= n_planned else "warn"
        yield Finding(verdict, "Rests", f"{n_had} of {n_planned} ran to their end.")


def _intervals(journal: Journal) -> Iterator[Finding]:
    """Report trials that began late, and vouch for a stream that had none."""
    timed = [trial for trial in journal.of_type("trial") if trial.get("gap_s") is not None]
    frames_s = {run["run"]: 1 / max(run["timing"]["refresh_hz"], 1) for run in journal.runs}
    gaps = [trial["gap_s"] for trial in timed if trial["gap_s"] > 1.5 * frames_s[trial["run"]]]
    detail = f"{len(gaps)} of {len(timed)} trials began over a frame after the last one's end"
    if len(gaps) > DROPPED_LIMITS[0] * len(timed):
        yield Finding(
            "warn",
            "Intervals",
            f"{detail}, typically by {1000 * np.median(gaps):.0f} ms. The next trial is prepared "
            "while a still event ends the last: give that more time, after any sound. With no "
            "feedback, a trial that adapts or that a response ends always leaves a gap, in which "
            "presses do not count.",
        )
    elif any(trial["n_timeline_events"] == len(trial["events"]) for trial in timed):
        yield Finding("pass", "Intervals", f"{detail}.")


def _timing(journal: Journal, facts: Record) -> Iterator[Finding]:
    if not facts["timing_valid"]:
        yield Finding("warn", "Timing", "A clock timed this rehearsal's frames, not the screen.")
        return
    rates = " and ".join(f"{hz:.2f}" for hz in facts["shown_rates_hz"])
    updates = f"; stimuli updated at {rates} Hz" if rates else ""
    ran = f"The screen ran at {facts['refresh_hz']:.2f} Hz{updates}."
    if any(run["timing"].get("vsync", True) is None for run in journal.runs):
        yield Finding("unknown", "Timing", f"{ran} {VSYNC_UNKNOWN}")
    else:
        yield Finding("pass", "Timing", ran)
    yield _share(
        "Frames",
        (facts["n_trials_with_dropped_frames"], facts["n_trials"], "trials dropped a frame"),
        DROPPED_LIMITS,
        "Close other programs, and run 'yoked check' before the next session.",
    )
    sounds = [sound for trial in journal.of_type("trial") for sound in trial["sounds"]]
    if sounds:
        lags = [(sound["started_s"] or np.inf) - sound["onset_s"] for sound in sounds]
        n_off = int(np.sum(np.abs(lags) > SOUND_LAG_LIMIT_S))
        what = f"sounds began over {1000 * SOUND_LAG_LIMIT_S:g} ms off their frame, says the driver"
        remedy = "Try exclusive and a shorter buffer_s, and measure with a microphone."
        yield _share("Sound onsets", (n_off, len(lags), what), (DROPPED_LIMITS[0], 1), remedy)
        yield _sound_gaps(journal, [sound["n_underruns"] for sound in sounds])


def _sound_gaps(journal: Journal, counts: list[int | None]) -> Finding:
    broken = (sum(map(bool, counts)), len(counts), "sounds had gaps")
    finding = _share("Sound gaps", broken, DROPPED_LIMITS, "Close other programs; raise buffer_s.")
    # Older journals hold 0 where the driver could not tell.
    devices = [str((run["calibration"]["sound"] or {}).get("device")) for run in journal.runs]
    if finding.verdict == "pass" and (None in counts or any(WASAPI in x for x in devices)):
        detail = "Windows' sound driver never reports gaps. Listen, or record with a microphone."
        return Finding("unknown", "Sound gaps", detail)
    return finding


def _responses(journal: Journal, facts: Record) -> Iterator[Finding]:
    if not (n_main := facts["n_main"]):
        return
    unanswered = (facts["n_unanswered"], n_main, "main trials went unanswered")
    if journal.header.get("withheld") is None:
        yield _share("Responses", unanswered, UNUSABLE_LIMITS, _CHECK_KEYS)
    else:
        yield _go_responses(journal)
    if n_deaf := sum(row["excluded"] == LOST_FOCUS for row in journal.rows):
        what = "trials are excluded, since another window had the keyboard"
        yield _share("Focus", (n_deaf, len(journal.rows), what), (0, 1), "Leave it in front.")
    early = (facts["n_anticipations"], n_main, "were answered too early to count")
    yield _share("Anticipations", early, UNUSABLE_LIMITS, "Ask for answers after the stimulus.")
    if not (scored := _scored(journal)):
        return
    for name in list(response_columns(journal.header))[1:]:
        lacking = (sum(row[name] is None for row in scored), len(scored), f"had no {name}")
        yield _share("Responses", lacking, UNUSABLE_LIMITS, _CHECK_KEYS)
    if not has_accuracy(journal):
        return
    accuracy, p_by_chance = _go_accuracy(journal, scored) or _accuracy(journal, scored)
    if len(scored) < _FEWEST_TO_JUDGE:
        yield Finding("warn", "Accuracy", f"{accuracy}, which is too few to judge.")
    elif p_by_chance > 0.05:
        yield Finding("fail", "Accuracy", f"{accuracy}, no better than guessing. {_CHECK_KEYS}")
    else:
        yield Finding("pass", "Accuracy", f"{accuracy}, better than guessing.")


def _go_responses(journal: Journal) -> Finding:
    """No press is an answer in a go/no-go task, so a dead key leaves no trial unanswered."""
    withheld = journal.header["withheld"]
    main = [row for row in journal.rows if row["phase"] == "main"]
    pressed = [place for place, row in enumerate(main) if row["choice"] != withheld]
    since = main[pressed[-1] + 1 :] if pressed else main
    n_missed = sum(row.get("answer") not in (withheld, None) for row in since)
    counted = f"{len(pressed)} of {len(main)} main trials got a press"
    if not pressed:
        return Finding("fail" if n_missed else "unknown", "Responses", f"{counted}. {_CHECK_KEYS}")
    if n_missed >= _MOST_MISSED_AT_END:
        silence = f"but none of the last {len(since)}, which held {n_missed} targets"
        return Finding("fail", "Responses", f"{counted}, {silence}. {_CHECK_KEYS}")
    return Finding("pass", "Responses", f"{counted}.")


def _accuracy(journal: Journal, scored: list[Record]) -> tuple[str, float]:
    from scipy.special import bdtrc  # slow to load, and `yoked status` may have no use for it

    n, n_correct = len(scored), sum(row["choice"] == row["answer"] for row in scored)
    chance = 1 / len(journal.header["choices"])
    return f"{n_correct / n:.0%} of {n} were right", bdtrc(n_correct - 1, n, chance)


def _go_accuracy(journal: Journal, scored: list[Record]) -> tuple[str, float] | None:
    """Set hits against false alarms by Fisher's exact test, since never pressing is often right."""
    if (withheld := journal.header.get("withheld")) is None:
        return None
    targets = [row["choice"] != withheld for row in scored if row["answer"] != withheld]
    others = [row["choice"] != withheld for row in scored if row["answer"] == withheld]
    if not (targets and others):
        return None
    n_hits, n_presses = sum(targets), sum(targets) + sum(others)
    n_ways = sum(
        math.comb(len(targets), n) * math.comb(len(others), n_presses - n)
        for n in range(n_hits, min(n_presses, len(targets)) + 1)
    )
    counts = f"{n_hits} of {len(targets)} targets and {sum(others)} of {len(others)} other trials"
    return f"{counts} got a press", n_ways / math.comb(len(scored), n_presses)


def _set_up(facts: Record) -> Iterator[Finding]:
    if (matched := facts["luminance_calibrated"]) is not None:
        problem = "Colours were not matched. Add photometer readings to the rig's file."
        yield judged("Luminance", None if matched else problem, "Matched.", at_worst="warn")
    if facts["sound_calibrated"]:
        yield Finding("pass", "Sound level", f"{facts['level_db_spl']:g} dB SPL at 1 kHz.")
    elif facts["sound_calibrated"] is not None:
        problem = "Not known in dB SPL. Add reference_db_spl to the rig's file."
        yield Finding("warn", "Sound level", problem)
    if facts["headphones_passed"]:
        yield Finding("pass", "Headphones", "The listening test was passed.")
    kind = facts["triggers"]
    sent = "None: the rig has no port." if kind == "none" else f"Sent by {kind}."
    yield Finding("pass", "Triggers", sent)


def _share(
    name: str, count: tuple[int, int, str], limits: tuple[float, float], remedy: str
) -> Finding:
    n, total, what = count
    warn_above, fail_above = (limit * total for limit in limits)
    detail = f"{n} of {total} {what}."
    if n <= warn_above:
        return Finding("pass", name, detail)
    return Finding("fail" if n > fail_above else "warn", name, f"{detail} {remedy}")
