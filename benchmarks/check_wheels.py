"""Check that the lock resolves from wheels alone for Windows x64 and Apple silicon.

Usage: python -m benchmarks.check_wheels [PATH_OF_UV]

It needs uv, since pip reads markers for the machine that it runs on and not for the target.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

LOCK = Path(__file__).resolve().parents[1] / "requirements.lock"
TARGETS = {"Windows x64": "x86_64-pc-windows-msvc", "Apple silicon": "aarch64-apple-darwin"}


def main(uv: str = "uv") -> None:
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    for name, target in TARGETS.items():
        for python in ("3.11", "3.12"):
            with tempfile.TemporaryDirectory() as folder:
                command = [uv, "pip", "install", "--dry-run", "--no-deps", "--only-binary", ":all:"]
                command += ["--python-platform", target, "--python-version", python]
                command += ["--python", sys.executable, "--target", folder, "-r", str(LOCK)]
                done = subprocess.run(command, env=environment, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{name}, Python {python}:\n{done.stderr}")
            print(f"{name}, Python {python}: {done.stderr.count(' + ')} wheels")


if __name__ == "__main__":
    main(*sys.argv[1:])
