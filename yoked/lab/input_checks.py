"""Proving that the keyboard, a button box and a gamepad are alive, by having each key pressed."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from yoked.lab.devices.buttons import Buttons
from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.inputs import Inputs
from yoked.lab.devices.stage import button_devices, open_keyboard
from yoked.lab.devices.window import Window
from yoked.lab.findings import Finding, judged
from yoked.lab.keys import neighbours, response_keys
from yoked.lab.plan import Plan
from yoked.lab.scenes.layers import Canvas
from yoked.support.errors import YokedError

_WAIT_S = 20
_UNPRESSED = "Found, but not pressed. Run this on a terminal."

Prompt = Callable[[Callable[[], str | None]], None]
"""Keeps showing what a function returns, until that is None or the time is up."""


def check_inputs(
    plan: Plan, window: Window, canvas: Canvas, clock: Clock, *, attended: bool
) -> Iterator[Finding]:
    """Try each device by itself, so that a live one cannot stand in for a dead one."""

    def prompt(words: Callable[[], str | None]) -> None:
        deadline = clock.now() + _WAIT_S
        while (text := words()) and clock.now() < deadline:
            window.draw(window.prepare(canvas.message(text, plan.task.background)))
            window.flip()
            clock.sleep_until(clock.now() + 0.1)

    ask = prompt if attended else None
    tests = {"Keys": partial(_keyboard, plan, window, clock, ask)}
    for name, open_buttons in button_devices(plan.rig, clock).items():
        tests[name] = partial(_buttons, plan, open_buttons, ask)
    for name, test in tests.items():
        try:
            yield test()
        except YokedError as error:
            yield Finding("fail", name, str(error))
    pause = plan.settings.pause_key
    if plan.is_typed and (near := neighbours(pause, response_keys(plan.controls))):
        detail = (
            f'{pause} lies next to {near[0]}. Set pause_key = "" under [session] in study.toml.'
        )
        yield Finding("warn", "Pause key", detail)


def _keyboard(plan: Plan, window: Window, clock: Clock, prompt: Prompt | None) -> Finding:
    keys = [key for key in plan.keys if key not in plan.rig.button_keys]
    with closing(open_keyboard(plan.rig, clock, keys)) as keyboard:
        if prompt is None or not keys:
            return Finding("unknown", "Keys", _UNPRESSED if keys else "Buttons stand for them all.")
        inputs, missing = Inputs(window, keyboard, []), dict.fromkeys(keys)

        def words() -> str | None:
            for press in inputs.typed():
                missing.pop(press.key, None)
            first = "Tap" if inputs.has_focus else "Click on this window, then tap"
            listed = "   ".join(missing).upper()
            return f"{first} each of these keys:\n\n{listed}" if missing else None

        prompt(words)
    remedy = "Keys are named by their place on a US keyboard. Try another keyboard or other keys."
    if not inputs.has_focus:
        remedy = "Another window had the keyboard. Click on yoked's window first."
    problem = f"No press of {', '.join(missing)} was seen. {remedy}" if missing else None
    return judged("Keys", problem, f"Saw {', '.join(keys)}.")


def _buttons(plan: Plan, open_buttons: Callable[[], Buttons], prompt: Prompt | None) -> Finding:
    with closing(open_buttons()) as device:
        name, keys = device.name, plan.keys
        used = {button: f"{button} ({key})" for button, key in device.keys.items() if key in keys}
        if not used:
            detail = f"None of its buttons stands for one of this study's keys: {', '.join(keys)}."
            return Finding("warn", name, detail)
        if prompt is None:
            return Finding("unknown", name, _UNPRESSED)

        def missing() -> str:
            return ", ".join(label for button, label in used.items() if button not in device.seen)

        def unnamed() -> str:
            numbers = ", ".join(map(str, sorted(device.seen - set(device.keys))))
            return f"It sent {numbers}, which buttons in the rig's file lacks." if numbers else ""

        def words() -> str | None:
            device.presses()
            return f"{name}: press each of\n\n{missing()}\n\n{unnamed()}" if missing() else None

        prompt(words)
    if missing():
        remedy = unnamed() or "Check its cable, and its table in the rig's file."
        return Finding("fail", name, f"No press of {missing()} was seen. {remedy}")
    return Finding("pass", name, f"Saw {', '.join(used.values())}.")
