"""What yoked asks of a notebook. IPython is never imported: a notebook has loaded it already."""

import sys
from typing import Any


def kernel_shell() -> Any:
    """Return IPython's shell if this process is a notebook's kernel, and otherwise None."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


class ShownOnce:
    """Something that a notebook shows even if it is not a cell's last value, and never twice."""

    _was_shown = False

    def show_after_cell(self) -> None:
        """Show it when the running cell ends, unless that cell has shown it by then."""
        if not (shell := kernel_shell()):
            return

        def show() -> None:
            shell.events.unregister("post_execute", show)
            if not self._was_shown:
                sys.modules["IPython.display"].display(self)

        shell.events.register("post_execute", show)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        # IPython asks this first, whoever then makes the picture.
        self._was_shown = True
        return {}
