"""Placers, which choose each trial's stimulus from the responses so far, for `Task.next_trial`."""
