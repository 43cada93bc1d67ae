"""Which networks a study trains."""

from yoked.core.settings import Settings


class NetworkSettings(Settings):
    """The ``[networks]`` table of ``study.toml``."""
