"""What a replication is asked for, and what it gives back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from yoked.core.jobs import JobMap
from yoked.report.page import Section
from yoked.stats.intervals import Interval
from yoked.study.folder import Study

Verdict = Literal["reproduced", "not reproduced", "not testable"]


@dataclass(frozen=True)
class Request:
    """How to run. `jobs` keeps finished jobs, so an interrupted run continues."""

    out: Path
    quick: bool
    study: Study | None
    seed: int
    jobs: JobMap


@dataclass(frozen=True)
class Claim:
    """One claim of a paper, with the measured value and its 95% interval or its range."""

    claim: str
    published: str
    verdict: Verdict
    measured: float = math.nan
    low: float = math.nan
    high: float = math.nan
    note: str = ""
    """What was measured, in which unit, and how the verdict follows."""


@dataclass(frozen=True)
class Replication:
    """A paper's claims, and the report's further sections."""

    title: str
    provenance: str
    simulated: bool
    claims: Sequence[Claim]
    sections: Sequence[Section]


def judged(claim: str, published: str, value: Interval, holds: bool, note: str) -> Claim:
    """Return a claim that could be tested, with the value on which its verdict rests."""
    verdict: Verdict = "reproduced" if holds else "not reproduced"
    return Claim(claim, published, verdict, value.mean, value.low, value.high, note)
