"""The input noise that makes each network twin as accurate as its person."""

from typing import Any

from yoked.steps.step import Step
from yoked.steps.train import Train


class TwinNoise(Step[Any]):
    """Each network twin's fitted noise."""

    name = "twin-noise"
    rests_on = Train.rests_on
    writes = ("networks/twins.tsv",)
