"""``yoked new``: a working task, observer or network, to be edited into the user's own."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import jinja2
import tomlkit

from yoked.study.folder import PLANS_FOLDER, SETTINGS_FILE, Study
from yoked.study.freshness import set_aside_stale_results
from yoked.study.plugins.catalog import Catalog
from yoked.study.plugins.starters.copies import built_in_tasks, renamed_source
from yoked.study.plugins.starters.observers import observer_template
from yoked.study.settings_file import design_lines
from yoked.support.editing import editing, key_in
from yoked.support.errors import YokedError
from yoked.support.files import write_text
from yoked.support.names import kebab_case, look_up


def new_task(
    folder: str | os.PathLike[str], name: str | None = None, *, like: str | None = None
) -> tuple[Path, bool]:
    """Write a starter task into a folder. A study that is still untouched is switched to it.

    With `like`, it is a copy of that built-in task, by default called ``my-`` and its name.
    Returns the file, and whether the study now runs that task.
    """
    root = Path(folder)
    study = Study.open(root) if (root / SETTINGS_FILE).exists() else None
    taken = Catalog(root).tasks
    if like is not None:
        original = look_up("built-in task", like.lower().replace("_", "-"), built_in_tasks())
        path, name, class_name = _names(root, "task", name or f"my-{original.name}", taken)
        write_text(path, renamed_source(original, name, class_name))
    else:
        path, name = _write_starter(root, "task", name or "", taken)
    if study is None or not _is_untouched(study):
        return path, False
    # Left as comments, since the class's fields and defaults are about to be edited.
    table = tomlkit.table()
    table.add(tomlkit.comment(f"Any field of the class in {path.name} can be set here, such as:"))
    for line in design_lines(task := Catalog(root).tasks[name]()):
        table.add(tomlkit.comment(line.removeprefix("# ")))
    with editing(root / SETTINGS_FILE) as document:
        document[key_in(document, "task")] = name
        document[key_in(document, "design")] = table
        if study.settings.networks.model == study.task.network != task.network:
            networks = document.setdefault(key_in(document, "networks"), {})
            networks[key_in(networks, "model")] = task.network
    set_aside_stale_results(Study.open(root))
    return path, True


def new_observer(folder: str | os.PathLike[str], name: str) -> Path:
    """Write a starter observer, for the study's task, beside its ``study.toml``."""
    study = Study.open(folder)
    taken = study.catalog.observers
    template, values = observer_template(study.task)
    path, _ = _write_starter(study.root, "observer", name, taken, template, **values)
    set_aside_stale_results(Study.open(folder))
    return path


def new_network(folder: str | os.PathLike[str], name: str) -> Path:
    """Write a starter network, a GRU, beside a study's ``study.toml``."""
    study = Study.open(folder)
    path, _ = _write_starter(study.root, "network", name, study.catalog.simulated_sources)
    set_aside_stale_results(Study.open(folder))
    return path


def _write_starter(
    root: Path, kind: str, given: str, taken: Collection[str], template: str = "", /, **values: Any
) -> tuple[Path, str]:
    path, name, class_name = _names(root, kind, given, taken)
    loader = jinja2.PackageLoader("yoked.study.plugins.starters", ".")
    environment = jinja2.Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    starter = environment.get_template(f"{template or kind}.py.jinja")
    write_text(path, starter.render(name=name, class_name=class_name, **values))
    return path, name


def _names(root: Path, kind: str, given: str, taken: Collection[str]) -> tuple[Path, str, str]:
    """Return a new file's path, what commands will call it, and its class's name."""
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
    return path, name, class_name


def _is_untouched(study: Study) -> bool:
    has_begun = study.all_session_folders() or (study.root / PLANS_FOLDER).exists()
    return not has_begun and study.task == type(study.task)()
