"""How a study's sessions are run."""

from yoked.core.settings import Settings


class SessionSettings(Settings):
    """The ``[session]`` table of ``study.toml``."""
