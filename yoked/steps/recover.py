"""Parameter and model recovery for a study's own design."""

from typing import Any

from yoked.steps.step import Step
from yoked.study.inputs import Input


class Recover(Step[Any]):
    """Whether fits find what made the data."""

    name = command = "recover"
    rests_on = ("[fit]", Input.OWN_OBSERVERS)
    writes = ("recovery",)
    needs_trials = False
