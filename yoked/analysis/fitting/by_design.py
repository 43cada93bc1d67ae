"""Fits of sessions that had different designs, such as different deadlines."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from yoked.analysis.fitting.fits import Fits
from yoked.analysis.fitting.likelihood import free_parameters
from yoked.analysis.fitting.ranking import PERSON
from yoked.core.observer import Observer
from yoked.core.table import SESSION_KEY


@dataclass(frozen=True, eq=False)
class _JoinedFits(Fits):
    parts: Mapping[tuple[str, int], Fits] = field(repr=False)
    """By participant and session."""

    def _fitted(self, row: Mapping[str, Any]) -> Observer:
        part = self.parts[row["participant"], row["session"]]
        return dataclasses.replace(part, joined=self.joined)._fitted(row)


def join_fits(parts: Sequence[Fits]) -> Fits:
    """Join the designs' fits. Each session keeps the observers that suit its design."""
    table = pd.concat([part.table for part in parts])
    covariates = [part.covariates for part in parts if part.covariates is not None]
    return _JoinedFits(
        table.sort_values(list(SESSION_KEY), kind="stable", ignore_index=True),
        parts[0].observers,
        sorted(key for part in parts for key in part.sessions),
        parts[0].interval,
        {(key.participant, key.session): part for part in parts for key in part.sessions},
        covariates=pd.concat(covariates).groupby(level=PERSON).first() if covariates else None,
        left_out=sum((Counter(part.left_out) for part in parts), Counter()),
    )


def design_dependent(by_design: Sequence[Sequence[Observer]]) -> list[str]:
    """Name the observers whose fixed values differ by design, given each design's observers."""
    return [
        first.name
        for first, *others in zip(*by_design, strict=True)
        if any(_fixed_values(other) != _fixed_values(first) for other in others)
    ]


def _fixed_values(observer: Observer) -> list[str]:
    free = free_parameters(observer)
    fields = dataclasses.fields(observer)  # type: ignore[arg-type]
    values = (getattr(observer, each.name) for each in fields if each.name not in free)
    return [str(_fixed_values(v)) if isinstance(v, Observer) else repr(v) for v in values]
