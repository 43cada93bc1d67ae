"""The wiring of a study's networks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from yoked.models.networks.participants import Networks
from yoked.steps.step import Step
from yoked.steps.train import Train, training_seed

if TYPE_CHECKING:
    from yoked.report.page import Section


class Circuit(Step[pd.DataFrame]):
    """Weights within and across clusters of units, before and after training."""

    name = "circuit"
    rests_on = Train.rests_on
    writes = ("networks/circuit.tsv",)

    def run(self) -> pd.DataFrame | None:
        networks = self._networks()
        if networks is None or not self.study.task.choices:
            return None
        from yoked.analysis.networks.circuit import circuit_table

        seed = training_seed(self.study)
        table = circuit_table(self.cohort.task, networks, seed=seed, jobs=self.cohort.jobs)
        self.write("networks/circuit.tsv", table)
        return table

    def omissions(self) -> Iterator[str]:
        if not self.study.task.choices and self._networks() is not None:
            yield (
                "The networks' circuit was not measured. Units are clustered by the choice that "
                "they prefer, and this task has no choices."
            )

    def _networks(self) -> Networks | None:
        networks = self.analysis[Train]
        return networks if networks and networks[0].n_updates and networks[0].has_circuit else None

    def sections(self, result: pd.DataFrame) -> Iterator["Section"]:
        from yoked.analysis.networks.section import circuit_section

        yield circuit_section(result)
