"""What a merge is going to do. All of it is worked out before anything is written."""

import filecmp
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path


@dataclass
class Changes:
    """Steps that can each be repeated, what to tell the user, and what forbids the merge."""

    steps: list[Callable[[], object]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    def do(self, step: Callable[..., object], *arguments: object) -> None:
        """Add a step."""
        self.steps.append(partial(step, *arguments))


def is_same_file(first: Path, second: Path) -> bool:
    """Compare two files, ignoring the line ends of small ones, which git may have changed."""
    if not (first.is_file() and second.is_file()):
        return False
    if max(first.stat().st_size, second.stat().st_size) < 1e6:
        return first.read_bytes().splitlines() == second.read_bytes().splitlines()
    return filecmp.cmp(first, second)
