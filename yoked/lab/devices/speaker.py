"""The sound card, through Psychtoolbox's own stream, which can start at a set time."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from numpy.typing import NDArray

from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.outputs import WASAPI, choose_output, usable_outputs
from yoked.lab.devices.window import require_drivers
from yoked.lab.rig import SoundSettings
from yoked.support.errors import YokedError

_NOTICE_MARGIN_S = 0.05
_WARM_UP_S = 0.3
_N_VOICES = 4
_PLAYBACK, _MIXING = 1, 8


class Speaker:
    """Two channels of one device. PsychoPy's Sound would open every channel that it offers.

    The device runs throughout, and mixes a few voices. Stopping one takes until the driver next
    asks for samples, so a new sound goes to another voice and no frame has to wait.
    """

    notice_s: float
    """How far ahead a start must be scheduled to be on time."""

    def __init__(self, settings: SoundSettings, clock: Clock) -> None:
        require_drivers("psychtoolbox")
        from psychtoolbox import PsychPortAudio, audio

        self._clock, self.name = clock, settings.device or "the default device"
        audio.verbosity(0)
        with self._explained(), ExitStack() as on_failure:
            if not settings.exclusive:
                PsychPortAudio("EngineTunables", None, None, None, 0)  # leave sound servers be
            if not (outputs := usable_outputs(audio.get_devices() or (), sys.platform)):
                raise LookupError("there is no stereo output that can keep time")
            chosen = choose_output(outputs, settings.device)
            self._stream = audio.Stream(
                device_id=chosen.number if chosen else [],
                mode=_PLAYBACK | _MIXING,
                latency_class=2 if settings.exclusive else 1,
                freq=settings.rate_hz,
                channels=2,
                suggested_latency=settings.buffer_s,
            )
            on_failure.callback(self._stream.close)
            number = self._stream.status["OutDeviceIndex"]
            if not (opened := next((each for each in outputs if each.number == number), None)):
                raise LookupError(f"it is none of {', '.join(each.name for each in outputs)}")
            self.name, self._tells_of_gaps = opened.name, opened.interface != WASAPI
            self._voices = deque(audio.Slave(self._stream.handle) for _ in range(_N_VOICES))
            self._playing = self._voices[0]
            self._stream.start(repetitions=0)
            self.notice_s = self._measure_lead(settings.buffer_s) + _NOTICE_MARGIN_S
            on_failure.pop_all()

    def load(self, samples: NDArray[np.float32]) -> None:
        """Stop, and take a buffer: mono, or of shape (samples, 2)."""
        stereo = samples if samples.ndim == 2 else np.column_stack([samples, samples])
        with self._explained():
            self._playing.stop(block_until_stopped=0)
            self._voices.rotate()
            # Filling waits for a voice to stop, which on a dead device it never does.
            deadline = self._clock.now() + 2 * self.notice_s
            while self._voices[0].status["State"]:
                if self._clock.now() > deadline:
                    raise TimeoutError("it has stopped taking samples")
                self._clock.sleep_until(self._clock.now() + 0.002)
            self._voices[0].fill_buffer(stereo)

    def start(self, when: float) -> None:
        """Have the buffer begin at a time on the run's clock, or as soon after it as can be."""
        self._playing = self._voices[0]
        with self._explained():
            self._playing.start(when=when + self._clock.device_offset())

    def play(self, samples: NDArray[np.float32]) -> None:
        """Start a buffer now."""
        self.load(samples)
        self.start(self._clock.now())

    def started(self) -> float | None:
        """Return when the driver says that the buffer began, or None. It is no measurement."""
        with self._explained():
            start = self._playing.status["StartTime"]
        return start - self._clock.device_offset() if start else None

    def n_underruns(self) -> int | None:
        """Return how often the driver ran out of samples in this buffer; None if it never tells."""
        with self._explained():
            return int(self._playing.status["XRuns"]) if self._tells_of_gaps else None

    def close(self) -> None:
        """Fall silent, and give the device back."""
        # Voices go first, or each would later close whatever had been given its number.
        for stream in (*self._voices, self._stream):
            stream.close()

    def _measure_lead(self, buffer_s: float) -> float:
        """Watch how far ahead the driver takes samples, which can be well over what was asked."""
        clock, leads = self._clock, []
        clock.sleep_until(clock.now() + _WARM_UP_S + buffer_s)
        end = clock.now() + _WARM_UP_S + buffer_s
        while clock.now() < end:
            taken_until = self._stream.status["CurrentStreamTime"] - clock.device_offset()
            leads.append(taken_until - clock.now())
            clock.sleep_until(clock.now() + 0.002)
        return max(buffer_s, *leads)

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
