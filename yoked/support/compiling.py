"""numba's compiler as every kernel uses it. Only kernels import this, since numba is heavy."""

from collections.abc import Callable
from typing import Any

from numba import njit

from yoked.support.errors import warn_user

Function = Callable[..., Any]


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Return a decorator that compiles with these options of `njit`, and keeps the code on disk."""

    def compiled(function: Function) -> Function:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # as in a container with no writable home
            warn_user(
                "Neither yoked's folder nor your home can be written to, so every run compiles "
                "its kernels again. Set NUMBA_CACHE_DIR to a folder of your own."
            )
            return njit(**options)(function)

    return compiled
