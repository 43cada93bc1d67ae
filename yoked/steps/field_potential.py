"""The network twins' field potential, beside the EEG."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from yoked.steps.eeg import Eeg
from yoked.steps.step import Step
from yoked.steps.train import Train
from yoked.steps.twins import Twins, scored_sessions

if TYPE_CHECKING:
    from yoked.analysis.networks.field_potential import FieldPower
    from yoked.report.page import Section


class FieldPotential(Step["FieldPower | str"]):
    """Alpha and theta of the twins, or a sentence on why they cannot be measured."""

    name = "field-potential"
    rests_on = (*Twins.rests_on, "[eeg]")
    writes = ("networks/field_potential.tsv",)

    def run(self) -> "FieldPower | str | None":
        networks, twins, cohort = self.analysis[Train], self.analysis[Twins], self.cohort
        if networks is None or twins is None:
            return None
        if not networks[0].n_updates or not networks[0].has_field_potential:
            return None
        from yoked.analysis.networks.field_potential import field_power

        power = field_power(
            cohort.task,
            twins,
            scored_sessions(cohort),
            self.study.settings.eeg.for_task(self.cohort.task),
            seed=cohort.seed("field potential"),
            jobs=cohort.jobs,
        )
        if power is not None and not isinstance(power, str):
            self.write("networks/field_potential.tsv", power.windows)
        return power

    def omissions(self) -> Iterator[str]:
        if isinstance(self.result, str):
            yield f"The networks' field potential was not measured. {self.result}"

    def sections(self, result: "FieldPower | str") -> Iterator["Section"]:
        from yoked.analysis.networks.section import field_section

        if isinstance(result, str):
            return
        eeg = self.analysis[Eeg]
        yield field_section(
            result,
            None if eeg is None else eeg.participants,
            self.study.settings.eeg.for_task(self.cohort.task),
            eeg_name="simulated EEG" if self.cohort.simulated else "EEG",
        )
