"""A package's public names: those in its ``__init__.pyi``, loaded on first use."""

import sys
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import lazy_loader


def attach(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], Any], list[str]]:
    """Return a package's `__getattr__`, `__dir__` and `__all__`. Its functions come `public`."""
    load, list_names, names = lazy_loader.attach_stub(package, file)

    @cache
    def get(name: str) -> Any:
        if not isinstance(member := load(name), FunctionType):
            return member
        from yoked.support.results import public

        vars(sys.modules[package]).pop(name, None)  # where the loader keeps the bare function
        function = public(member)
        function.__module__ = package  # so that it pickles by this name
        return function

    return get, list_names, names
