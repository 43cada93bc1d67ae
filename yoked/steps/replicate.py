"""The files that ``yoked replicate`` writes, where it is told to put them in a study's results."""

from yoked.steps.step import Step
from yoked.study.freshness import EACH_FOLDER
from yoked.study.inputs import Input


class Replicate(Step[None]):
    """A paper's claims, tested on the study's people."""

    name = command = "replicate"
    rests_on = (Input.EVERYTHING,)
    writes = (f"replications/{EACH_FOLDER}",)
