"""The network twins' field potential, beside the EEG."""

from typing import Any

from yoked.steps.step import Step
from yoked.steps.train import Train


class FieldPotential(Step[Any]):
    """Alpha and theta of the twins."""

    name = "field-potential"
    rests_on = (*Train.rests_on, "[eeg]")
    writes = ("networks/field_potential.tsv",)
