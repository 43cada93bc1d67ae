"""Trying a study before anybody sits down: the rig's check, and a trial's preview."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import tomlkit

from yoked.core.contracts.promises import Outcome, outcomes
from yoked.core.contracts.sessions import probe_schedules
from yoked.core.contracts.tasks import ANALYSES
from yoked.core.formulas.varying import Varying
from yoked.core.guards import is_built_in, rendering
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.lab.checks import check_rig
from yoked.lab.findings import Finding
from yoked.lab.plan import Plan
from yoked.lab.scenes.stills import write_stills
from yoked.lab.screen_fit import check_frames
from yoked.study.enrolment.allocation import for_group
from yoked.study.folder import Study
from yoked.study.freshness import updating
from yoked.study.observers import study_observers
from yoked.study.own_networks import networks_to_train, untrained_modules
from yoked.study.plugins.contracts import check_study
from yoked.study.sessions.running import plan_session, study_rig
from yoked.study.store import load_trials
from yoked.support.errors import YokedError
from yoked.support.files import replacing_folder


def check(
    study: Study,
    *,
    rig: str | os.PathLike[str] | None = None,
    no_rig: bool = False,
    confirm: Callable[[str], bool] | None = None,
) -> Iterator[Finding]:
    """Test the study's task and observers, then the disk, triggers, sound, screen and keys.

    With `confirm`, which asks the operator a yes-or-no question, it also has keys pressed and has
    the tone and the codes confirmed. With `no_rig`, it stops after the task and observers,
    and whether the design fits the rig's `refresh_hz`.
    """
    has_display = study.task.has_display
    promises = check_study(study) if has_display else _check_on_the_table(study)
    # A design may do without a test that one of yoked's own tasks declares, and cannot remove it.
    untested = [
        each
        for each in promises
        if each.problem and each.promise.endswith(ANALYSES) and is_built_in(study.task)
    ]
    promises = [each for each in promises if each not in untested]
    # One fault can break several promises, and is told once.
    broken = {problem: promise for promise, problem in reversed(promises) if problem}
    for problem, promise in reversed(broken.items()):
        yield Finding("fail", "Definitions", f"Broken promise: {promise}. {problem}")
    if not broken:
        who = "Task, observers and networks" if networks_to_train(study) else "Task and observers"
        text = f"{who} keep all {len(promises)} promises."
        yield Finding(
            "pass", "Definitions", text if has_display else "The observers suit the table."
        )
    for sentence in untrained_modules(study):
        yield Finding("warn", "Networks", sentence)
    for each in untested:
        yield Finding("warn", "Tests", f"A test cannot be run. {each.problem}")
    if has_display and not broken:
        yield from _frames(study, rig)
    if not no_rig and not has_display:
        yield Finding("warn", "Rig", "Not tested: a study made from a table has no display.")
    elif not no_rig:
        try:
            yield from check_rig(_whole_design(study, rig), study.root, confirm)
        except Exception:
            if not broken:  # otherwise its cause has just been told
                raise
            yield Finding("fail", "Rig", "It cannot be tested until the above is corrected.")


def _frames(study: Study, rig: str | os.PathLike[str] | None) -> Iterator[Finding]:
    if not (refresh_hz := study_rig(study, rig).screen.refresh_hz):
        return
    groups = study.settings.groups
    if not groups.design:
        yield check_frames(study.task, refresh_hz)
        return
    for level in groups.levels:
        table = f"groups.design.{tomlkit.key(level).as_string()}"
        yield check_frames(for_group(study, level).task, refresh_hz, table)


def _check_on_the_table(study: Study) -> list[Outcome]:
    """With no display, there are only observers to check, and the people's trials to do it on."""
    if (table := load_trials(study)).empty:
        raise YokedError("There are no trials to check the observers on. Import a table first.")
    task, trials = study.task, study.task.as_trials(table)
    found = []
    for each in study_observers(study):
        found += outcomes(each.name, {"it suits the trials": partial(_try_on, each, task, trials)})
    return found


def _try_on(observer: Observer, task: Task, trials: Trials) -> None:
    if isinstance(observer, Varying) and not all(name in trials for name in observer.predictors):
        observer = observer.plain  # the fit joins participants' columns, and checks the names
    observer.checked(task, trials)


def _whole_design(study: Study, rig: str | os.PathLike[str] | None) -> Plan:
    """Plan every session and cell as one, since a later one may need sound or a wider screen."""
    plan = plan_session(study, rig=rig)
    if is_built_in(study.task):
        return plan
    schedule = pd.concat(probe_schedules(study.task).values(), ignore_index=True)
    return replace(plan, schedule=schedule)


def preview(
    study: Study,
    out: str | os.PathLike[str] | None = None,
    *,
    trial: int | None = None,
    session: int = 1,
    rig: str | os.PathLike[str] | None = None,
) -> list[Path]:
    """Write a trial's still frames and its sound; by default the first trial of the main phase."""
    plan = plan_session(study, session=session, rig=rig)
    if trial is None:
        trial = next((row["trial"] for row in plan.trials if row["phase"] == "main"), 1)
    if not 1 <= trial <= len(plan.trials):
        raise YokedError(f"The session's trials are numbered from 1 to {len(plan.trials)}.")
    shown = plan.trials[trial - 1]
    with rendering(study.task):
        if out:
            return write_stills(plan, shown, Path(out))
        with updating(study), replacing_folder(folder := study.results / "preview") as new:
            return [folder / path.name for path in write_stills(plan, shown, new)]
