"""The sound card, through Psychtoolbox's own stream, which can start at a set time."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.window import require_drivers
from yoked.lab.rig import SoundSettings
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

_NOTICE_MARGIN_S = 0.05


class Speaker:
    """Two channels of one device. PsychoPy's Sound would open every channel that it offers."""

    notice_s: float
    """How far ahead a start must be scheduled to be on time."""

    def __init__(self, settings: SoundSettings, clock: Clock) -> None:
        require_drivers("psychtoolbox")
        from psychtoolbox import PsychPortAudio, audio

        self._clock, self.name = clock, settings.device or "the default device"
        audio.verbosity(0)
        with self._explained():
            if not settings.exclusive:
                PsychPortAudio("EngineTunables", None, None, None, 0)  # leave sound servers be
            outputs = {
                int(device["DeviceIndex"]): f"{device['DeviceName']} ({device['HostAudioAPIName']})"
                for device in audio.get_devices() or ()
                if device["NrOutputChannels"] >= 2
            }
            chosen = [i for i, name in outputs.items() if settings.device.lower() in name.lower()]
            if not outputs:
                raise LookupError("there is no stereo output")
            if not chosen:
                raise unknown_name("sound device", settings.device, outputs.values())
            self._stream = audio.Stream(
                device_id=chosen[0] if settings.device else [],
                mode=1,
                latency_class=2 if settings.exclusive else 1,
                freq=settings.rate_hz,
                channels=2,
                suggested_latency=settings.buffer_s,
            )
            self.name = outputs[int(self._stream.status["OutDeviceIndex"])]
            latency = max(self._stream.status["PredictedLatency"], settings.buffer_s)
            self.notice_s = latency + _NOTICE_MARGIN_S
        # The first start of a stream is slow, so it is spent on silence.
        self.play(np.zeros(settings.rate_hz // 100, np.float32))

    def load(self, samples: NDArray[np.float32]) -> None:
        """Stop, and take a buffer: mono, or of shape (samples, 2)."""
        stereo = samples if samples.ndim == 2 else np.column_stack([samples, samples])
        with self._explained():
            self._stream.stop()
            self._stream.fill_buffer(stereo)

    def start(self, when: float) -> None:
        """Have the buffer begin at a time on the run's clock, or as soon after it as can be."""
        with self._explained():
            self._stream.start(when=when + self._clock.device_offset())

    def play(self, samples: NDArray[np.float32]) -> None:
        """Start a buffer now."""
        self.load(samples)
        self.start(self._clock.now())

    def started(self) -> float | None:
        """Return when the driver says that the buffer began, or None. It is no measurement."""
        with self._explained():
            start = self._stream.status["StartTime"]
        return start - self._clock.device_offset() if start else None

    def n_underruns(self) -> int:
        """Return how often the driver has run out of samples since the buffer began."""
        with self._explained():
            return int(self._stream.status["XRuns"])

    def close(self) -> None:
        """Fall silent, and give the device back."""
        self._stream.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except YokedError:
            raise
        except Exception as error:  # Psychtoolbox raises nothing more exact
            cause = str(error).strip().rstrip(".")
            raise YokedError(
                f"Cannot play sound on {self.name}: {cause}. Check that it is plugged in and free, "
                "and device, rate_hz and exclusive under [sound] in the rig's file."
            ) from error
