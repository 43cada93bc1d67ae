"""``yoked new``: a working task, observer or network, to be edited into the user's own."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import tomlkit

from yoked.core.design import example_session
from yoked.core.task import Task
from yoked.study.creation import design_lines
from yoked.study.folder import PLANS_FOLDER, SETTINGS_FILE, Study
from yoked.study.freshness import set_aside_stale_results
from yoked.study.plugins.catalog import Catalog
from yoked.support.editing import editing, key_in
from yoked.support.errors import YokedError
from yoked.support.files import write_text
from yoked.support.names import kebab_case


def new_task(folder: str | os.PathLike[str], name: str) -> tuple[Path, bool]:
    """Write a starter task into a folder. A study that is still untouched is switched to it.

    Returns the file, and whether the study now runs that task.
    """
    root = Path(folder)
    study = Study.open(root) if (root / SETTINGS_FILE).exists() else None
    path, name = _write_starter(root, "task", name, Catalog(root).tasks)
    if study is None or not _is_untouched(study):
        return path, False
    # Left as comments, since the class's fields and defaults are about to be edited.
    table = tomlkit.table()
    table.add(tomlkit.comment(f"Any field of the class in {path.name} can be set here, such as:"))
    for line in design_lines(Catalog(root).tasks[name]()):
        table.add(tomlkit.comment(line.removeprefix("# ")))
    with editing(root / SETTINGS_FILE) as document:
        document[key_in(document, "task")] = name
        document[key_in(document, "design")] = table
    set_aside_stale_results(Study.open(root))
    return path, True


def new_observer(folder: str | os.PathLike[str], name: str) -> Path:
    """Write a starter observer, for the study's task, beside its ``study.toml``."""
    study = Study.open(folder)
    if not study.task.choices:
        raise YokedError(
            f"The starter observer makes a choice, and '{study.task.name}' has none. Begin from "
            "the example in the manual's page on ratings and reports, docs/responses.md."
        )
    taken = study.catalog.observers
    path, _ = _write_starter(study.root, "observer", name, taken, **_axis(study.task))
    set_aside_stale_results(Study.open(folder))
    return path


def new_network(folder: str | os.PathLike[str], name: str) -> Path:
    """Write a starter network, a GRU, beside a study's ``study.toml``."""
    study = Study.open(folder)
    path, _ = _write_starter(study.root, "network", name, study.catalog.simulated_sources)
    set_aside_stale_results(Study.open(folder))
    return path


def _write_starter(
    root: Path, kind: str, given: str, taken: Collection[str], **values: Any
) -> tuple[Path, str]:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", given) or len(given) > 60:
        raise YokedError(
            f"'{given}' cannot be a name. Use letters, digits and -, as in random-dots."
        )
    words = re.split("[-_]", kebab_case(given))
    name, path = "-".join(words), root / f"{'_'.join(words)}.py"
    if name in taken or path.exists():
        raise YokedError(
            f"There is already a {kind} or a file called '{name}'. Choose another name."
        )
    class_name = "".join(word.capitalize() for word in words)
    if class_name in ("None", "True", "False"):
        class_name += kind.capitalize()
    loader = jinja2.PackageLoader("yoked.study.plugins.starters", ".")
    environment = jinja2.Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    template = environment.get_template(f"{kind}.py.jinja")
    write_text(path, template.render(name=name, class_name=class_name, **values))
    return path, name


def _is_untouched(study: Study) -> bool:
    has_begun = study.all_session_folders() or (study.root / PLANS_FOLDER).exists()
    return not has_begun and study.task == type(study.task)()


def _axis(task: Task) -> dict[str, Any]:
    """Scale the starter's parameters to the stimuli, where two choices lie along an axis."""
    if task.psychometric is None or len(task.choices) != 2:
        return {"column": None}
    values = example_session(task)[task.psychometric.column]
    sd = float(f"{np.std(values):.1g}")
    centre = round(float(np.mean(values)) / sd, 1) * sd

    def about(origin: float, *multiples: float) -> str:
        return ", ".join(f"{float(f'{origin + each * sd:.4g}')!r}" for each in multiples)

    return {"column": repr(task.psychometric.column), "centre": centre, "about": about}
