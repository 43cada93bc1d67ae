"""What single steps say of a cohort, without the cost of a whole report."""

from yoked.steps.designs import Designs
from yoked.steps.exclusions import Exclusions
from yoked.steps.methods import joined_by_heading
from yoked.steps.overview import Overview
from yoked.steps.step import Analysis


def sections(step_type, cohort):
    step = step_type(Analysis(cohort))
    return list(step.sections(step.result))


def methods(cohort):
    """The paragraphs that need no model to be fitted or trained."""
    analysis = Analysis(cohort)
    steps = [step(analysis) for step in (Overview, Designs, Exclusions)]
    return joined_by_heading((step.methods(step.result) for step in steps), cohort.task)
