"""Whatever the timeline and the response, the wires carry just the codes that the journal lists."""

from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from yoked.core import triggers
from yoked.core.events import Event
from yoked.core.task import Task
from yoked.eeg.io.triggers import decode_levels
from yoked.lab.devices import ports
from yoked.lab.devices.clocks import FakeClock
from yoked.lab.devices.stage import Stage
from yoked.lab.rig import SoundSettings, TriggerSettings
from yoked.lab.scenes.layers import Canvas
from yoked.lab.scenes.loudness import Mixer
from yoked.lab.session.answers import Answer
from yoked.lab.session.presenter import Presenter
from yoked.lab.settings import SessionSettings

AMPLIFIER_HZ = 2048
CODES = st.none() | st.sampled_from([1, 21, 99])


@given(st.integers(), st.integers(0, 19))
def test_each_kind_of_code_keeps_to_its_own_range(number, choice):
    assert 100 <= triggers.response_code(choice) < 120 <= triggers.block_code(number) < 150
    assert 150 <= triggers.counter_code(number) < 250
    assert triggers.counter_code(number) != triggers.counter_code(number + 1)


@given(st.data(), st.sampled_from([60, 100, 144, 240]), st.floats(0.001, 0.025))
def test_an_amplifier_decodes_what_the_presenter_logged(data, rate_hz, pulse_s):
    clock, writes = FakeClock(), [(0.0, 0)]
    port = SimpleNamespace(pulsed=True, write=lambda code: writes.append((clock.now(), code)))
    with patch.dict(ports.PORTS, serial=lambda settings: port):
        line = ports.TriggerLine(TriggerSettings(kind="serial", port="box", pulse_s=pulse_s))
    stage = Stage(clock, Canvas((100, 100), 100.0), line, rate_hz)

    def event(name, **options):
        n_frames = line.n_frames_a_code + data.draw(st.integers(0, 12))
        return Event(name, n_frames / rate_hz, trigger=data.draw(CODES), **options)

    timeline = [
        event("cue"),
        event("target", opens_response=True, ends_on_response=data.draw(st.booleans())),
        *(event("wait", ends_on_response=True) for _ in range(data.draw(st.integers(0, 2)))),
    ]
    feedback = [event("feedback") for _ in range(data.draw(st.integers(0, 2)))]

    class Drawn(Task):
        choices, keys, schedule = ("A", "B"), ("f", "j"), None

        def timeline(self, trial):
            return timeline

        def feedback(self, trial, choice):
            return feedback

    task = Drawn()
    settings, logs = SessionSettings(), []
    presenter = Presenter(stage, task, {"j": "B"}, settings, Mixer(SoundSettings(), settings))
    for number in (1, 2, 3):
        afters = data.draw(st.lists(st.floats(0, 0.4), max_size=1))
        presenter.present(
            {"trial": number, "block": 1},
            logs.append,
            starts_block=number == 1,
            pause=None,
            script={"choice": Answer("B", *afters)} if afters else {},
            is_followed=number < 3,
        )
    presenter.say("Thank you")

    times_s, levels = np.array(writes).T
    sampled_s = np.arange(0, clock.now() + 0.1, 1 / AMPLIFIER_HZ)
    samples, codes, _ = decode_levels(
        levels[np.searchsorted(times_s, sampled_s, "right") - 1].astype(int)
    )
    sent = [(time_s, code) for time_s, code in writes if code]
    assert codes.tolist() == [code for _, code in sent]
    np.testing.assert_allclose(sampled_s[samples], [t for t, _ in sent], atol=1.01 / AMPLIFIER_HZ)
    logged = [(time_s, code) for log in logs for code, time_s in log.codes]
    assert sent[: len(logged)] == logged
    shown = [(x["onset_s"], x["trigger"]) for log in logs for x in log.events if x["trigger"]]
    assert shown == [each for each in sent if each[1] in triggers.TASK_CODES]
    assert codes.tolist().count(101) == sum(log.trial["choice"] == "B" for log in logs)
