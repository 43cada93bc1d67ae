"""Each person's network twins, fitted to their responses and scored on held-out ones."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import pandas as pd

from yoked.core.trials import Trials
from yoked.models.networks.participants import Networks
from yoked.models.networks.twins.fits import TwinFits
from yoked.steps.fit import Fit
from yoked.steps.step import Step
from yoked.steps.train import Train
from yoked.study.cohort import Cohort
from yoked.study.observers import shares_sessions

if TYPE_CHECKING:
    from yoked.report.page import Section


class Twins(Step[TwinFits]):
    """The twins that are made from the study's networks. Its section also shows their training."""

    name = "twins"
    rests_on = (*Train.rests_on, *Fit.rests_on)
    writes = ("networks/twins.tsv",)

    def run(self) -> TwinFits | None:
        networks = self.analysis[Train]
        if networks is None:
            return None
        fits = fit_cohort(self.cohort, networks)
        if len(fits.table):
            self.write("networks/twins.tsv", fits.table)
        return fits

    def scores(self) -> pd.DataFrame | None:
        return None if self.result is None else self.result.scores

    def sections(self, result: TwinFits) -> Iterator["Section"]:
        from yoked.analysis.networks.section import training_section

        networks = self.analysis[Train]
        if networks is not None and networks[0].n_updates:
            yield training_section(networks, result.table)

    def methods(self, result: TwinFits) -> Mapping[str, str]:
        from yoked.analysis.networks.section import twin_methods

        text = twin_methods(result.table)
        return {"Network twins": text} if text else {}


def fit_cohort(cohort: Cohort, networks: Networks) -> TwinFits:
    """Make the twins of every session that has a scored trial, with the design that it had."""
    n_folds, seed = cohort.study.settings.fit.n_folds, cohort.seed("fit")
    shares = shares_sessions(cohort.study)
    fits = [
        networks.fit(part.task, sessions, n_folds=n_folds, seed=seed, share_sessions=shares)
        for part in cohort.by_design()
        if (sessions := scored_sessions(part))
    ]
    return TwinFits.joined(fits)


def scored_sessions(cohort: Cohort) -> list[Trials]:
    """Return the sessions that have a scored trial."""
    every = cohort.task.as_trials(cohort.trials)
    # A cohort's table is in order, so each session can be a view of it.
    sessions = (every.take(slice(rows[0], rows[-1] + 1)) for rows in every.session_rows())
    return [session for session in sessions if session.scored.any()]
