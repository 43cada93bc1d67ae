"""One file for each step of an analysis. ``order.py`` lists them, and ``step.py`` says how.

Opening a study imports every step, so each imports its analysis only where it uses it.
"""
