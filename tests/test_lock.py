"""requirements.lock, which run.py hands to whichever pip came with the user's Python."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
LOCK = (ROOT / "requirements.lock").read_text("utf-8")


def test_no_marker_compares_the_kernels_version():
    """pip 24 crashes on that wherever it is no Python version, as on most Linux machines."""
    assert "platform_release" not in LOCK


def test_every_dependency_is_locked_at_a_version_that_it_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    locked = {each.name: next(iter(each.specifier)).version for each in here(LOCK.splitlines())}
    for wanted in here([*project["dependencies"], *extras]):
        if wanted.name not in ("torch", "yoked"):
            assert locked[canonicalize_name(wanted.name)] in wanted.specifier, wanted


def here(lines):
    return [each for each in map(Requirement, lines) if not each.marker or each.marker.evaluate()]
