"""People's sessions from start to end, in a simulated booth whose timing is exact."""

import dataclasses
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from tests.steps.results import sections
from yoked.core.schedule import draw_schedule
from yoked.core.triggers import RESPONSE_CODES, block_code, counter_code
from yoked.lab.journal import journal_records, read_journal, stimulus_intervals
from yoked.lab.scenes.layers import Quads
from yoked.steps.sessions import Sessions
from yoked.study.cohort import Cohort
from yoked.study.sessions.running import run
from yoked.study.store import load_trials
from yoked.support.errors import YokedError, YokedWarning

RIG = "mains_hz = 60\n[screen]\nwidth_cm = 53\ndistance_cm = 60\nrefresh_hz = 100\n"
PATCHED = RIG + 'photodiode = "top-left"\n'
ADMITTED = {"consented": True, "screened": True}


def is_lit(scene):
    return bool(scene) and isinstance(scene[-1], Quads) and scene[-1].colors[0, 0] == 0xFFFFFFFF


def has_bars(scene):
    return bool(scene) and isinstance(scene[0], Quads) and len(scene[0].corners) == 40


def answer(booth, *presses):
    """Has the person meet each target, known by the photodiode's patch, with the next press."""
    presses, was_lit = list(presses), False

    def on_flip(scene):
        nonlocal was_lit
        if is_lit(scene) and not was_lit and presses:
            for key, after in np.reshape(np.array(presses.pop(0), object), (-1, 2)):
                booth.press(key, after=after)
        was_lit = is_lit(scene)

    booth.on_flip = on_flip


def verdicts(outcome):
    return {finding.name: finding.verdict for finding in outcome.sheet}


def test_a_whole_session_keeps_its_times_and_reaches_the_report(make_study, booth):
    study = make_study(rig=PATCHED)
    answer(booth, *[("f", 0.3456)] * 16)
    outcome = run(study, notes="wore glasses", **ADMITTED)

    journal = read_journal(outcome.folder.journal)
    trials = load_trials(study, simulated=False)
    assert (len(trials), set(trials["source"]), set(trials["choice"])) == (
        16,
        {"human"},
        {"horizontal"},
    )
    assert trials["response_time"].tolist() == pytest.approx([0.3456] * 16, abs=2e-6)
    assert not trials["dropped_frames"].any()
    lit = [t for (_, old), (t, new) in pairwise(booth.shown) if is_lit(new) and not is_lit(old)]
    assert trials["onset_s"].tolist() == pytest.approx(lit)
    records = journal.of_type("trial")
    for record, following in pairwise(records[1:8]):
        onsets = [event["onset_s"] for event in (*record["events"], following["events"][0])]
        row = record["row"]
        assert np.diff(onsets) == pytest.approx([row["noise_s"], 0.24, 0.36, 0.1, row["blank_s"]])
    assert (journal.header["notes"], journal.header["screening"]) == ("wore glasses", "passed")
    assert [rate["n_frames"] for rate in journal.runs[0]["timing"]["rates"]] == [2, 3]
    assert "seizure" in booth.words[0]
    assert "Press F for horizontal" in booth.words[1]
    assert any("1 of 2 blocks (75% of the session)" in words for words in booth.words)
    assert records[12]["events"][0]["onset_s"] - records[11]["events"][-1]["onset_s"] > 10
    assert verdicts(outcome)["Frames"] == "pass"
    assert "Luminance" in (outcome.folder.path / "sheet-run-1.txt").read_text("utf-8")

    (section,) = sections(Sessions, Cohort.load(study))
    figure = next(block for block in section.blocks if hasattr(block, "figure"))
    n_frames = round(100 * (trials["noise_s"] + 0.6).sum())
    assert figure.source.to_numpy().tolist() == [[10, n_frames]]
    assert f"dropped a frame on 0 of {len(trials)} trials" in section.findings[-1].text


def test_the_staircase_follows_the_persons_answers(make_study, booth):
    study = make_study(rig=PATCHED, n_bars=100, blocks="N", n_block_trials=1)
    schedule = draw_schedule(study.task, seed=1, participant="p001")
    answer(booth, *[("fj"[right == "vertical"], 0.3) for right in schedule["answer"]])
    trials = read_journal(run(study, **ADMITTED).folder.journal).trials
    assert trials["coherence"].tolist() == [0.7] * 4 + [0.66] * 3 + [0.62] * 2
    assert (trials["separation"] / trials["coherence"]).round(6).nunique() == 2


def test_early_late_and_stray_presses(make_study, booth):
    study = make_study(rig=PATCHED)
    answer(booth, ("j", 0.1), ("j", 0.65), ("x", 0.2, "j", 0.3, "f", 0.4), ())
    trials = read_journal(run(study, n_trials=4, **ADMITTED).folder.journal).trials
    assert trials["excluded"].fillna("").tolist() == ["anticipation", "", "", ""]
    assert trials["choice"].fillna("").tolist() == ["vertical", "", "vertical", ""]
    assert trials["response_time"].tolist() == pytest.approx(
        [0.1, np.nan, 0.3, np.nan], nan_ok=True
    )


def test_a_dropped_frame_is_flagged_on_its_trial(make_study, booth):
    lit = []

    def stall_once(scene):
        lit.append(is_lit(scene))
        if sum(lit) == 24 + 5 and is_lit(scene):
            booth.time += 0.025

    draw = booth.draw
    booth.draw = lambda scene: (draw(scene), stall_once(scene))
    outcome = run(make_study(rig=PATCHED), n_trials=3, **ADMITTED)
    assert read_journal(outcome.folder.journal).trials["dropped_frames"].tolist() == [0, 2, 0]
    second = [record for record in journal_records(outcome.folder.journal) if "row" in record][1]
    assert stimulus_intervals(second).max() == pytest.approx(0.03)
    assert verdicts(outcome)["Frames"] == "fail"


def test_abort_blanks_the_screen_within_a_frame_and_resume_repeats_only_that_trial(
    make_study, booth
):
    study = make_study(rig=PATCHED)
    answer(booth, ("f", 0.3), ("escape", 0.0531))
    outcome = run(study, n_trials=4, **ADMITTED)
    journal = read_journal(outcome.folder.journal)
    pressed = [time for time, scene in booth.shown if is_lit(scene)][24] + 0.0531
    assert max(time for time, scene in booth.shown if has_bars(scene)) < pressed + 0.01
    assert not has_bars(booth.shown[-1][1])
    assert (len(journal.rows), verdicts(outcome)["Trials"]) == (1, "fail")
    assert "abort key" in outcome.stopped_by

    before = outcome.folder.journal.read_bytes()
    assert run(study, resume=True).stopped_by is None
    assert outcome.folder.journal.read_bytes().startswith(before)
    assert read_journal(outcome.folder.journal).trials["run"].tolist() == [1, 2, 2, 2]


def test_a_trial_whose_feedback_was_seen_is_kept_on_abort(make_study, booth):
    answer(booth, ("f", 0.3, "escape", 0.65))
    outcome = run(make_study(rig=PATCHED), **ADMITTED)
    assert read_journal(outcome.folder.journal).trials["choice"].tolist() == ["horizontal"]


@pytest.mark.parametrize("after", [0.1, 0.8], ids=["in the trial", "in the blank"])
def test_pause_holds_the_next_trial_back(make_study, booth, after):
    study = make_study(rig=PATCHED, n_practice=0, n_staircase=0, blocks="N", n_block_trials=2)
    answer(booth, ("p", after))
    booth.on_words = lambda words: booth.press("space", after=60 if "Paused" in words else 0.1)
    journal = read_journal(run(study, **ADMITTED).folder.journal)
    assert [record["after_trial"] for record in journal.of_type("pause")] == [1]
    assert 61 < np.diff(journal.trials["onset_s"])[0] < 64


def test_codes_never_run_into_one_another(make_study, booth, trigger_box):
    study = make_study(rig=PATCHED + trigger_box.rig, n_practice=0, n_staircase=0)
    answer(
        booth, *[("f", after) for after in (0.001, 0.015, 0.23, 0.3, 0.565, 0.575, 0.585, 0.589)]
    )
    records = read_journal(run(study, **ADMITTED).folder.journal).of_type("trial")
    on_opening, *wires = trigger_box.codes()
    assert on_opening == 0
    codes, times = np.array([pair for record in records for pair in record["codes"]]).T
    assert wires[::2] == codes.tolist()
    assert set(wires[1::2]) == {0}
    assert np.diff(times).min() == pytest.approx(0.02)
    assert np.isin(codes, RESPONSE_CODES).sum() == 8
    for record in records:
        sent, row = dict(record["codes"]), record["row"]
        for event in record["events"]:
            assert event["trigger"] is None or sent[event["trigger"]] == event["onset_s"]
        assert sent[10] - sent[counter_code(row["trial"])] == pytest.approx(0.05)
        assert (block_code(row["block"]) in sent) == (row["trial_in_block"] == 1)


def test_a_port_that_dies_stops_the_session_and_says_so(make_study, booth, trigger_box):
    study = make_study(rig=PATCHED + trigger_box.rig)
    booth.on_words = lambda words: (
        booth.press("space", after=0.1),
        "adjust" in words and trigger_box.unplug(),
    )
    outcome = run(study, **ADMITTED)
    assert "serial trigger port" in outcome.stopped_by
    assert len(read_journal(outcome.folder.journal).rows) == 1


@pytest.mark.parametrize(
    ("refresh_hz", "declared", "vsync", "message"),
    [
        (60, 60, True, r"cannot update at 50 Hz \(nearest: 60 and 30 Hz\).*screen to 100 Hz"),
        (144, 144, True, r"50 Hz \(nearest: 72 and 48 Hz\).*33.33 Hz \(nearest: 36 and 28.8 Hz\)"),
        (60, 100, True, "runs at 60.00 Hz, but the rig's refresh_hz is 100"),
        (100, 100, False, "no steady vertical sync"),
    ],
)
def test_a_screen_that_does_not_fit_takes_only_rehearsals(
    make_study, booth, refresh_hz, declared, vsync, message
):
    study = make_study(rig=RIG.replace("100", str(declared)))
    booth.refresh_hz, booth.vsync = refresh_hz, vsync
    with pytest.raises(YokedError, match=message):
        run(study, **ADMITTED)
    assert not study.session_folders(simulated=False)
    with pytest.warns(YokedWarning):
        outcome = run(study, rehearsal=True, n_trials=1)
    assert verdicts(outcome)["Timing"] == "warn"
    assert load_trials(study, simulated=False).empty


@pytest.mark.parametrize("refresh_hz", [99.6, 100.4, 200])
def test_a_screen_a_little_off_its_rate_counts_the_same_frames(make_study, booth, refresh_hz):
    nominal = round(refresh_hz, -2)
    study = make_study(rig=RIG.replace("100", str(nominal)), noise_s=(1.44, 1.44))
    booth.refresh_hz = refresh_hz
    journal = read_journal(run(study, n_trials=1, **ADMITTED).folder.journal)
    assert journal.of_type("trial")[0]["events"][0]["n_frames"] == round(1.44 * nominal)
    assert journal.runs[0]["timing"]["rates"][0]["shown_hz"] == pytest.approx(
        50 * refresh_hz / nominal
    )


@pytest.mark.parametrize(
    ("rig", "message"),
    [
        (RIG.replace("= 60\nrefresh", "= 120\nrefresh"), "The stimuli span"),
        ("mains_hz = 60", "does not give width_cm, distance_cm, refresh_hz"),
        (RIG + '[triggers]\nkind = "serial"\nport = "no-such-port"', "cannot be opened"),
    ],
)
def test_an_unfit_rig_is_refused(make_study, booth, rig, message):
    study = make_study(rig=rig)
    with pytest.raises(YokedError, match=message):
        run(study, **ADMITTED)
    assert not study.session_folders(simulated=False)


def test_flicker_at_the_mains_frequency_warns(make_study, booth):
    with pytest.warns(YokedWarning, match="50 Hz, which is the mains frequency"):
        run(make_study(rig=RIG.replace("mains_hz = 60", "mains_hz = 50")), n_trials=1, **ADMITTED)


def test_instructions_in_another_language(make_study, booth):
    study = make_study(rig=RIG)
    (study.root / "instructions.toml").write_text(
        '[screens]\ninstructions = "Grüß dich, $$5. $keys"\nkey = "$key: $choice"\n'
        '[translations]\nhorizontal = "水平"\n"Too late" = "Zu spät"',
        encoding="utf-8",
    )
    run(study, n_trials=1, **ADMITTED)
    assert booth.words[1] == "Grüß dich, $5. F: 水平\nJ: vertical"
    assert any(
        getattr(layer, "text", "") == "Zu spät" for _, scene in booth.shown for layer in scene
    )


def listener(booth, *, headphones):
    def on_words(words):
        if "Which was the quietest" in words:
            ears = booth.played[-1][1]
            heard = np.abs(ears).sum(axis=1) if headphones else np.abs(ears.sum(axis=1))
            booth.press(str(1 + np.argmin([x.max() for x in np.array_split(heard, 3)])), after=0.1)
        elif "arrows" in words:
            for key, after in (("up", 0.1), ("up", 0.2), ("down", 0.3), ("up", 0.4), ("space", 3)):
                booth.press(key, after=after)
        elif words != "Listen":
            booth.press("space", after=0.1)

    booth.on_words = on_words


def test_tones_begin_on_their_frame_at_the_volume_that_was_set(make_study, booth):
    study = make_study("tones", rig=PATCHED)
    listener(booth, headphones=True)
    answer(booth, ("l", 0.5, "h", 1.2), ("l", 1.5), ("escape", 0.1))
    outcome = run(study, consented=True)
    journal = read_journal(outcome.folder.journal)
    assert journal.trials["choice"].tolist() == ["high", "low"]
    assert journal.trials["response_time"].tolist() == pytest.approx([0.1, 0.4])
    assert journal.trials["excluded"].isna().all()
    assert journal.of_type("trial")[0]["events"][1]["n_frames"] in (11, 12)
    assert [when for when, _ in booth.played[-3:-1]] == pytest.approx(journal.trials["onset_s"])
    assert [check["n_correct"] for check in journal.of_type("headphones")] == [6]

    booth.words.clear()
    outcome = run(study, resume=True)
    assert np.abs(booth.played[-1][1]).max() == pytest.approx(10 ** (-26 / 20), rel=1e-3)
    assert not any("arrows" in words or "quietest" in words for words in booth.words)
    assert verdicts(outcome)["Sound onsets"] == verdicts(outcome)["Headphones"] == "pass"


def test_loudspeakers_fail_the_headphone_check(make_study, booth):
    listener(booth, headphones=False)
    outcome = run(make_study("tones", rig=RIG), consented=True)
    assert "failed twice" in outcome.stopped_by
    assert not read_journal(outcome.folder.journal).rows


def test_a_sound_that_never_starts_stops_the_session(make_study, booth):
    booth.started = lambda: None
    outcome = run(make_study("tones", rig=RIG, session={"headphone_check": False}), consented=True)
    assert "never started" in outcome.stopped_by
    assert not read_journal(outcome.folder.journal).rows


@dataclass(frozen=True)
class GoNoGo(yk.Task):
    """A stream of brief letters, then a beep for feedback."""

    letter_s: float = 0.1
    choices = ("go", "stop")
    keys = ("space",)
    withheld = "stop"
    triggers = {"first": 1}  # noqa: RUF012

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"answer": ["go", "stop"]})

    def timeline(self, trial):
        first = yk.Event(
            "first", self.letter_s, (yk.Text("A"),), trigger=1, opens_response=True, locks_eeg=True
        )
        return [first, *(yk.Event("letter", 0.1, (yk.Text(letter),)) for letter in "BCDEFG")]

    def feedback(self, trial, choice):
        return [yk.Event("beep", 0.3, (yk.Sound(lambda rate: np.ones(rate // 10)),))]


def test_what_a_session_needs_follows_from_its_timeline(make_study, booth):
    study = make_study(rig=PATCHED, session={"headphone_check": False})
    with pytest.raises(
        YokedError, match=r"cannot show 'first' for 0.025 s \(nearest: 0.02 and 0.03"
    ):
        run(dataclasses.replace(study, task=GoNoGo(0.025)), **ADMITTED)
    study = dataclasses.replace(study, task=GoNoGo())
    with pytest.raises(YokedError, match="no photosensitivity screening"):
        run(study, consented=True)
    answer(booth, ("space", 0.4))
    journal = read_journal(run(study, **ADMITTED).folder.journal)
    assert journal.trials["choice"].tolist() == ["go", "stop"]
    assert [when for when, _ in booth.played[-2:]] == pytest.approx(journal.trials["onset_s"] + 0.7)
    assert any("Press nothing for stop" in words for words in booth.words)


@dataclass(frozen=True)
class Cued(yk.Task):
    choices, keys = ("left", "right"), ("f", "j")
    triggers = {"cue": 1}  # noqa: RUF012

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"answer": ["left", "right"]})

    def timeline(self, trial):
        cue = yk.Event("cue", 0.5, (yk.Text("<"),), trigger=1, locks_eeg=True)
        return [cue, yk.Event("target", 1, (yk.Text("T"),), opens_response=True)]


def test_a_cue_that_eeg_locks_to_gives_an_early_press_no_head_start(make_study, booth):
    answer(booth, ("f", 0.53), ("f", 0.7))
    outcome = run(dataclasses.replace(make_study(rig=PATCHED), task=Cued()), **ADMITTED)
    rows = read_journal(outcome.folder.journal).rows
    assert [row["excluded"] for row in rows] == ["anticipation", None]
