"""Write the reference pages from the code: ``python3 run.py docs``. A test keeps them current."""

import dataclasses
import inspect
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Any

import typer.main
from pydantic import BaseModel

import yoked
import yoked.cli
import yoked.eeg
import yoked.experiments
import yoked.models
import yoked.replications
from docs.glossary import MEANINGS
from yoked.cli.stages import STAGES
from yoked.report.terms import TERMS
from yoked.study.plugins.catalog import Catalog
from yoked.study.settings import settings_type

FOLDER = Path(__file__).with_name("reference")
NOTICE = "<!-- Written from the code by `python3 run.py docs`. Do not edit. -->"
SHARED_FROM_N_COMMANDS = 4
PUBLIC_MODULES = (yoked, yoked.experiments, yoked.models, yoked.eeg, yoked.replications)


def pages() -> dict[str, str]:
    """Return each page's text, by its file's name."""
    written = {
        "commands.md": _commands(),
        "settings.md": _settings(),
        "api.md": _api(),
        "glossary.md": _glossary(),
    }
    return {name: "\n\n".join([NOTICE, *parts]) + "\n" for name, parts in written.items()}


def _glossary() -> Iterator[str]:
    meanings = MEANINGS | {term.name: term.meaning for term in TERMS}
    yield "# Glossary"
    yield from (f"**{name}.** {meanings[name]}" for name in sorted(meanings, key=str.casefold))


def _commands() -> Iterator[str]:
    group: Any = typer.main.get_command(yoked.cli.app)
    commands = {name: group.commands[name] for names in STAGES.values() for name in names}
    options = {name: list(_option_rows(command)) for name, command in commands.items()}
    n_uses = Counter(row for rows in options.values() for row in rows)
    shared = [row for row, n in n_uses.items() if n >= SHARED_FROM_N_COMMANDS]
    yield "# Commands"
    yield (
        "`yoked COMMAND --help` prints the same. Commands ask nothing unless they are on a "
        "terminal, and exit\nwith a status other than 0 when they fail. Their input has "
        "[limits on size](limits.md)."
    )
    for stage, names in STAGES.items():
        yield _table(
            (stage, "does"),
            ((f"[`{name}`](#yoked-{name})", _summary(commands[name].help)) for name in names),
        )
    yield "## Shared options"
    yield _table(("option", "meaning"), shared)
    for name, command in commands.items():
        yield f"## `yoked {name}`"
        yield inspect.cleandoc(command.help)
        if own := [row for row in options[name] if row not in shared]:
            yield _table(("argument or option", "meaning"), own)
        if also := [row[0] for row in options[name] if row in shared]:
            yield f"It takes the [shared](#shared-options) {', '.join(also)}."


def _option_rows(command: Any) -> Iterator[tuple[str, str]]:
    for option in command.params:
        form, meaning = option.get_help_record(typer.Context(command))
        form = re.sub(r"<(int|float).*>", "N", form)
        form = re.sub(r" <(str|path|list.*)>", " TEXT" * form.startswith("-"), form)
        yield f"`{form}`", meaning.replace("<=", " ≤ ").replace(">=", " ≥ ")


def _settings() -> Iterator[str]:
    catalog = Catalog()
    yield "# Settings"
    yield (
        "A study's settings are in `study.toml`, and its booth's in [`rig.toml`](#rigtoml). Every "
        "default is\nyoked's own choice, unless the page on that subject names a source for it."
    )
    yield (
        "A new `study.toml` holds only the first decisions. To change any other setting, write it "
        "under its\ntable's heading, and add that heading if the file lacks it. `yoked settings "
        "fit` prints a study's\n`[fit]` table in full, ready to copy from. A setting that is left "
        "out has the default below, and\nkeeps it in later releases of yoked."
    )
    yield "## `study.toml`"
    yield from _settings_tables(settings_type(), "")
    yield "## Designs"
    yield "These go under `[design]`. In Python they are the fields of the [task](tasks.md)."
    for name, task in sorted(catalog.tasks.items()):
        yield f"### `{name}`"
        yield _table(
            ("setting", "default", "meaning"),
            (
                (f"`{each.name}`", _toml(getattr(task(), each.name)), each.metadata["description"])
                for each in dataclasses.fields(task)  # type: ignore[arg-type]
            ),
        )
    yield "## Observers' parameters"
    yield (
        "Fits keep inside the bounds, and simulations draw from the plausible range. `[fit]` frees "
        "and fixes\nparameters. Some [observers](observers.md) take values and ranges from the "
        "task's design in place of these."
    )
    for name, observer in sorted(catalog.observers.items()):
        if not observer.parameters():
            continue
        yield f"### `{name}`"
        yield _table(
            ("parameter", "default", "bounds", "plausible", "unit", "free", "meaning"),
            _parameter_rows(observer()),
        )
    yield "## `rig.toml`"
    yield "`yoked init` writes this file. [The rig](rig.md) says how to measure each value."
    template = files("yoked") / "participants_template" / "rig.toml"
    yield f"```toml\n{template.read_text('utf-8')}```"


def _settings_tables(model: type[BaseModel], prefix: str) -> Iterator[str]:
    nested = {
        name: field.annotation
        for name, field in model.model_fields.items()
        if inspect.isclass(field.annotation) and issubclass(field.annotation, BaseModel)
    }
    yield _table(
        ("setting", "default", "meaning"),
        (
            (
                f"`{name}`",
                "required"
                if field.is_required()
                else _toml(field.get_default(call_default_factory=True)),
                field.description or "",
            )
            for name, field in model.model_fields.items()
            if name not in nested
        ),
    )
    for name, table in nested.items():
        yield f"### `[{prefix}{name}]`"
        if description := model.model_fields[name].description:
            yield description
        yield from _settings_tables(table, f"{prefix}{name}.")


def _parameter_rows(observer: yoked.Observer) -> Iterator[tuple[str, ...]]:
    for name, each in observer.parameters().items():
        value = getattr(observer, name)
        yield (
            f"`{name}`",
            "" if value is None else f"{value:g}",
            "{:g} to {:g}".format(*each.bounds),
            "{:g} to {:g}".format(*each.plausible),
            each.unit,
            "yes" if each.free else "no",
            each.description,
        )


def _toml(value: Any) -> str:
    """Write a number, text, list or empty table as TOML does, which is as JSON does."""
    return "unset" if value is None else f"`{json.dumps(value, ensure_ascii=False)}`"


def _api() -> Iterator[str]:
    yield "# Python API"
    yield (
        "These are the public names. `help(yoked.fit)` and the like explain each argument.\n"
        "Bad input raises `YokedError`. The fields of tasks, observers and networks are in "
        "[settings](settings.md)."
    )
    for module in PUBLIC_MODULES:
        members = _public_members(module)
        classes = {name: each for name, each in members.items() if inspect.isclass(each)}
        others = {name: each for name, each in members.items() if name not in classes}
        yield f"## `{module.__name__}`"
        if others:
            yield _table(("function or value", "does"), map(_member_row, others, others.values()))
        if classes:
            rows = (row for name, each in classes.items() for row in _class_rows(name, each))
            yield _table(("class", "is"), rows)


def _public_members(module: ModuleType) -> dict[str, Any]:
    return {name: getattr(module, name) for name in sorted(module.__all__)}


def _class_rows(name: str, kind: type) -> Iterator[tuple[str, str]]:
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    is_in_settings = issubclass(kind, BaseModel) or any(each.metadata for each in fields)
    is_built = not (is_in_settings or issubclass(kind, Exception) or inspect.isabstract(kind))
    yield f"**`{name}{_signature(kind) if is_built else ''}`**", _summary(kind.__doc__)
    if is_in_settings:
        return
    for member_name, member in vars(kind).items():
        is_new = not any(hasattr(base, member_name) for base in kind.__bases__)
        is_method = isinstance(member, property | cached_property) or inspect.isroutine(member)
        if is_new and is_method and not member_name.startswith("_"):
            form, summary = _member_row(f"{name}.{member_name}", getattr(kind, member_name))
            if summary:
                yield form, summary


def _member_row(name: str, member: Any) -> tuple[str, str]:
    if isinstance(member, property | cached_property):
        return f"`{name}`", _summary(member.__doc__)
    if inspect.isroutine(member):
        return f"`{name}{_signature(member)}`", _summary(member.__doc__)
    is_ours = type(member).__module__.startswith("yoked")
    return (
        f"`{name}`",
        f"A ready-made `{type(member).__name__}`." if is_ours else "For annotations.",
    )


def _signature(function: Any) -> str:
    """Leave out annotations, and defaults that are too long to read at a glance."""

    def plain(each: inspect.Parameter) -> inspect.Parameter:
        is_long = each.default is not each.empty and len(repr(each.default)) > 16
        return each.replace(annotation=each.empty, default=... if is_long else each.default)

    parameters = inspect.signature(function).parameters.values()
    shown = [plain(each) for each in parameters if each.name != "self"]
    return str(inspect.Signature(shown)).replace("Ellipsis", "...").replace("<factory>", "...")


def _summary(docstring: str | None) -> str:
    return inspect.cleandoc(docstring or "").split("\n\n")[0].replace("``", "`")


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(' '.join(cell.split()).replace('|', escaped) for cell in cells)} |"

    escaped = r"\|"
    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])


if __name__ == "__main__":
    for file_name, text in pages().items():
        (FOLDER / file_name).write_text(text, "utf-8", newline="\n")
