"""Define a task once; run it on people, Bayesian observers and recurrent networks."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
