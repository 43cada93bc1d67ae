"""A built-in task's file, under another name."""

import ast
import inspect
import re
import sys

import yoked.experiments
from yoked.core.task import Task
from yoked.support.errors import YokedError


def built_in_tasks() -> dict[str, type[Task]]:
    """Return the tasks that come with yoked, by name."""
    tasks = (getattr(yoked.experiments, name) for name in dir(yoked.experiments))
    return {task.name: task for task in tasks}


def renamed_source(task: type[Task], name: str, class_name: str) -> str:
    """Return the text of a task's file, in which the task has this name and class."""
    module = sys.modules[task.__module__]
    if class_name != task.__name__ and class_name in vars(module):
        raise YokedError(f"The file of '{task.name}' uses '{class_name}'. Choose another name.")
    source = inspect.getsource(module)
    # The class's name is also a word of prose, so only its uses as code are changed.
    source = re.sub(rf"\b{task.__name__}(?=\(|\.\w)", class_name, source)
    lines = source.splitlines(keepends=True)
    body = next(
        node.body
        for node in ast.parse(source).body
        if isinstance(node, ast.ClassDef) and node.name == class_name
    )
    naming, settings = f'    name = "{name}"\n', (n for n in body if isinstance(n, ast.Assign))
    if named := [node for node in settings if ast.unparse(node.targets[0]) == "name"]:
        lines[named[0].lineno - 1] = naming
    else:
        lines.insert(body[1].lineno - 1, naming + "\n")
    return "".join(lines)
