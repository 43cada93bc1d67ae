"""How a study's recordings are analysed."""

from yoked.core.settings import Settings


class EegSettings(Settings):
    """The ``[eeg]`` table of ``study.toml``."""
