"""What a replication is asked for, and what it gives back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from yoked.core.jobs import JobMap
from yoked.report.page import Section
from yoked.study.folder import Study

Verdict = Literal["reproduced", "not reproduced", "inconclusive", "not comparable", "not testable"]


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
    """One claim of a paper: a row of ``claims.tsv``. `verdicts.judged` makes most of them."""

    claim: str
    published: str
    verdict: Verdict
    measured: float = math.nan
    low: float = math.nan
    high: float = math.nan
    rule: str = ""
    """Where the value must lie."""
    control: str = ""
    """What was measured in the same way, although the claim should not hold of it."""
    control_measured: float = math.nan
    control_low: float = math.nan
    control_high: float = math.nan
    control_passes: bool | None = None
    note: str = ""
    """What was measured, and in which unit."""


@dataclass(frozen=True)
class Replication:
    """A paper's claims, and the report's further sections."""

    title: str
    provenance: str
    simulated: bool
    claims: Sequence[Claim]
    sections: Sequence[Section]
