"""What a journal records at the start of each run: software, rig, timing and calibration."""

import platform
import time
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from yoked.lab.devices.stage import Stage
from yoked.lab.plan import Plan
from yoked.lab.scenes.contrast import describe_contrast
from yoked.lab.scenes.loudness import Mixer
from yoked.lab.scenes.luminance import describe_match

_PACKAGES = (
    "yoked",
    "numpy",
    "pandas",
    "psychopy-lib",
    "psychtoolbox",
    "pyglet",
    "pyserial",
    "pylsl",
)


def describe_run(plan: Plan, stage: Stage, mixer: Mixer) -> dict[str, Any]:
    """Return the fields of a ``run`` record."""
    versions = {"python": platform.python_version(), "system": platform.platform()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    needs, now = plan.needs, stage.clock.now()
    zeros = {"unix": time.time() - now}
    if stage.inputs and stage.refresh:
        zeros["psychtoolbox"] = stage.clock.device_offset()
    sound = mixer.describe() | {"device": stage.speaker and stage.speaker.name}
    return {
        "versions": versions,
        "rig": plan.rig.model_dump(),
        "wording": plan.wording.model_dump(),
        "timing": stage.describe_timing(needs),
        "clock_zero_s": zeros,
        "calibration": {
            "luminance": describe_match(needs.matched_colors, plan.rig.luminance),
            "contrast": describe_contrast(plan.rig, needs),
            "sound": sound if needs.has_sound else None,
        },
        "triggers": plan.rig.triggers.kind,
        "keys": {name: control.keys for name, control in plan.controls.items()},
    }
