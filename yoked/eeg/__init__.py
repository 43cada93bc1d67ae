"""From an amplifier's file to band power. Each step takes and gives MNE objects."""

from yoked.support.public import attach

__getattr__, __dir__, __all__ = attach(__name__, __file__)
