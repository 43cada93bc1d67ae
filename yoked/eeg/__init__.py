"""From an amplifier's file to band power. Each step takes and gives MNE objects."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
