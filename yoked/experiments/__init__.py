"""The tasks that come with yoked, one a file."""

from yoked.support.public import attach

__getattr__, __dir__, __all__ = attach(__name__, __file__, checks_classes=True)
