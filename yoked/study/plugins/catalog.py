"""Finding tasks and observers by name: yoked's own, installed ones, and those in a study."""

import hashlib
import importlib.util
import inspect
import sys
import traceback
import warnings
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import cloudpickle

import yoked.experiments
import yoked.models
from yoked.core.guards import describe_error
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.study.plugins.definitions import defines_a_plug_in
from yoked.support.errors import YokedError, YokedWarning
from yoked.support.names import look_up

ENTRY_POINT_GROUP = "yoked"
Kind = TypeVar("Kind", bound=Task | Observer)
_is_loading = ContextVar("is_loading", default=False)


@dataclass(frozen=True)
class Catalog:
    """The tasks and observers that commands can name, given a study's folder or none."""

    folder: Path | None = None

    @cached_property
    def files(self) -> list[Path]:
        """The Python files beside ``study.toml`` that define a task or an observer."""
        paths = sorted(self.folder.glob("[!._]*.py")) if self.folder else []
        installed = (point.module for point in entry_points(group=ENTRY_POINT_GROUP))
        packages = {"yoked", *(module.partition(".")[0] for module in installed)} if paths else ()
        return [path for path in paths if path.is_file() and defines_a_plug_in(path, packages)]

    @cached_property
    def tasks(self) -> dict[str, type[Task]]:
        """Task classes by name."""
        return self._all(Task, yoked.experiments)

    @cached_property
    def observers(self) -> dict[str, type[Observer]]:
        """Observer classes by name."""
        return self._all(Observer, yoked.models)

    def observer(self, name: str) -> Observer:
        """Return the observer of this name, with its default values."""
        kind = look_up("observer", name, self.observers)
        try:
            return kind()
        except YokedError:
            raise
        except Exception as error:
            raise YokedError(
                f"The observer '{name}' cannot be made from its defaults: {describe_error(error)}. "
                "Give each field a default, as yk.parameter does."
            ) from error

    @cached_property
    def local_observers(self) -> dict[str, type[Observer]]:
        """The observers that the study's own files define."""
        return _by_name(Observer, self._local)

    @cached_property
    def simulated_sources(self) -> set[str]:
        """The values of `source` that mark a table's trials as simulated."""
        built_in = (getattr(member, "name", "") for member in _members(yoked.models))
        return {*self.observers, *built_in, "rehearsal"} - {""}

    def _all(self, base: type[Kind] | Any, built_in: ModuleType) -> dict[str, type[Kind]]:
        # A user's own wins, or a release that adds a class could stop a study from opening.
        return _by_name(base, _members(built_in)) | _by_name(base, [*self._installed, *self._local])

    @cached_property
    def _installed(self) -> list[Any]:
        loaded = [point.load() for point in entry_points(group=ENTRY_POINT_GROUP)]
        return [each for x in loaded for each in (_members(x) if inspect.ismodule(x) else [x])]

    @cached_property
    def _local(self) -> list[Any]:
        if _is_loading.get():
            raise _OpensAStudy
        modules = [_run(path) for path in self.files]
        return [member for module in modules for member in _own_classes(module)]


def _own_classes(module: ModuleType) -> list[type]:
    classes = [each for each in _members(module) if inspect.isclass(each)]
    return [each for each in classes if each.__module__ == module.__name__]


def _warn_of_unfinished(module: ModuleType) -> None:
    """A misspelt method leaves a class abstract, and it would drop out of every fit."""
    for each in _own_classes(module):
        is_base = bool(each.__subclasses__()) or each.__name__.startswith("_")
        if issubclass(each, Task | Observer) and inspect.isabstract(each) and not is_base:
            lacking = " and ".join(sorted(each.__abstractmethods__))
            warnings.warn(
                f"{module.__file__}: class {each.__name__} cannot be used, as it lacks {lacking}.",
                YokedWarning,
                stacklevel=2,
            )


def _source(path: Path) -> str:
    try:
        return importlib.util.decode_source(path.read_bytes())
    except (SyntaxError, UnicodeDecodeError) as error:
        raise YokedError(f"Python cannot read {path}. Save it again as UTF-8.") from error


class _OpensAStudy(BaseException):
    """Ends a file at the point where its definitions give way to an analysis."""


def _run(path: Path) -> ModuleType:
    # Named by content: an edited file is loaded afresh, and its results are not taken from a cache.
    name = f"yoked_study_{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"
    if name in sys.modules:
        return sys.modules[name]
    source = _source(path)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path.absolute())
    loading = _is_loading.set(True)
    try:
        exec(compile(source, path, "exec"), vars(module))
    except _OpensAStudy as stop:
        warnings.warn(
            f"{path} opens a study on line {_last_line(path, stop)}, so only what comes before is "
            'used. Put its analysis last, under if __name__ == "__main__":',
            YokedWarning,
            stacklevel=2,
        )
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        if isinstance(error, SyntaxError) and error.filename == str(path):
            raise YokedError(f"{path}, line {error.lineno or 1}: {error.msg}.") from error
        raise YokedError(f"{path}, line {_last_line(path, error)}: {error!r}") from error
    finally:
        _is_loading.reset(loading)
    # Workers cannot import a study's file, so its classes travel with each job.
    cloudpickle.register_pickle_by_value(module)
    _warn_of_unfinished(module)
    return module


def _last_line(path: Path, error: BaseException) -> int:
    frames = traceback.extract_tb(error.__traceback__)
    return [1, *(frame.lineno or 1 for frame in frames if frame.filename == str(path))][-1]


def _members(module: ModuleType) -> list[Any]:
    return [getattr(module, name) for name in getattr(module, "__all__", dir(module))]


def _by_name(base: type[Kind] | Any, members: Iterable[Any]) -> dict[str, type[Kind]]:
    found: dict[str, type[Kind]] = {}
    for member in members:
        if not inspect.isclass(member) or not issubclass(member, base):
            continue
        if inspect.isabstract(member) or member.__name__.startswith("_"):
            continue
        if found.setdefault(member.name, member) is not member:
            modules = (sys.modules[each.__module__] for each in (found[member.name], member))
            files = dict.fromkeys(Path(str(module.__file__)).name for module in modules)
            raise YokedError(
                f"Two classes are called '{member.name}', in {' and '.join(files)}. Rename one, "
                "or move a spare copy out of the study's folder."
            )
    return found
