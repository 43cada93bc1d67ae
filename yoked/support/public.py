"""A package's public names: those in its ``__init__.pyi``, loaded on first use."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import lazy_loader


def attach(
    package: str, file: str, *, checks_classes: bool = False
) -> tuple[Callable[[str], Any], Callable[[], Any], list[str]]:
    """Return a package's `__getattr__`, `__dir__` and `__all__`.

    Its functions come `public`, and with `checks_classes` so do its classes' constructors.
    """
    load, list_names, names = lazy_loader.attach_stub(package, file)

    @cache
    def get(name: str) -> Any:
        if name == "__version__":
            from importlib.metadata import version  # slow to import, and seldom needed

            return version("yoked")
        is_other = name not in names and name.isidentifier() and not name.startswith("_")
        if is_other and importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        member = load(name)
        from yoked.support.results import public

        if checks_classes and "__init__" in vars(member):
            member.__init__ = public(member.__init__)
        elif isinstance(member, FunctionType):
            vars(sys.modules[package]).pop(name, None)  # where the loader keeps the bare function
            member = public(member)
            member.__module__ = package  # so that it pickles by this name
        return member

    return get, list_names, names
