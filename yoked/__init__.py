"""Define a task once; run it on people, Bayesian observers and recurrent networks."""

from yoked.support.public import attach

__getattr__, __dir__, __all__ = attach(__name__, __file__)
