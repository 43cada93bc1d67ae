"""Running a command in a forked process, and making it fail at an exact file operation."""

import errno
import io
import os
import resource
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from yoked.cli import main as yoked_main

_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir")


def invoke(command: str) -> int:
    """Run a command in this process, as the shell would, and return its exit status."""
    one_job = "demo simulate fit compare eeg analyze train dissect recover power replicate"
    words = command.split()
    sys.argv = ["yoked", *words, *["--jobs", "1"] * (words[0] in one_job.split())]
    try:
        yoked_main()
    except SystemExit as ending:
        if isinstance(ending.code, str):
            print(ending.code, file=sys.stderr)
        return 1 if isinstance(ending.code, str) else ending.code or 0
    return 0


def quietly(command: str, *, may_refuse: bool = False) -> None:
    with redirect_stdout(said := io.StringIO()), redirect_stderr(said):
        assert not invoke(command) or may_refuse, f"{command}: {said.getvalue()}"


class Child:
    """A command in a process of its own, which meets `fault` at its file operation `moment`."""

    def __init__(self, command: str, fault: Callable[[], None] | None = None, moment: int = 0):
        output, writing = os.pipe()
        sys.stdout.flush()
        if pid := os.fork():
            os.close(writing)
            self.pid, self._output = pid, output
            return
        self._fault, self._moment, self._here, self._n_seen = fault, moment, str(Path.cwd()), 0
        try:
            os.dup2(writing, 1)
            os.dup2(writing, 2)
            # The old streams may believe that they write to a file, and try to seek.
            sys.stdout = sys.stderr = os.fdopen(writing, "w", buffering=1)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            sys.addaudithook(self._count)
            status = invoke(command)
            print(f"{self._n_seen} operations", flush=True)
        except BaseException:
            traceback.print_exc()
            status = 1
        os._exit(status)

    def _count(self, event: str, arguments: tuple) -> None:
        if event in _CHANGES or (event == "open" and arguments[2] & _WRITING):
            path = arguments[0]
            if isinstance(path, int) or not str(Path(path).absolute()).startswith(self._here):
                return
            if event == "os.mkdir" and Path(path).is_dir():
                return
            self._n_seen += 1
            if self._fault is _read_only or (self._fault and self._n_seen == self._moment):
                self._fault()

    def wait(self) -> tuple[int, str]:
        """Return the exit status, and all that the command said."""
        with os.fdopen(self._output) as output:
            said = output.read()
        assert "Traceback" not in said, said
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1]), said


def _full_disk() -> None:
    """From now on a write stops with an error once its file has 60 bytes."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (60, 60))


def _kill_in_a_write() -> None:
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    _full_disk()


def _read_only() -> None:
    raise OSError(errno.EROFS, os.strerror(errno.EROFS))


STRIKES = {
    "kill": lambda: signal.raise_signal(signal.SIGKILL),
    "interrupt": lambda: signal.raise_signal(signal.SIGINT),
    "full disk": _full_disk,
    "kill in a write": _kill_in_a_write,
    "read-only": _read_only,
}
