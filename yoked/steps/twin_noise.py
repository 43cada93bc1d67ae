"""The input noise that makes each network twin as accurate as its person."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from yoked.core.trials import Trials
from yoked.models.networks.participants import Networks
from yoked.steps.step import Step
from yoked.steps.train import Train
from yoked.study.cohort import Cohort

if TYPE_CHECKING:
    from yoked.report.page import Section


class NoiseFits(NamedTuple):
    """Trained networks, and a row for each twin whose noise was fitted."""

    networks: Networks
    table: pd.DataFrame


class TwinNoise(Step[NoiseFits]):
    """Each network twin's fitted noise. Its section also shows how the networks learned."""

    name = "twin-noise"
    rests_on = Train.rests_on
    writes = ("networks/twins.tsv",)

    def run(self) -> NoiseFits | None:
        networks = self.analysis[Train]
        if networks is None or not networks[0].n_updates:
            return None
        if not networks.match_accuracy:
            return NoiseFits(networks, pd.DataFrame())
        parts = self.cohort.by_design()
        fits = [networks.noise_fits(part.task, scored_sessions(part)) for part in parts]
        table = pd.concat(fits, ignore_index=True)
        self.write("networks/twins.tsv", table)
        return NoiseFits(networks, table)

    def sections(self, result: NoiseFits) -> Iterator["Section"]:
        from yoked.analysis.networks.section import training_section

        yield training_section(*result)


def scored_sessions(cohort: Cohort) -> list[Trials]:
    """Return the sessions that have a scored trial."""
    every = Trials.from_table(cohort.trials, cohort.task.choices).sessions()
    return [session for session in every if session.scored.any()]
