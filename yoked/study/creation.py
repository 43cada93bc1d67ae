"""A new study, from the template."""

import os
import secrets
from collections.abc import Mapping
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

from yoked.core.guards import is_built_in
from yoked.core.task import Task
from yoked.models.networks.responses import why_untrainable
from yoked.study.enrolment.copies import make_home
from yoked.study.folder import SETTINGS_FILE, Study, StudyFolder
from yoked.study.plugins.catalog import Catalog
from yoked.study.settings import FORMAT, settings_type
from yoked.study.settings_file import new_settings_text
from yoked.support.editing import set_values
from yoked.support.errors import YokedError
from yoked.support.files import write_bytes, write_text
from yoked.support.names import look_up
from yoked.support.settings import validate


def init(
    folder: str | os.PathLike[str],
    *,
    task: str,
    seed: int | None = None,
    design: Mapping[str, Any] | None = None,
    refresh_hz: float | None = None,
    **tables: Mapping[str, Any],
) -> Study:
    """Make a study whose ``study.toml`` holds and explains the first things to decide.

    Parameters
    ----------
    folder
        Made if need be. Files that are already there are left as they are.
    task
        The task's name. A Python file in the folder may define it.
    seed
        By default a random one, so that two studies do not share their trial sequences.
    refresh_hz
        The screen's rate. Durations and rates that it cannot show, even those in `design`, become
        the nearest that it can.
    design, **tables
        Settings that differ from the defaults, by table: ``networks={"n_units": 64}``.
    """
    root = Path(folder)
    refuse_a_study(root)
    chosen = validate(look_up("task", task.lower(), Catalog(root).tasks), design or {}, "design")
    if refresh_hz is None:
        return make_study(root, chosen, seed, tables)
    return _for_screen(root, chosen, seed, tables, refresh_hz)


def _for_screen(
    root: Path, task: Task, seed: int | None, tables: dict[str, Mapping[str, Any]], hz: float
) -> Study:
    from yoked.lab.rig import RIG_FILE, ScreenSettings
    from yoked.lab.screen_fit import fitted_to_screen

    validate(ScreenSettings, {"refresh_hz": hz}, "The screen")
    has_own_rig = (root / RIG_FILE).exists()
    study = make_study(root, fitted_to_screen(task, hz), seed, tables)
    if not has_own_rig:
        set_values(root / RIG_FILE, "screen", {"refresh_hz": int(hz) if hz % 1 == 0 else float(hz)})
    return study


def make_study(
    root: Path, chosen: Task, seed: int | None, tables: dict[str, Mapping[str, Any]]
) -> Study:
    """Write the files of a new study of this task, and open it."""
    values = {
        "format": FORMAT,
        "name": root.resolve().name,
        "task": chosen.name,
        "seed": secrets.randbelow(10**9) if seed is None else seed,
    }
    networks: dict[str, Any] = {"model": chosen.network}
    if is_built_in(chosen) and why_untrainable(chosen):
        networks["n_networks"] = 0  # a user's own task may yet gain what it lacks
    tables["networks"] = {**networks, **tables.get("networks", {})}
    # Their defaults differ, so that a study which began without these settings keeps its plan.
    tables["eeg"] = {"planned_trials": "correct", "onset_channel": "auto", **tables.get("eeg", {})}
    settings = validate(settings_type(), values | tables, "settings")
    settings.eeg.for_task(chosen)  # or the new study would refuse to open
    root.mkdir(parents=True, exist_ok=True)
    with StudyFolder(root).locked():
        refuse_a_study(root)
        _copy_template(root)
        make_home(root)
        # Written last: until it exists the folder is no study, and init can simply be run again.
        write_text(root / SETTINGS_FILE, new_settings_text(settings, chosen))
    return Study.open(root)


def refuse_a_study(root: Path) -> None:
    """Refuse a folder that is a study already."""
    if (root / SETTINGS_FILE).exists():
        raise YokedError(f"{root} is already a study. Choose another folder.")


def _copy_template(root: Path) -> None:
    with as_file(files("yoked") / "participants_template") as template:
        for source in template.rglob("*.*"):
            if not (copy := root / source.relative_to(template)).exists():
                write_bytes(copy, source.read_bytes())
