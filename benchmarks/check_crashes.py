"""Kill rehearsals with SIGKILL at random moments, and check that each resumes unharmed.

Usage: python -m benchmarks.check_crashes [N]
"""

import os
import sys
import tempfile
from pathlib import Path

from tests.lab.crashing import N_TRIALS, crash_and_resume
from yoked.support.progress import track


def main(n_kills: int = 50) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    with tempfile.TemporaryDirectory() as folder:
        seeds = track(range(n_kills), total=n_kills, label="Killing and resuming")
        n_kept = [crash_and_resume(Path(folder), seed, environment) for seed in seeds]
    print(
        f"{n_kills} rehearsals, killed after {min(n_kept)} to {max(n_kept)} of {N_TRIALS} trials "
        f"({len(set(n_kept))} different counts), all resumed to the identical sequence."
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
