"""Finding tasks, observers and networks by name: yoked's, installed ones, and a study's own."""

import hashlib
import importlib.util
import inspect
import sys
import traceback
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
from yoked.study.plugins.networks import ModuleClass, module_classes
from yoked.support.errors import YokedError, require_extra, warn_user
from yoked.support.names import look_up

ENTRY_POINT_GROUP = "yoked"
MODULE_PREFIX = "yoked_study_"
Kind = TypeVar("Kind", bound=Task | Observer)
_is_loading = ContextVar("is_loading", default=False)


@dataclass(frozen=True)
class Catalog:
    """The tasks, observers and networks that commands can name, given a study's folder or none."""

    folder: Path | None = None

    @cached_property
    def files(self) -> list[Path]:
        """The Python files beside ``study.toml`` that define a task or an observer."""
        paths = self._python_files
        installed = (point.module for point in entry_points(group=ENTRY_POINT_GROUP))
        packages = {"yoked", *(module.partition(".")[0] for module in installed)} if paths else ()
        return [path for path in paths if defines_a_plug_in(path, packages)]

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
    def torch_modules(self) -> list[ModuleClass]:
        """The torch modules beside ``study.toml``. Their files are read, and not run."""
        return [each for path in self._python_files for each in module_classes(path)]

    @property
    def networks(self) -> list[ModuleClass]:
        """Those of them that are to be trained."""
        return [each for each in self.torch_modules if each.is_network]

    def network_class(self, network: ModuleClass) -> type:
        """Run a network's file, and return its class."""
        path, name = network.path, network.name
        files = [each.path.name for each in self.networks if each.name == name]
        if len(files) > 1:
            raise _namesakes(name, files)
        if name in self._other_models:
            raise YokedError(f"{path}: another model is called '{name}'. Rename the class.")
        try:
            require_extra("networks", "torch")
        except YokedError as error:
            raise YokedError(
                f"{path} has a network, '{name}'. {error}. Or move that file out of the study."
            ) from None
        if not inspect.isclass(found := getattr(_run(path), network.class_name, None)):
            raise YokedError(f"Running {path} leaves no class called {network.class_name}.")
        return found

    @cached_property
    def simulated_sources(self) -> set[str]:
        """The values of `source` that mark a table's trials as simulated."""
        return self._other_models | {each.name for each in self.networks}

    @cached_property
    def _other_models(self) -> set[str]:
        built_in = (getattr(member, "name", "") for member in _members(yoked.models))
        return {*self.observers, *built_in, "tiny-rnn", "rehearsal"} - {""}

    @cached_property
    def _python_files(self) -> list[Path]:
        paths = sorted(self.folder.glob("[!._]*.py")) if self.folder else []
        return [path for path in paths if path.is_file()]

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
            warn_user(
                f"{module.__file__}: class {each.__name__} cannot be used, as it lacks {lacking}."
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
    name = f"{MODULE_PREFIX}{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"
    if name in sys.modules:
        return sys.modules[name]
    source = _source(path)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path.absolute())
    loading = _is_loading.set(True)
    try:
        exec(compile(source, path, "exec"), vars(module))
    except _OpensAStudy as stop:
        warn_user(
            f"{path} opens a study on line {_last_line(path, stop)}, so only what comes before is "
            'used. Put its analysis last, under if __name__ == "__main__":'
        )
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        if isinstance(error, SyntaxError) and error.filename == str(path):
            raise YokedError(f"{path}, line {error.lineno or 1}: {error.msg}.") from error
        raise YokedError(f"{path}, line {_last_line(path, error)}: {error!r}") from error
    finally:
        _is_loading.reset(loading)
    # A ufunc is pickled as a name in the first module that has it, which must not be this one.
    sys.modules[name] = sys.modules.pop(name)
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
            raise _namesakes(member.name, [Path(str(each.__file__)).name for each in modules])
    return found


def _namesakes(name: str, files: list[str]) -> YokedError:
    return YokedError(
        f"Two classes are called '{name}', in {' and '.join(dict.fromkeys(files))}. Rename one, "
        "or move a spare copy out of the study's folder."
    )
