"""Sit a rehearsal on Windows' Python under Wine, with real keys, kills and a locked journal.

Run it on Linux, with Xvfb and xdotool, and give the command that starts that Python:

    python -m benchmarks.check_windows wine /path/to/python.exe
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from tests.lab import operating
from yoked.lab.journal import read_journal
from yoked.study.creation import init
from yoked.study.folder import Study

KEYS = "jffjjfjf"
N_DONE_AT_KILLS = (2, 5)
DESIGN = {"blocks": "N", "n_block_trials": len(KEYS), "n_practice": 0, "n_staircase": 0}
DESIGN |= {"n_bars": 20, "target_s": 3.0}

# As a virus scanner does: it shares the file with nobody, here for 2 s of every 2.5.
HOLDER = """
import _winapi, contextlib, pathlib, sys, time
journal, stop = map(pathlib.Path, sys.argv[1:])
print("ready", flush=True)
while not stop.exists():
    with contextlib.suppress(OSError):
        held = _winapi.CreateFile(
            str(journal), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0
        )
        print("held", flush=True)
        time.sleep(2)
        _winapi.CloseHandle(held)
    time.sleep(0.5)
"""


@contextmanager
def virtual_screen() -> Iterator[Mapping[str, str]]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1000x720x24"]
    with subprocess.Popen([*command, "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        finally:
            server.terminate()


def sit(
    study: Study, python: Sequence[str], screen: Mapping[str, str], first: int, last: int
) -> None:
    """Answer these trials, and kill the session in the next if there is one."""
    with operating.rehearsal(study, screen, python=python, resume=first > 0) as (process, windows):
        for n_done, window in enumerate(windows, first):
            if n_done == last:
                # Windows' own way to kill, which gives a process no chance to tidy up.
                kill = [*python, "-c", f"import os; os.kill({window['pid']}, 9)"]
                subprocess.run(kill, env=screen, check=True)
                break
            time.sleep(0.3)
            operating.xdotool(screen, "key", KEYS[n_done])
        assert (process.wait(60) == 0) == (last == len(KEYS)), (first, process.returncode)


def main(*python: str) -> None:
    with tempfile.TemporaryDirectory() as folder, virtual_screen() as screen:
        root = Path(folder) / "Zoë Müller" / "étude 日本 1"
        study = init(root, task="flicker", seed=1, design=DESIGN)
        (root / "rig.toml").write_text(operating.RIG)
        path, stop = root / "simulated/sub-rehearsal001/ses-1/journal.jsonl", Path(folder) / "stop"
        holding = [*python, "-c", HOLDER, path, stop]
        with subprocess.Popen(holding, env=screen, stdout=subprocess.PIPE, text=True) as holder:
            # Whichever process starts Wine's services never seems to end, so let it be the holder.
            holder.stdout.readline()
            try:
                kept, first = b"", 0
                for last in (*N_DONE_AT_KILLS, len(KEYS)):
                    sit(study, python, screen, first, last)
                    assert path.read_bytes().startswith(kept)
                    assert len(read_journal(path).rows) == last
                    kept, first = path.read_bytes(), last
            finally:
                stop.touch()
            n_locks = holder.stdout.read().count("held")
        journal = read_journal(path)
    choices = dict(zip(study.task.keys, study.task.choices, strict=True))
    assert [row["choice"] for row in journal.rows] == [choices[key] for key in KEYS]
    assert len(journal.runs) == len(N_DONE_AT_KILLS) + 1
    assert n_locks > len(KEYS)
    print(
        f"All {len(KEYS)} key presses are in the journal, after {len(N_DONE_AT_KILLS)} kills and "
        f"{n_locks} locks of 2 s, in {root.relative_to(folder)}."
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
