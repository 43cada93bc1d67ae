"""The files that ``yoked preview`` writes."""

from yoked.steps.step import Step
from yoked.study.inputs import Input


class Preview(Step[None]):
    """A trial's still frames and sound."""

    name = command = "preview"
    rests_on = (Input.SESSION,)
    writes = ("preview",)
    needs_trials = False
