"""Set yoked up in .venv if need be, then run it. Needs only the standard library.

python3 run.py demo           any yoked command works here
python3 run.py test [ARGS]    the tests; arguments go to pytest
python3 run.py lint           ruff, mypy and the order of imports
python3 run.py bench [NAME]   the benchmarks
python3 run.py docs           writes the reference pages from the code
python3 run.py pictures       draws the manual's pictures
"""

from __future__ import annotations  # so that an old Python gets as far as the message for it

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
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
# Imported once in the set-up, or each worker of the first command would compile them for itself.
COMMON_IMPORTS = (
    "matplotlib.pyplot, mne.io, mne.preprocessing.ica, numba, pandas, scipy.signal, "
    "sklearn.decomposition, yoked.steps.order"
)

# Debian's packages, each with a program or library that shows it to be there.
WINDOW_LIBRARIES = {"libgl1": "GL", "libglu1-mesa": "GLU", "libportaudio2": "portaudio"}
TEST_PROGRAMS = {
    "xvfb": "Xvfb",
    "xdotool": "xdotool",
    "pulseaudio": "pulseaudio",
    "pulseaudio-utils": "parec",
    "iproute2": "ip",
}


def pip_install(*arguments: object) -> bool:
    # Compiling all of it would take minutes. Python compiles what is imported, on first use.
    options = ["--quiet", "--no-compile", "--disable-pip-version-check"]
    return subprocess.call([PYTHON, "-m", "pip", "install", *options, *map(str, arguments)]) == 0


def require(*arguments: object) -> None:
    if not pip_install("--no-deps", *arguments):  # the lock leaves some packages out on purpose
        sys.exit("Setting up failed, as pip says above. Run this command again to retry.")


def install_yoked() -> None:
    print("Setting up .venv. This takes a few minutes, once.", flush=True)
    if subprocess.call([sys.executable, "-m", "venv", str(VENV)]):
        sys.exit("Python's venv module is missing. On Debian: apt-get install python3-venv")
    require("--requirement", LOCK)
    require("--editable", ROOT)
    subprocess.call([PYTHON, "-c", f"import {COMMON_IMPORTS}"])


def install_torch() -> None:
    print("Adding PyTorch to .venv, once.", flush=True)
    if not pip_install(TORCH, "--constraint", LOCK):
        print(
            "PyTorch did not install, as pip says above. All that does not need it still works. "
            f"To retry: {PYTHON} -m pip install {TORCH}",
            file=sys.stderr,
        )


def once(step: Callable[[], None], inputs: bytes) -> None:
    """Take a step of the set-up, unless it was already taken with these inputs."""
    stamp, digest = VENV / f"{step.__name__}.stamp", hashlib.sha256(inputs).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        step()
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
        pip_install("--no-deps", "--requirement", PEERS)  # a missing peer costs only its own row
        return [[PYTHON, "-m", "benchmarks", *arguments]]
    if name == "docs":
        return [[PYTHON, "-m", "docs.write_reference"]]
    if name == "pictures":
        return [[PYTHON, "-m", "docs.draw_pictures", *arguments]]
    return [[PYTHON, "-m", "yoked", name, *arguments]]


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is run before anything is installed)
        sys.exit(f"yoked needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    name, *arguments = sys.argv[1:]
    # Nothing is compiled on installing, so with this set every start would compile it all again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    once(install_yoked, bytes(ROOT) + LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes())
    if name != "demo":  # which needs none, and so starts gigabytes sooner
        once(install_torch, TORCH.encode())
    if sys.platform == "linux" and name in ("test", "run", "check"):
        name_missing_packages(testing=name == "test")
    folder = ROOT if name in ("test", "lint", "bench", "docs", "pictures") else None
    for command in commands(name, arguments):
        if status := subprocess.call(command, cwd=folder):
            return status
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
