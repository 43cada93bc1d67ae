"""Fits and twins of a cohort whose sessions had different designs, each by its own."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from yoked.analysis.fitting.fits import Fits
from yoked.analysis.simulation.participants import TwinRuns, twin_responses
from yoked.core.model import TwinSource
from yoked.core.observer import Observer
from yoked.core.table import SESSION_KEY
from yoked.study.cohort import Cohort
from yoked.support.errors import YokedError

Suited = Sequence[tuple[Cohort, Sequence[Observer]]]
"""The sessions of each design, with the same observers suited to that design."""


@dataclass(frozen=True, eq=False)
class _JoinedFits(Fits):
    parts: Mapping[tuple[str, int], Fits] = field(repr=False)
    """By participant and session."""

    def _fitted(self, row: Mapping[str, Any]) -> Observer:
        return self.parts[row["participant"], row["session"]]._fitted(row)


def fit_by_design(
    cohort: Cohort, suited: Suited, fit: Callable[[Cohort, Sequence[Observer]], Fits]
) -> Fits:
    """Fit each design's sessions apart if the observers assume different things of them."""
    if not (dependent := _dependent(suited)):
        return fit(cohort, suited[0][1])
    people = [who for part, _ in suited for who in part.trials["participant"].unique()]
    if len(set(people)) < len(people):
        sharing = [o for o in suited[0][1] if any(p.shared for p in o.parameters().values())]
        if sharing:
            raise YokedError(
                f"'{sharing[0].name}' cannot share a parameter across a person's sessions, since "
                f"those had designs that differ in what '{dependent[0]}' assumes. Remove shared "
                "under [fit], or fit these observers one at a time with --model."
            )
    parts = [fit(part, observers) for part, observers in suited]
    table = pd.concat([part.table for part in parts])
    return _JoinedFits(
        table.sort_values(list(SESSION_KEY), kind="stable", ignore_index=True),
        parts[0].observers,
        sorted(key for part in parts for key in part.sessions),
        parts[0].interval,
        {(key.participant, key.session): part for part in parts for key in part.sessions},
    )


def require_same_assumptions(suited: Suited, analysis: str) -> None:
    """Refuse an analysis that takes one observer for all sessions, if that would be wrong."""
    if dependent := _dependent(suited):
        raise YokedError(
            f"{analysis} of '{dependent[0]}' cannot be done: it assumes one design, such as one "
            "deadline, and these sessions had several. Use 'yoked fit', which takes each session's "
            "own, or leave those of the other designs out under [exclusions]."
        )


def twins_by_design(cohort: Cohort, models: Sequence[TwinSource]) -> TwinRuns:
    """Have the models answer each session, with the design that it had."""
    runs: TwinRuns = {}
    for part in cohort.by_design():
        rows = part.trials.index.to_numpy()
        found = twin_responses(
            part.task,
            models,
            part.trials.reset_index(drop=True),
            seed=cohort.seed("replay"),
            n_repeats=cohort.study.settings.compare.n_repeats,
            jobs=cohort.jobs,
        )
        for name, own in found.items():
            runs.setdefault(name, []).extend(run._replace(rows=rows[run.rows]) for run in own)
    return {
        name: sorted(runs[name], key=lambda run: (run.instance, run.rows[0]))
        for name in sorted(runs)
    }


def _dependent(suited: Suited) -> list[str]:
    """Name the observers that hold something at different values for different designs."""
    return [
        first.name
        for first, *others in zip(*(observers for _, observers in suited), strict=True)
        if any(_assumptions(other) != _assumptions(first) for other in others)
    ]


def _assumptions(observer: Observer) -> list[str]:
    free = [name for name, declared in observer.parameters().items() if declared.free]
    fields = dataclasses.fields(observer)  # type: ignore[arg-type]
    values = (getattr(observer, each.name) for each in fields if each.name not in free)
    return [str(_assumptions(v)) if isinstance(v, Observer) else repr(v) for v in values]
