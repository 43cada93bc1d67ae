"""A new study, from the template."""

import dataclasses
import os
import secrets
import textwrap
from collections.abc import Iterator, Mapping
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

import tomlkit

from yoked.core.task import Task
from yoked.study.enrolment.copies import make_home
from yoked.study.folder import SETTINGS_FILE, Study, StudyFolder
from yoked.study.plugins.catalog import Catalog
from yoked.study.settings import FORMAT, settings_type
from yoked.support.editing import set_values
from yoked.support.errors import YokedError
from yoked.support.files import write_bytes, write_text
from yoked.support.names import look_up
from yoked.support.settings import Settings, validate


def init(
    folder: str | os.PathLike[str],
    *,
    task: str,
    seed: int | None = None,
    design: Mapping[str, Any] | None = None,
    refresh_hz: float | None = None,
    **tables: Mapping[str, Any],
) -> Study:
    """Make a study whose ``study.toml`` lists and explains every setting.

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
    tables["networks"] = {"model": chosen.network, **tables.get("networks", {})}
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
        write_text(root / SETTINGS_FILE, "\n".join(_settings_lines(settings, chosen)) + "\n")
    return Study.open(root)


def design_lines(task: Task) -> Iterator[str]:
    """Yield the commented lines of a task's ``[design]`` table."""
    for field in dataclasses.fields(task):  # type: ignore[arg-type]
        yield from _entry(field.name, getattr(task, field.name), field.metadata.get("description"))


def refuse_a_study(root: Path) -> None:
    """Refuse a folder that is a study already."""
    if (root / SETTINGS_FILE).exists():
        raise YokedError(f"{root} is already a study. Choose another folder.")


def _copy_template(root: Path) -> None:
    with as_file(files("yoked") / "participants_template") as template:
        for source in template.rglob("*.*"):
            if not (copy := root / source.relative_to(template)).exists():
                write_bytes(copy, source.read_bytes())


def _settings_lines(settings: Settings, task: Task, table: str = "") -> Iterator[str]:
    fields, plain = type(settings).model_fields, settings.model_dump(mode="json")
    nested = [name for name in fields if isinstance(getattr(settings, name), Settings)]
    for name, field in fields.items():
        if name not in nested and f"{table}{name}" != "design":
            yield from _entry(name, plain[name], field.description)
    if not table:
        yield from ["", "[design]", *design_lines(task)]
    for name in nested:
        yield from ["", *_comment(fields[name].description), f"[{table}{name}]"]
        yield from _settings_lines(getattr(settings, name), task, f"{table}{name}.")


def _entry(name: str, value: Any, description: str | None) -> list[str]:
    line = f"# {name} =" if value is None else f"{name} = {_inline(value).as_string()}"
    return [*_comment(description), line]


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", 100, initial_indent="# ", subsequent_indent="# ")


def _inline(value: Any) -> Any:
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _inline(each) for key, each in value.items() if each is not None})
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    return tomlkit.item(value)
