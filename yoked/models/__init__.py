"""The observers and networks that come with yoked."""

from yoked.support.public import attach

__getattr__, __dir__, __all__ = attach(__name__, __file__, checks_classes=True)
