"""Papers' claims, measured again. Each module in ``papers`` has a function ``measure``."""

from yoked.replications.runner import replicate

__all__ = ["replicate"]
