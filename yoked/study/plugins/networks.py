"""Finding the torch modules in a study's files, without running them or importing torch."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from yoked.study.plugins.definitions import full_name, origins_of, parsed, salvaged
from yoked.support.names import kebab_case

_SIZES = {"n_inputs", "n_outputs"}
_USUAL_NAMES = {"torch": "torch", "nn": "torch.nn"}
"""What these mean where an import is forgotten."""


class ModuleClass(NamedTuple):
    """A subclass of `torch.nn.Module`, as its file's text shows it."""

    path: Path
    class_name: str
    summary: str
    """The opening paragraph of its docstring."""
    is_network: bool
    """Whether its ``__init__`` takes `n_inputs` and `n_outputs`."""

    @property
    def name(self) -> str:
        """What commands and tables call it."""
        return kebab_case(self.class_name)


def module_classes(path: Path) -> list[ModuleClass]:
    """List a file's networks, and its other modules that are no part of anything in it."""
    try:
        content = path.read_bytes()
    except PermissionError:  # the search for tasks and observers has warned of it
        return []
    if b"torch" not in content and b"nn." not in content:
        return []
    if statements := parsed(content):
        return list(_classes(path, statements))
    # Python cannot read it. If it is meant as a network, loading it will say where it is broken.
    is_meant = all(size.encode() in content for size in _SIZES)
    found = _classes(path, list(salvaged(content))) if is_meant else ()
    return [each._replace(is_network=True) for each in found]


def _classes(path: Path, statements: list[ast.stmt]) -> Iterator[ModuleClass]:
    origins = _USUAL_NAMES | origins_of(statements, ())
    nodes = (node for statement in statements for node in ast.walk(statement))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    takes_sizes: dict[str, bool] = {}
    for node in statements:
        if not isinstance(node, ast.ClassDef):
            continue
        parents = [takes_sizes[b] for b in map(ast.unparse, node.bases) if b in takes_sizes]
        if not parents and not any(
            full_name(base, origins).startswith("torch.nn.") for base in node.bases
        ):
            continue
        arguments = _init_arguments(node)
        is_network = any(parents) if arguments is None else arguments >= _SIZES
        takes_sizes[node.name] = is_network
        if not node.name.startswith("_") and (is_network or node.name not in used):
            summary = (ast.get_docstring(node) or "").partition("\n\n")[0]
            yield ModuleClass(path, node.name, " ".join(summary.split()), is_network)


def _init_arguments(node: ast.ClassDef) -> set[str] | None:
    for each in node.body:
        if isinstance(each, ast.FunctionDef) and each.name == "__init__":
            return {argument.arg for argument in (*each.args.args, *each.args.kwonlyargs)}
    return None
