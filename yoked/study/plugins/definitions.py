"""Telling a file that defines a task or an observer from any other script, without running it."""

import ast
import inspect
import pkgutil
import re
import sys
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path

from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.support.errors import warn_user

_USUAL_NAMES = {"yk": "yoked", "Task": "yoked.Task", "Observer": "yoked.Observer"}
"""What these mean where an import is forgotten or broken."""
_IMPORT = re.compile(r"^[ \t]*(from +[\w.]+ +import *\([^)]*\)|(?:from|import) .*)", re.MULTILINE)
_CLASS = re.compile(r"^[ \t]*class +(\w*) *\(?([\w\s.,]*)", re.MULTILINE)


def defines_a_plug_in(path: Path, packages: Collection[str]) -> bool:
    """Say whether a file subclasses a task or an observer of these packages, even if it is broken.

    A base from any other package could be anything, so it counts only for a frozen dataclass,
    which is how tasks and observers are written.
    """
    try:
        content = path.read_bytes()
    except PermissionError:
        message = f"{path} may not be read, so any task or observer in it is left out."
        warn_user(message)
        return False
    statements = parsed(content) or list(salvaged(content))
    origins = origins_of(statements, packages)
    for each in statements:
        if not isinstance(each, ast.ClassDef):
            continue
        for base in each.bases:
            name = full_name(base, origins)
            if name.partition(".")[0] in packages:
                if _could_be_a_plug_in(name):
                    return True
            elif _is_frozen(each) and _is_third_party(name):
                return True
    return False


def parsed(source: bytes | str) -> list[ast.stmt]:
    """Return the statements of some source, or none if Python cannot read it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def salvaged(content: bytes) -> Iterator[ast.stmt]:
    """Yield the imports and the heads of classes in a file that Python cannot read whole."""
    text = re.sub(rb"[^\t\n -~]", b"", content).decode()
    for statement in _IMPORT.findall(text):
        yield from parsed(statement)
    for name, bases in _CLASS.findall(text):
        for base in re.findall(r"[\w.]+", bases) or [""]:
            yield from parsed(f"class {name or '_'}({base}): ...")


def origins_of(statements: list[ast.stmt], packages: Collection[str]) -> dict[str, str]:
    """Return the dotted path behind each name that a file imports or gives an alias."""
    own = {each.name for each in statements if isinstance(each, ast.ClassDef)}
    origins = {name: path for name, path in _USUAL_NAMES.items() if name not in own}
    origins |= {package: package for package in packages}
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            for each in node.names:
                path = each.name if each.asname else each.name.partition(".")[0]
                origins[each.asname or path] = path
        elif isinstance(node, ast.ImportFrom):
            for each in node.names:
                if each.name != "*":
                    origins[each.asname or each.name] = f"{node.module}.{each.name}"
                elif str(node.module).partition(".")[0] in packages:
                    members = dir(_resolved(str(node.module)))
                    origins |= {name: f"{node.module}.{name}" for name in members}
        elif isinstance(node, ast.Assign) and (path := full_name(node.value, origins)):
            origins |= {each.id: path for each in node.targets if isinstance(each, ast.Name)}
    return origins


def full_name(node: ast.expr, origins: dict[str, str]) -> str:
    """Return the dotted path of a name, or nothing for one that was not imported."""
    if isinstance(node, ast.Attribute):
        parent = full_name(node.value, origins)
        return f"{parent}.{node.attr}" if parent else ""
    return origins.get(node.id, "") if isinstance(node, ast.Name) else ""


def _resolved(name: str) -> object:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        return None


def _could_be_a_plug_in(name: str) -> bool:
    """A name that does not exist may be a misspelling, which running the file will point out."""
    found = _resolved(name)
    return found is None or (inspect.isclass(found) and issubclass(found, Task | Observer))


def _is_frozen(node: ast.ClassDef) -> bool:
    return any("frozen=True" in ast.unparse(each) for each in node.decorator_list)


def _is_third_party(name: str) -> bool:
    return bool(name) and name.partition(".")[0] not in sys.stdlib_module_names
