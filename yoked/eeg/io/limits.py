"""Limits on a recording's size. Past them, a file is more likely damaged than real."""

from yoked.support.errors import YokedError

LIMITS = {
    "channels": 1024,
    "samples a second": 100_000,
    "channel-hours": 2000,
    "pauses": 10_000,
    "triggers": 1_000_000,
    "samples in its epochs": 1_000_000_000,
    "MB to load at once": 10_000,
}


def require_at_most(amount: float, what: str, remedy: str) -> None:
    """Raise if a recording has more of something than `LIMITS` allows."""
    if amount > LIMITS[what]:
        raise YokedError(
            f"It has {amount:,.0f} {what}, and the limit is {LIMITS[what]:,}. {remedy}"
        )
