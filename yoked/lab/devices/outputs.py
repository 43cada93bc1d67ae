"""Which of PortAudio's devices a rig's `device` means."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

WASAPI = "Windows WASAPI"
_ALSA_DEFAULTS = ("default", "pulse", "pipewire")


class Output(NamedTuple):
    """A device that can play stereo."""

    number: int
    device: str
    interface: str

    @property
    def name(self) -> str:
        """As the check prints it, and the journal keeps it."""
        return f"{self.device} ({self.interface})"


def usable_outputs(devices: Iterable[Mapping[str, Any]], platform: str) -> list[Output]:
    """Windows lists each card under several interfaces, of which only WASAPI keeps time."""
    stereo = [
        Output(int(each["DeviceIndex"]), each["DeviceName"], each["HostAudioAPIName"])
        for each in devices
        if each["NrOutputChannels"] >= 2
    ]
    return [each for each in stereo if platform != "win32" or each.interface == WASAPI]


def choose_output(outputs: list[Output], wanted: str) -> Output | None:
    """Return the output with this name or part of it. None leaves the default to the driver."""
    if not (wanted := wanted.strip()):
        # Left to itself, Psychtoolbox can pass over these for a bare card, at another volume.
        alsa = {each.device: each for each in outputs if each.interface == "ALSA"}
        return next((alsa[name] for name in _ALSA_DEFAULTS if name in alsa), None)
    partly = [each for each in outputs if wanted.lower() in each.name.lower()]
    wholly = [each for each in partly if wanted.lower() in (each.device.lower(), each.name.lower())]
    if not partly:
        raise unknown_name("sound device", wanted, [each.name for each in outputs])
    if len(partly) > 1 and not wholly:
        raise YokedError(
            f"The sound device '{wanted}' could be {' or '.join(each.name for each in partly)}. "
            "Give more of its name as device under [sound] in the rig's file."
        )
    return (wholly or partly)[0]
