"""From a raw recording to clean epochs."""
