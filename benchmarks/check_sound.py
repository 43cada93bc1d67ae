"""When sounds really begin, by a recording of a private PulseAudio server's virtual sink.

For each buffer length, clicks are scheduled as a trial's sound is: the least notice ahead that
the speaker asks for, while the last buffer still plays. The sink's samples are put on the
scheduling clock by when they arrive at the recorder, so the driver's own account plays no part.

The first click comes WAIT_S (10) after the device opens, as a first trial comes after the
instructions. With 0, it shows how PulseAudio's estimate of its delay wanders before it settles.

Usage: python -m benchmarks.check_sound [N_SOUNDS [WAIT_S]]
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.speaker import Speaker
from yoked.lab.rig import SoundSettings

RATE_HZ = 48_000
BUFFERS_S = (0.05, 0.1, 0.15, 0.2, 0.3)
LIMIT_MS = 5


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def sound_server(folder):
    socket = Path(folder, "socket")
    os.environ.update(HOME=folder, XDG_RUNTIME_DIR=folder, PULSE_SERVER=f"unix:{socket}")
    os.environ["JACK_NO_START_SERVER"] = "1"
    sink = f"sink_name=ears rate={RATE_HZ} channels=2 format=float32le norewinds=1"
    command = [
        *["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"],
        f"--load=module-null-sink {sink}",
        f"--load=module-native-protocol-unix socket={socket} auth-anonymous=1",
    ]
    with started(command) as server:
        while not socket.exists():
            assert server.poll() is None, "the sound server did not start"
            time.sleep(0.05)
        yield


@contextmanager
def recording(clock):
    """Gives a list that fills with each chunk's time of arrival and its bytes."""
    chunks = []
    form = ["--format=float32le", f"--rate={RATE_HZ}", "--channels=2", "--latency-msec=4"]
    with started(["parec", "-d", "ears.monitor", *form], stdout=subprocess.PIPE) as recorder:

        def listen():
            while chunk := os.read(recorder.stdout.fileno(), 1 << 16):
                chunks.append((clock.now(), chunk))

        (thread := threading.Thread(target=listen)).start()
        time.sleep(1)
        try:
            yield chunks
        finally:
            recorder.terminate()
            thread.join()


def heard_clicks(chunks):
    """Return each click's time, by its number, which its height gives."""
    arrivals, parts = zip(*chunks, strict=True)
    firsts = np.cumsum([0, *map(len, parts[:-1])]) // 8
    content = b"".join(parts)
    left = np.frombuffer(content[: len(content) // 8 * 8], np.float32)[::2]
    zeros = np.array(arrivals) - firsts / RATE_HZ

    def time_of(sample):
        # The sink makes a chunk as its first sample falls due, and delays only add, so the quickest
        # chunks give its clock. That drifts, so only those nearby are used.
        return np.quantile(zeros[np.abs(firsts - sample) < RATE_HZ], 0.02) + sample / RATE_HZ

    return {round(left[at] * 1000): time_of(at) for at in np.flatnonzero(left > 5e-4)}


def measure(buffer_s, n_sounds, wait_s):
    clock, rng, due, call_s, n_gaps = Clock(), np.random.default_rng(0), {}, [], 0
    settings = SoundSettings(buffer_s=buffer_s)
    with recording(clock) as chunks, closing(Speaker(settings, clock)) as speaker:
        time.sleep(wait_s)
        for number in range(1, n_sounds + 1):
            samples = np.zeros(2 * RATE_HZ, np.float32)
            samples[0] = number / 1000
            before = clock.now()
            speaker.load(samples)
            due[number] = clock.now() + speaker.notice_s
            speaker.start(due[number])
            call_s.append(clock.now() - before)
            clock.sleep_until(due[number] + rng.uniform(0.05, 0.15))
            n_gaps += bool(speaker.n_underruns())
        time.sleep(0.5)
    heard = heard_clicks(chunks)
    late_ms = 1000 * np.array([heard.get(number, np.inf) - at for number, at in due.items()])
    print(
        f"{buffer_s:8.2f} {speaker.notice_s:8.3f} {np.median(late_ms):9.1f} {late_ms.min():8.1f} "
        f"{late_ms.max():6.1f} {np.sum(np.abs(late_ms) > LIMIT_MS):5} {n_gaps:4} "
        f"{1000 * max(call_s):15.1f}",
        flush=True,
    )
    return bool(np.abs(late_ms).max() <= LIMIT_MS)


def main(n_sounds=20, wait_s=10):
    print(f"{n_sounds} sounds each; load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    print("buffer_s notice_s median_ms earliest latest n_off gaps longest_call_ms")
    with tempfile.TemporaryDirectory() as folder, sound_server(folder):
        on_time = [measure(buffer_s, n_sounds, wait_s) for buffer_s in BUFFERS_S]
    sys.exit(None if all(on_time) else f"Some onsets were over {LIMIT_MS} ms off.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
