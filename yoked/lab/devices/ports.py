"""Trigger ports, and the line that times their pulses in frames."""

import math
import os
import socket
import time
from abc import ABC, abstractmethod
from contextlib import suppress

from yoked.lab.devices.window import load_psychopy
from yoked.lab.rig import TriggerSettings
from yoked.support.errors import YokedError, require_extra
from yoked.support.progress import console


class Port(ABC):
    """Where trigger codes go. Opening or writing raises if the other end is not there."""

    pulsed = True
    """Whether a code stays on the wires until 0 is written."""
    remedy: str

    @abstractmethod
    def __init__(self, settings: TriggerSettings) -> None: ...

    @abstractmethod
    def write(self, code: int) -> None:
        """Send one code."""

    @abstractmethod
    def close(self) -> None:
        """Give the port back."""


class SerialPort(Port):
    """One bare byte a code. PsychoPy's serial device adds a newline, which a box reads as 10."""

    remedy = "Check the trigger box's cable, the port's name, and that no other program holds it."

    def __init__(self, settings: TriggerSettings) -> None:
        require_extra("lab", "serial")
        from serial import Serial

        self._serial = Serial(settings.port, settings.baud, write_timeout=0.1, exclusive=True)
        self.write(0)  # a box can start with every wire high, which would hide the first code

    def write(self, code: int) -> None:
        self._serial.write(bytes([code]))

    def close(self) -> None:
        self._serial.close()


class ParallelPort(Port):
    """The eight data pins of a parallel port."""

    remedy = (
        "On Linux, name a device such as /dev/parport0, join the group lp and unload the lp "
        "module. On Windows, give an address such as 0x378 and install the InpOut driver."
    )

    def __init__(self, settings: TriggerSettings) -> None:
        load_psychopy()
        from psychopy import parallel

        if parallel.ParallelPort is None:
            raise LookupError("no driver was found")
        is_address = os.name == "nt"
        self._port = parallel.ParallelPort(int(settings.port, 0) if is_address else settings.port)
        # Windows writes to any address without complaint, so only reading back shows a port.
        self.write(0)
        if self._port.readData() != 0:
            raise LookupError("nothing answers there")

    def write(self, code: int) -> None:
        self._port.setData(code)

    def close(self) -> None:
        del self._port


class LslPort(Port):
    """A Lab Streaming Layer stream of integer markers."""

    pulsed = False
    remedy = "Start recording that stream, as in LabRecorder, and keep it recording."

    def __init__(self, settings: TriggerSettings) -> None:
        require_extra("lab", "pylsl")
        import pylsl

        # With a steady source ID, a recorder finds the stream again when a session is resumed.
        source = f"yoked-{settings.port}-{socket.gethostname()}"
        info = pylsl.StreamInfo(settings.port, "Markers", 1, pylsl.IRREGULAR_RATE, "int32", source)
        self._outlet = pylsl.StreamOutlet(info)
        console.print(f"Waiting {settings.wait_s:g} s for a recorder of '{settings.port}' ...")
        self._outlet.wait_for_consumers(settings.wait_s)
        self._require_recorder()

    def write(self, code: int) -> None:
        self._require_recorder()
        self._outlet.push_sample([code])

    def close(self) -> None:
        time.sleep(0.2)  # a thread sends the markers, and would be stopped short of the last
        del self._outlet

    def _require_recorder(self) -> None:
        if not self._outlet.have_consumers():
            raise LookupError("nothing is recording it")


PORTS: dict[str, type[Port]] = {"serial": SerialPort, "parallel": ParallelPort, "lsl": LslPort}


class TriggerLine:
    """Sends codes on flips. A pulse lasts whole frames, and as many at 0 follow it."""

    def __init__(self, settings: TriggerSettings) -> None:
        self._settings, self._port = settings, None
        self._n_pulse = self._n_busy = 0
        if settings.kind != "none":
            try:
                self._port = PORTS[settings.kind](settings)
                if self._port.pulsed:  # it has just gone to 0, which the amplifier must see
                    time.sleep(settings.pulse_s)
            except YokedError:
                raise
            except Exception as error:  # each driver has its own kinds
                raise self._failure("cannot be opened", error) from error

    def count_frames_at(self, rate_hz: float) -> None:
        """Set the length of pulses, once the frame rate is known."""
        if self._port and self._port.pulsed:
            self._n_pulse = max(1, math.ceil(self._settings.pulse_s * rate_hz - 0.05))

    @property
    def n_frames_a_code(self) -> int:
        """How many flips apart two codes must be."""
        return 2 * self._n_pulse

    def is_free(self, *, in_frames: int = 0) -> bool:
        """Say whether a code could go out now, or so many flips from now."""
        return self._n_busy <= in_frames

    def send(self, code: int) -> None:
        """Send a code at once."""
        self._write(code)
        self._n_busy = self.n_frames_a_code

    def pass_frame(self) -> None:
        """Note a flip that had no code of its own, and end the pulse if it is time."""
        if self._n_busy:
            self._n_busy -= 1
            if self._n_busy == self._n_pulse:
                self._write(0)

    def close(self) -> None:
        """Leave the wires at 0, if the port is still there."""
        if self._port:
            if self._n_busy > self._n_pulse:
                with suppress(YokedError):
                    self._write(0)
            self._port.close()

    def _write(self, code: int) -> None:
        try:
            if self._port:
                self._port.write(code)
        except Exception as error:
            raise self._failure("has stopped working", error) from error

    def _failure(self, what: str, error: Exception) -> YokedError:
        kind, port = self._settings.kind, self._settings.port
        return YokedError(f"The {kind} trigger port '{port}' {what}: {error}. {PORTS[kind].remedy}")
