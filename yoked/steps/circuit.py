"""The wiring of a study's networks."""

from typing import Any

from yoked.steps.step import Step
from yoked.steps.train import Train


class Circuit(Step[Any]):
    """Weights within and across clusters of units."""

    name = "circuit"
    rests_on = Train.rests_on
    writes = ("networks/circuit.tsv",)
