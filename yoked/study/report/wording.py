"""Numbers as the report's sentences give them."""

import math

from yoked.core.intervals import Interval


def with_interval(interval: Interval, unit: str, *, scale: float = 1, signed: bool = False) -> str:
    """Give a mean with its unit and, where there is one, its interval.

    >>> with_interval(Interval(0.1, 0.05, 0.15, 8), " points", scale=100, signed=True)
    '+10.0 points (95% interval +5.0 to +15.0)'
    """
    values = [scale * x for x in interval[:3]]
    if unit == "%" and not signed:
        values = [min(max(x, 0), 100) for x in values]
    mean, low, high = (f"{x:{'+' if signed else ''}.1f}" for x in values)
    return f"{mean}{unit}" + (
        "" if math.isnan(interval.low) else f" (95% interval {low} to {high})"
    )


def p_value(p: float) -> str:
    """Give a p value.

    >>> p_value(0.0314), p_value(1e-9)
    ('p = 0.031', 'p < 0.001')
    """
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def counted(n: int, singular: str, plural: str = "") -> str:
    """Give a count with its noun.

    >>> counted(1, "person", "people"), counted(1200, "trial")
    ('1 person', '1,200 trials')
    """
    return f"{n:,} {singular if n == 1 else plural or singular + 's'}"
