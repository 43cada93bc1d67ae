"""Pass, unknown, warn or fail: the lines of a rig check and of the sheet that closes a session."""

import textwrap
from collections.abc import Iterable
from typing import Literal, NamedTuple

from yoked.support.results import shows

Verdict = Literal["pass", "unknown", "warn", "fail"]
"""What the system cannot tell us is unknown."""
_BEST_FIRST: tuple[Verdict, ...] = ("pass", "unknown", "warn", "fail")


@shows()
class Finding(NamedTuple):
    """One thing that was checked. Unless it passed, the detail ends with what to do.

    Further lines of the detail are for copying, and are not wrapped.
    """

    verdict: Verdict
    name: str
    detail: str

    def __str__(self) -> str:
        opening = f"{self.verdict.upper():<5} {self.name} ".ljust(20)
        text, *lines = (self.detail or "As it should be.").split("\n")
        wrapped = textwrap.fill(
            text,
            100,
            initial_indent=opening,
            subsequent_indent=" " * 20,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return "\n".join([wrapped, *(" " * 22 + line for line in lines)])


def judged(
    name: str, problem: str | None, passed: str = "", *, at_worst: Verdict = "fail"
) -> Finding:
    """Turn a problem, or the lack of one, into a finding."""
    return Finding(at_worst, name, problem) if problem else Finding("pass", name, passed)


def worst(findings: Iterable[Finding]) -> Verdict:
    """Return the verdict on the whole."""
    return max((each.verdict for each in findings), key=_BEST_FIRST.index, default="pass")
