"""Keys as a setting, the window's focus, the warning's key, button boxes and gamepads."""

import os
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

import yoked as yk
from tests.lab.test_sessions import ADMITTED, PATCHED, RIG, answer, has_bars, is_lit, verdicts
from tests.lab.test_streams import from_first_onset, lines
from yoked.lab import checks
from yoked.lab.devices import buttons
from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.keyboard import by_place
from yoked.lab.journal import read_journal
from yoked.lab.rig import ButtonBoxSettings
from yoked.study.folder import Study
from yoked.study.sessions.running import plan_session, run
from yoked.support.errors import YokedError

ONE_BLOCK = {"n_practice": 0, "n_staircase": 0, "blocks": "N", "n_block_trials": 3}


@pytest.fixture
def box():
    """A button box's end of a serial port."""
    pty = pytest.importorskip("pty", reason="needs a pseudo-terminal")
    import tty

    far, near = pty.openpty()
    tty.setraw(near)
    with os.fdopen(far, "wb", buffering=0) as wire:
        port = os.ttyname(near)
        rig = f'[button_box]\nport = "{port}"\nbuttons = {{ 49 = "f", 50 = "j" }}\n'
        yield SimpleNamespace(port=port, rig=rig, send=wire.write, unplug=wire.close)
    os.close(near)


class Pad:
    """A joystick as pyglet offers it, which is silent until the event loop takes a step."""

    rig = '[gamepad]\nbuttons = { 5 = "left thumb", 6 = "right thumb" }\n'
    device = SimpleNamespace(name="Stand-in Pad")

    def __init__(self):
        self.waiting, self.is_open = [], False

    def open(self):
        self.is_open = True

    def close(self):
        self.is_open = False

    def push_handlers(self, on_joybutton_press):
        self.handler = on_joybutton_press

    def step(self, timeout):
        if had_event := bool(self.waiting):
            self.handler(self, self.waiting.pop(0))
        return had_event


@pytest.fixture
def pad(monkeypatch):
    pad = Pad()
    monkeypatch.setattr(buttons, "_connected_pads", lambda: ([pad], pad.step))
    return pad


def at_lit_frames(booth, actions):
    """Does things at set frames of the targets, each of which has 24."""
    lit = []

    def on_flip(scene):
        if is_lit(scene):
            actions.get(len(lit), lambda: None)()
            lit.append(scene)

    booth.on_flip = on_flip


def test_new_keys_change_no_design_and_an_unfinished_session_resumes(make_study, booth):
    study = make_study(rig=PATCHED, **ONE_BLOCK)
    answer(booth, ("f", 0.3), ("escape", 0.1))
    run(study, **ADMITTED)
    settings = study.root / "study.toml"
    settings.write_text(
        settings.read_text("utf-8").replace(
            "\n[session]", '\n[session]\nkeys = { F = "Left", j = 2 }'
        ),
        "utf-8",
    )
    answer(booth, ("f", 0.2, "2", 0.3), ("left", 0.3))
    journal = read_journal(run(Study.open(study.root), resume=True).folder.journal)
    assert journal.trials["choice"].tolist() == ["horizontal", "vertical", "horizontal"]
    assert [list(each["keys"]["choice"]) for each in journal.runs] == [["f", "j"], ["left", "2"]]
    assert any("Press LEFT for horizontal\nPress 2 for vertical" in x for x in booth.words)
    following = read_journal(run(Study.open(study.root), **ADMITTED).folder.journal).header
    assert following["design_hash"] == journal.header["design_hash"]
    assert set(following["key_map"]) == {"left", "2"}


def test_new_keys_follow_the_counterbalancing_and_reach_a_rating(make_study):
    study = make_study(session={"keys": {"f": "d", "j": "k"}})
    assert plan_session(study, cell=2).controls["choice"].keys["d"] == "vertical"
    rated = make_study("confidence", name="rated", session={"keys": {"1": "z"}})
    assert plan_session(rated).controls["confidence"].keys["z"] == 1


@pytest.mark.parametrize(
    ("session", "message"),
    [
        ({"keys": {"horizontal": "d"}}, "Unknown key of the task 'horizontal'.*f, j"),
        ({"keys": {"f": "j"}}, "two values of choice one key"),
        ({"keys": {"f": "escape"}}, "One key has two jobs"),
        ({"keys": ["d", "k"]}, 'as in { f = "left"'),
        ({"warning_key": "space"}, "One key has two jobs"),
    ],
)
def test_keys_that_cannot_work_are_refused(make_study, session, message):
    with pytest.raises(YokedError, match=message):
        plan_session(make_study(session=session))


@pytest.mark.parametrize(
    ("task", "session", "keys"),
    [("flicker", {}, "px"), ("tones", {}, "rx"), ("flicker", {"keys": {"f": "x", "j": "p"}}, "ri")],
)
def test_the_sessions_keys_lie_apart_from_the_responses(make_study, task, session, keys):
    settings = plan_session(make_study(task, session=session)).settings
    assert settings.pause_key + settings.warning_key == keys


@pytest.mark.parametrize("own_words", [False, True])
def test_only_its_own_key_accepts_the_seizure_warning(make_study, booth, own_words):
    study = make_study(rig=RIG)
    if own_words:
        (study.root / "instructions.toml").write_text('[screens]\nflicker_warning = "Anfall!"')
    booth.accepts_warning = False
    for key, after in [*((key, 10) for key in ("space", "f", "j", "p", "return")), ("x", 50)]:
        booth.press(key, after=after)
    run(study, n_trials=1, **ADMITTED)
    assert booth.words[0].endswith("Press X to go on.")
    assert min(at for at, scene in booth.shown if has_bars(scene)) > 50


def test_typing_in_another_window_neither_goes_on_nor_pauses_nor_stops(make_study, booth):
    usual, booth.accepts_warning, booth.on_words = booth.on_words, False, lambda words: None
    booth.has_focus = lambda: not 5 < booth.time < 50
    for key in ("x", "space", "p", "f", "escape"):
        booth.press(key, after=10)
    booth.press("x", after=60)
    booth.on_words = lambda words: booth.time > 60 and usual(words)
    outcome = run(make_study(rig=RIG), n_trials=1, **ADMITTED)
    assert outcome.stopped_by is None
    assert "Click on this one" in booth.words[1]
    assert booth.words[2] == booth.words[0]
    assert min(at for at, scene in booth.shown if has_bars(scene)) > 60
    assert not read_journal(outcome.folder.journal).of_type("pause")


def test_a_trial_that_loses_the_keyboard_is_excluded_and_the_next_waits(make_study, booth):
    def click_away():
        until = booth.time + 30
        booth.has_focus = lambda: booth.time > until
        booth.press("j", after=0.3)

    booth.on_words = lambda words: booth.press("space", after=0.2)
    at_lit_frames(booth, {0: lambda: booth.press("f", after=0.3), 24: click_away})
    booth.attend = lambda: booth.words[-1].startswith("Paused") and booth.press("space")
    outcome = run(make_study(rig=PATCHED, **ONE_BLOCK), **ADMITTED)
    trials = read_journal(outcome.folder.journal).trials
    assert trials["choice"].fillna("").tolist() == ["horizontal", "", ""]
    assert trials["excluded"].fillna("").tolist() == ["", "lost focus", ""]
    assert trials["onset_s"].diff()[2] > 30
    assert verdicts(outcome)["Focus"] == "warn"


def test_escape_stops_flicker_whichever_window_has_the_keyboard(make_study, booth):
    def click_away():
        booth.is_focused = False
        booth.press("escape", after=0.05)

    at_lit_frames(booth, {0: click_away})
    assert "abort key" in run(make_study(rig=PATCHED), **ADMITTED).stopped_by


@pytest.mark.parametrize(
    ("protocol", "sent", "keys"),
    [
        ("bytes", b"\x01\r\n\x07\x08\x01", "fjf"),
        ("bits", bytes([0, 1, 1, 1, 129, 128, 0, 1]), "fjf"),
        # Down, up, a light sensor, then down twice. The timer's bytes look like packets too.
        ("xid", b"k\x30k\x30\0\0k\x20\1\0\0\0k\x32\1\0\0\0k\x10\0\0\0\0k\x30\0\0\0\0", "fjf"),
    ],
)
def test_a_box_gives_each_press_once_and_stamps_it_on_arrival(box, protocol, sent, keys):
    settings = ButtonBoxSettings(port=box.port, protocol=protocol, buttons={1: "f", 8: "j"})
    with closing(buttons.ButtonBox(settings, clock := Clock())) as device:
        before = clock.now()
        box.send(sent)
        while len(device._arrived) < len(keys) and clock.now() < 10:
            time.sleep(0.002)
        time.sleep(0.05)
        polled, presses = clock.now(), device.presses()
    assert "".join(press.key for press in presses) == keys
    assert all(before < press.time < polled for press in presses)


def test_a_box_answers_trials_and_unplugging_it_stops_the_session(make_study, booth, box):
    def slowly(action, *arguments):
        return lambda: (action(*arguments), time.sleep(0.3))

    actions = {20: slowly(box.send, b"2"), 44: slowly(box.send, b"91"), 50: slowly(box.unplug)}
    at_lit_frames(booth, actions)
    outcome = run(make_study(rig=PATCHED + box.rig, **ONE_BLOCK), **ADMITTED)
    trials = read_journal(outcome.folder.journal).trials
    assert trials["choice"].tolist() == ["vertical", "horizontal"]
    assert trials["response_time"].tolist() == pytest.approx([0.2, 0.2])
    assert "button box" in outcome.stopped_by


def test_a_gamepad_answers_while_another_window_has_the_keyboard(make_study, booth, pad):
    def on_flip(scene):
        booth.is_focused = not booth.words or "last trial" in booth.words[-1] or not lit
        lit.extend([scene] if is_lit(scene) else [])
        if is_lit(scene) and len(lit) in (21, 51):
            pad.waiting += [0, 4 if len(lit) == 21 else 5]

    lit, booth.on_flip = [], on_flip
    design = {"n_trials": 2, "n_block_trials": 2, "n_practice": 0, "stimulus_s": 0.3}
    session = {"keys": {"f": "left thumb", "j": "right thumb"}}
    study = make_study("orientation", rig=PATCHED + pad.rig, session=session, **design)
    journal = read_journal(run(study, consented=True).folder.journal)
    assert journal.trials["choice"].tolist() == list(study.task.choices)
    assert journal.trials["excluded"].isna().all()
    assert "Press LEFT THUMB for" in booth.words[0]
    assert not pad.is_open


def test_nobody_is_tested_without_the_rigs_buttons(make_study, booth, monkeypatch):
    monkeypatch.setattr(buttons, "_connected_pads", lambda: ([], None))
    study = make_study(rig=RIG + Pad.rig)
    with pytest.raises(YokedError, match="Cannot open a gamepad: none was found"):
        run(study, **ADMITTED)
    assert not study.session_folders(simulated=False)


@pytest.mark.parametrize("is_attended", [True, False])
def test_check_has_each_device_prove_itself(make_study, booth, pad, box, monkeypatch, is_attended):
    def on_words(words):
        if words.startswith("Tap"):
            for key in ("f", "j", "space", "escape", "p", "x"):
                booth.press(key)
        elif words.startswith("Gamepad"):
            pad.waiting += [4, 6]
        elif words.startswith("Button box"):
            box.send(b"12")
            time.sleep(0.02)

    booth.on_words = on_words
    monkeypatch.setattr(checks, "Clock", lambda: booth)
    study = make_study(rig=RIG + box.rig + '[gamepad]\nbuttons = { 5 = "f", 6 = "j" }\n')
    confirm = (lambda question: True) if is_attended else None
    found = {x.name: x for x in checks.check_rig(plan_session(study), study.root, confirm)}
    seen = [found[name].verdict for name in ("Keys", "Button box", "Gamepad")]
    assert seen == (["pass", "pass", "fail"] if is_attended else ["unknown"] * 3)
    assert ("No press of 6 (j) was seen. It sent 7," in found["Gamepad"].detail) == is_attended


@pytest.mark.parametrize(("n_heard", "verdict"), [(0, "fail"), (10, "fail"), (20, "pass")])
def test_a_go_key_that_dies_fails_the_sheet(make_study, booth, n_heard, verdict):
    design = {"n_blocks": 1, "n_practice": 0, "interval_s": 0.5, "n_block_trials": 100}
    study = make_study("oddball", rig=RIG, session={"headphone_check": False}, **design)
    answers = yk.draw_schedule(study.task, seed=1, participant="p001")["answer"]
    targets = answers.index[answers == "go"][:n_heard]
    from_first_onset(booth, [("space", 0.5 * n + 0.3) for n in targets])
    assert lines(run(study, consented=True))["Responses"].verdict == verdict


def test_windows_keys_are_named_by_place_on_a_french_keyboard():
    french = {0x10: ord("A"), 0x1E: ord("Q"), 0x27: ord("M"), 0x32: 188}
    by_layout = {ord("A"): "a", ord("Q"): "q", ord("M"): "m", 188: "comma", 186: "semicolon"}
    names = by_place(by_layout | {32: "space"}, lambda code: french.get(code, 1000 + code))
    assert [names[code] for code in (*french.values(), 32)] == ["q", "a", "semicolon", "m", "space"]
    assert 186 not in names
