"""Stimuli that are read from a file beside the task's own."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from yoked.core.stimuli.kind import Stimulus
from yoked.support.errors import YokedError

Content = TypeVar("Content")


def _callers_folder() -> Path:
    """Return the folder of the code that is making a stimulus, or in a notebook the working one."""
    frame = inspect.currentframe()
    while frame:
        module = frame.f_globals.get("__name__", "")
        is_constructor = frame.f_code.co_name == "__init__"
        if not is_constructor and module != __name__:
            return Path(frame.f_globals.get("__file__", "notebook")).absolute().parent
        frame = frame.f_back
    return Path.cwd()


@dataclass(frozen=True)
class FileStimulus(Stimulus):
    """Names its file from the folder of the task's code, and reads it only when it must."""

    path: str | os.PathLike[str]
    folder: Path = field(default_factory=_callers_folder, kw_only=True, compare=False, repr=False)

    unhashed_fields = ("folder",)
    is_recorded = True

    def __post_init__(self) -> None:
        # The name enters the design's hash, so it must not say where this computer has the study.
        folder, path = Path(self.folder), Path(os.fspath(self.path).replace("\\", "/"))
        if path.is_absolute():
            folder = folder if path.is_relative_to(folder) else path.parent
            path = path.relative_to(folder)
        object.__setattr__(self, "folder", folder)
        object.__setattr__(self, "path", path.as_posix())

    @property
    def files(self) -> dict[str, Path]:
        return {str(self.path): self.folder / self.path}

    def _read(self, reader: Callable[..., Content], formats: str, *options: object) -> Content:
        path = self.folder / self.path
        if not path.is_file():
            raise YokedError(
                f"There is no file {path}. A stimulus file is named from the folder of the task's "
                "own file; check its spelling and its capitals."
            )
        try:
            status = path.stat()
            return _cached(reader, path, (status.st_mtime_ns, status.st_size), *options)
        except Exception as error:  # each decoder has errors of its own
            cause = str(error).strip().rstrip(".")
            raise YokedError(f"Cannot read {path}: {cause}. Save it again as {formats}.") from error


@functools.lru_cache(16)
def _cached(
    reader: Callable[..., Content], path: Path, version: tuple[int, int], *options: object
) -> Content:
    return reader(path, *options)
