"""What ``rig.toml`` holds: one booth's screen, sound, triggers, buttons and calibration."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from yoked.lab.settings import Key
from yoked.support.settings import Settings, read_toml, validate

RIG_FILE = "rig.toml"
TIMING_FOLDER = "timing"
"""Beside it, how its delays were measured. That is no result, since no study can make it again."""
Positive = Annotated[float, Field(gt=0)]
ButtonKeys = dict[Annotated[int, Field(ge=0, le=255)], Annotated[Key, Field(min_length=1)]]
"""The key that each button stands for, by the button's number."""
_BUTTONS_EXAMPLE = """buttons, such as { 1 = "f", 2 = "j" }. 'yoked check' shows their numbers."""


class ScreenSettings(Settings):
    """The ``[screen]`` table."""

    number: int = Field(0, ge=0)
    width_cm: float | None = Field(None, ge=5, le=1000)
    distance_cm: float | None = Field(None, ge=5, le=2000)
    refresh_hz: float | None = Field(None, ge=20, le=2000)
    delay_s: float | None = Field(None, ge=-0.5, le=0.5)
    jitter_s: float | None = Field(None, ge=0, le=0.5)
    photodiode: Literal["none", "top-left", "top-right", "bottom-left", "bottom-right"] = "none"
    photodiode_px: int = Field(60, ge=1, le=10_000)

    @property
    def missing(self) -> list[str]:
        """What must still be filled in before people can be tested."""
        needed = ("width_cm", "distance_cm", "refresh_hz")
        return [name for name in needed if getattr(self, name) is None]


class LuminanceSettings(Settings):
    """The ``[luminance]`` table: photometer readings of each primary alone."""

    measured: str = ""
    levels: tuple[int, ...] = ()
    red_cd_m2: tuple[float, ...] = ()
    green_cd_m2: tuple[float, ...] = ()
    blue_cd_m2: tuple[float, ...] = ()

    @property
    def readings(self) -> tuple[tuple[float, ...], ...]:
        """Red, green and blue, in that order."""
        return self.red_cd_m2, self.green_cd_m2, self.blue_cd_m2

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.levels and not any(self.readings):
            return self
        _sort_rows(self, "levels", "red_cd_m2", "green_cd_m2", "blue_cd_m2")
        if len(self.levels) < 3 or self.levels[0] != 0 or self.levels[-1] != 255:
            raise ValueError("levels must be three or more values, from 0 to 255.")
        for primary, values in zip(("red", "green", "blue"), self.readings, strict=True):
            if values[0] < 0 or not _rising(values):
                raise ValueError(f"{primary}_cd_m2 must start at 0 or above, and rise with levels.")
        return self


class SoundSettings(Settings):
    """The ``[sound]`` table."""

    device: str = ""
    rate_hz: int = Field(48_000, ge=8000, le=384_000)
    exclusive: bool = False
    buffer_s: float = Field(0.1, gt=0, le=1)
    delay_s: float | None = Field(None, ge=-0.5, le=0.5)
    jitter_s: float | None = Field(None, ge=0, le=0.5)
    measured: str = ""
    reference_db_spl: float | None = Field(None, ge=20, le=120)
    response_hz: tuple[Positive, ...] = ()
    response_db: tuple[float, ...] = ()

    @model_validator(mode="after")
    def _paired(self) -> Self:
        _sort_rows(self, "response_hz", "response_db")
        if self.exclusive and not self.device:
            # The default device is often the very sound server that exclusive use suspends.
            raise ValueError("exclusive needs a device: name the sound card itself.")
        return self


class TriggerSettings(Settings):
    """The ``[triggers]`` table."""

    kind: Literal["none", "serial", "parallel", "lsl"] = "none"
    port: str = Field("", coerce_numbers_to_str=True)
    baud: int = Field(115_200, gt=0)
    pulse_s: float = Field(0.01, gt=0, le=0.025)
    wait_s: float = Field(30.0, ge=0)

    @model_validator(mode="after")
    def _named(self) -> Self:
        if self.kind != "none" and not self.port:
            raise ValueError(f"{self.kind} triggers need a port.")
        if self.kind == "none" and self.port:
            raise ValueError('a port is given, so set kind to "serial", "parallel" or "lsl".')
        return self


class ButtonBoxSettings(Settings):
    """The ``[button_box]`` table."""

    port: str = Field("", coerce_numbers_to_str=True)
    baud: int = Field(115_200, gt=0)
    protocol: Literal["bytes", "bits", "xid"] = "bytes"
    buttons: ButtonKeys = Field(default_factory=dict)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.port) != bool(self.buttons):
            raise ValueError(f"a box needs both a port and {_BUTTONS_EXAMPLE}")
        return self


class GamepadSettings(Settings):
    """The ``[gamepad]`` table."""

    name: str = ""
    buttons: ButtonKeys = Field(default_factory=dict)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.name and not self.buttons:
            raise ValueError(f"a gamepad needs {_BUTTONS_EXAMPLE}")
        return self


class Rig(Settings):
    """The whole of ``rig.toml``. The template's copy explains each setting."""

    name: str = ""
    mains_hz: Literal[50, 60] | None = None
    screen: ScreenSettings = Field(default_factory=ScreenSettings)
    luminance: LuminanceSettings = Field(default_factory=LuminanceSettings)
    sound: SoundSettings = Field(default_factory=SoundSettings)
    triggers: TriggerSettings = Field(default_factory=TriggerSettings)
    button_box: ButtonBoxSettings = Field(default_factory=ButtonBoxSettings)
    gamepad: GamepadSettings = Field(default_factory=GamepadSettings)

    @property
    def button_keys(self) -> set[str]:
        """The keys that buttons stand for."""
        return {*self.button_box.buttons.values(), *self.gamepad.buttons.values()}

    @model_validator(mode="after")
    def _own_ports(self) -> Self:
        if self.triggers.kind == "serial" and self.triggers.port == self.button_box.port:
            raise ValueError("[button_box] and [triggers] each need a port of their own.")
        return self


def read_rig(path: Path) -> Rig:
    """Read and check a rig's file."""
    return validate(Rig, read_toml(path), str(path))


def _sort_rows(settings: Settings, key: str, *readings: str) -> None:
    """Order lists of readings by the list of what was measured, while they are being validated."""
    keys = getattr(settings, key)
    if len(set(keys)) < len(keys):
        raise ValueError(f"{key} holds a value twice.")
    for name in (*readings, key):
        if len(values := getattr(settings, name)) != len(keys):
            raise ValueError(
                f"{name} has {len(values)} values, and needs one for each of the {len(keys)} in "
                f"{key}. Decimals take a point, as in 0.5."
            )
        vars(settings)[name] = tuple(value for _, value in sorted(zip(keys, values, strict=True)))


def _rising(values: tuple[float, ...]) -> bool:
    return all(first < second for first, second in pairwise(values))
