"""``yoked power --coefficient``: planning for a term of one of a study's formulas."""

from typing import Any

from yoked.analysis.planning.assumptions import Assumptions, ranges_table
from yoked.core.formulas.varying import Varying
from yoked.core.jobs import JobMap
from yoked.steps.power import Written, write_planning_page
from yoked.study.cohort import cached_jobs
from yoked.study.folder import SETTINGS_FILE, Study
from yoked.study.observers import study_observers
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_seed


def coefficient_power_study(
    study: Study,
    coefficient: str,
    *,
    model: str | None = None,
    assumptions: Assumptions | None = None,
    jobs: JobMap | int = 1,
    **options: Any,
) -> Written:
    """Run `coefficient_power`, and write ``results/power``.

    `model` is needed only where several observers have a formula for that parameter.
    """
    from yoked.analysis.planning.coefficient_power import coefficient_power, planned_observers
    from yoked.analysis.planning.power_section import Assumed, sections

    parameter, assumptions = coefficient.partition("[")[0], assumptions or {}
    found = [
        each
        for each in study_observers(study, [model] if model else None)
        if isinstance(each, Varying) and parameter in dict(each.formulas)
    ]
    if not found:
        raise YokedError(f"'{parameter}' has no formula under [fit.formulas] in {SETTINGS_FILE}.")
    if len(found) > 1:
        names = ", ".join(each.name for each in found)
        raise YokedError(f"Name the observer with --model. Choose from: {names}.")
    [observer], seed = found, derive_seed(study.settings.seed, "power")
    _, affected, unaffected = planned_observers(study.task, observer, coefficient, assumptions)
    options |= {"seed": seed, "jobs": cached_jobs(study, jobs)}
    result = coefficient_power(study.task, observer, coefficient, assumptions, **options)
    text = (
        f"Each participant is '{observer.name}', and is fitted by it to all their sessions "
        f"together. The estimates of {coefficient} are tested against 0, with no correction for "
        "other tests. With no effect, that coefficient has a mean of 0 and the same spread."
    )
    values = ranges_table([affected, unaffected.named(f"{observer.name}, with no effect")])
    assumed = Assumed(text, values, "", 1, (coefficient,), decimals=3)
    tables = {"power": result.table, "assumptions": values}
    return write_planning_page(study, "power", "Power", tables, sections(result, assumed))
