"""Set yoked up in .venv if need be, then run it. Needs only the standard library.

python3 run.py demo           any yoked command works here
python3 run.py test [ARGS]    the tests; arguments go to pytest
python3 run.py lint           ruff, mypy and the order of imports
python3 run.py bench [NAME]   the benchmarks
"""

import hashlib
import os
import shutil
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(PROGRAMS / "python")
LOCK = ROOT / "requirements.lock"
PEERS = ROOT / "benchmarks" / "peers.txt"
# Exactly this release, and outside the lock: a range would draw in gigabytes of CUDA packages.
TORCH = "torch==2.13.0"

# Debian's packages, each with a program or library that shows it to be there.
WINDOW_LIBRARIES = {"libgl1": "GL", "libglu1-mesa": "GLU", "libportaudio2": "portaudio"}
TEST_PROGRAMS = {
    "xvfb": "Xvfb",
    "xdotool": "xdotool",
    "pulseaudio": "pulseaudio",
    "pulseaudio-utils": "parec",
    "iproute2": "ip",
}


def pip_install(*arguments: object) -> None:
    options = ["--quiet", "--no-compile", "--disable-pip-version-check"]
    if subprocess.call([PYTHON, "-m", "pip", "install", *options, *map(str, arguments)]):
        sys.exit("Setting up failed, as pip says above. Run this command again to retry.")


def set_up() -> None:
    inputs = f"{ROOT} {TORCH}".encode() + LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    stamp, digest = VENV / "lock.stamp", hashlib.sha256(inputs).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    print("Setting up .venv. This takes a few minutes, once.", flush=True)
    if subprocess.call([sys.executable, "-m", "venv", str(VENV)]):
        sys.exit("Python's venv module is missing. On Debian: apt-get install python3-venv")
    print("1 of 3: the locked libraries", flush=True)
    # --no-deps keeps out what the lock leaves out on purpose.
    pip_install("--no-deps", "--requirement", LOCK)
    print("2 of 3: PyTorch", flush=True)
    pip_install(TORCH, "--constraint", LOCK)
    print("3 of 3: yoked", flush=True)
    pip_install("--no-deps", "--editable", ROOT)
    stamp.write_text(digest)


def name_missing_packages(*, testing: bool) -> None:
    missing = [name for name, library in WINDOW_LIBRARIES.items() if not find_library(library)]
    if testing:
        missing += [name for name, program in TEST_PROGRAMS.items() if not shutil.which(program)]
    if missing:
        effect = "Some tests will be skipped" if testing else "A window or sound may fail"
        print(f"{effect} without these system packages: {' '.join(missing)}", file=sys.stderr)


def commands(name: str, arguments: list[str]) -> list[list[str]]:
    if name == "test":
        workers = [] if arguments else ["--numprocesses=auto", "--maxprocesses=4"]
        return [[PYTHON, "-m", "pytest", "--dist=loadfile", *workers, *arguments]]
    if name == "lint":
        checks = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
        return [[str(PROGRAMS / program), *rest] for program, *rest in checks]
    if name == "bench":
        pip_install("--no-deps", "--requirement", PEERS)
        return [[PYTHON, "-m", "benchmarks", *arguments]]
    return [[PYTHON, "-m", "yoked", name, *arguments]]


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is run before anything is installed)
        sys.exit(f"yoked needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    name, *arguments = sys.argv[1:]
    set_up()
    if sys.platform == "linux" and name in ("test", "run", "check"):
        name_missing_packages(testing=name == "test")
    folder = ROOT if name in ("test", "lint", "bench") else None
    for command in commands(name, arguments):
        if status := subprocess.call(command, cwd=folder):
            return status
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
