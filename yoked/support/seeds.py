"""Seeds derived from names, so that no result depends on order or on the number of workers."""

import hashlib
import json

import numpy as np


def derive_seed(seed: int, *labels: object) -> int:
    """Mix a seed with labels, usually participant, session and purpose.

    The result has 48 bits, so it survives JSON, spreadsheets and float columns exactly.

    >>> derive_seed(1, "p01", 1, "schedule") == derive_seed(1, "p01", 1, "schedule")
    True
    """
    text = json.dumps([int(seed), *map(str, labels)])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6], "big")


def derive_rng(seed: int, *labels: object) -> np.random.Generator:
    """Return the generator for `derive_seed` of the same arguments."""
    return np.random.default_rng(derive_seed(seed, *labels))
