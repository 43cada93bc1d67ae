"""A study's behavioural statistics and exclusions, as tables in its results."""

from yoked.analysis.behaviour.statistics import Behaviour, analyze_behaviour
from yoked.study.cohort import Cohort
from yoked.study.exclusions import list_exclusions
from yoked.support.tsv import write_tsv


def study_behaviour(cohort: Cohort) -> Behaviour:
    """Write ``behaviour/*.tsv`` and ``exclusions.tsv``, and return the statistics."""
    behaviour = analyze_behaviour(cohort.task, cohort.trials, seed=cohort.seed("behaviour"))
    tables = {f"behaviour/{name}": table for name, table in vars(behaviour).items()}
    for name, table in (tables | {"exclusions": list_exclusions(cohort.trials)}).items():
        write_tsv(table.assign(simulated=cohort.simulated), cohort.results / f"{name}.tsv")
    return behaviour
