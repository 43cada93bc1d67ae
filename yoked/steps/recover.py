"""``yoked recover``: parameter and model recovery for a study's own design."""

from collections.abc import Sequence
from typing import Any

from yoked.analysis.planning.assumptions import Assumptions, assuming
from yoked.core.formulas.varying import set_up
from yoked.core.jobs import JobMap
from yoked.steps.fit import SHARING
from yoked.steps.power import Written, observers_to_simulate, write_planning_page
from yoked.steps.step import Step
from yoked.study.cohort import cached_jobs
from yoked.study.folder import Study
from yoked.study.inputs import Input
from yoked.study.observers import shares_sessions
from yoked.support.seeds import derive_seed


class Recover(Step[None]):
    """Whether fits find what made the data."""

    name = command = "recover"
    rests_on = ("[fit]", SHARING, Input.OWN_OBSERVERS)
    writes = ("recovery",)
    needs_trials = False


def recover_study(
    study: Study,
    *,
    models: Sequence[str] | None = None,
    assumptions: Assumptions | None = None,
    jobs: JobMap | int = 1,
    **options: Any,
) -> Written:
    """Run `recover` with the observers as the study fits them, and write ``results/recovery``."""
    from yoked.analysis.planning.recovery import recover
    from yoked.analysis.planning.recovery_section import model_table, sections

    observers = observers_to_simulate(study, models)
    observers = [set_up(each, study.task, by_person=True) for each in observers]
    recovery = recover(
        study.task,
        assuming(observers, assumptions or {}),
        n_starts=study.settings.fit.n_starts,
        share_sessions=shares_sessions(study),
        seed=derive_seed(study.settings.seed, "recover"),
        jobs=cached_jobs(study, jobs),
        **options,
    )
    tables = {
        "estimates": recovery.estimates,
        "parameters": recovery.parameters(),
        "selections": recovery.selections,
        "models": model_table(recovery),
    }
    return write_planning_page(study, "recovery", "Recovery", tables, list(sections(recovery)))
