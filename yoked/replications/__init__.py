"""Papers' claims, measured again. Each module in ``papers`` has a function ``measure``."""

from yoked.support.public import attach

__getattr__, __dir__, __all__ = attach(__name__, __file__)
