"""Decoding a moving stimulus from a population's activity. Start at `decoding.decode`.

The network is `yoked.models.double_ring`, and the simulated activity `yoked.stimuli.hill`.
"""
