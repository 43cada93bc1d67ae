"""The list of steps, from which a study learns its tables of settings and its result files."""

import importlib
from typing import Any


def known_steps() -> tuple[Any, ...]:
    """Return the classes in `yoked.steps.order`.

    The steps are built on the study, so it looks them up when it needs them and imports none.
    """
    return importlib.import_module("yoked.steps.order").STEPS
