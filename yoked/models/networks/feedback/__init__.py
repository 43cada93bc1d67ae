"""A convolutional network of excitatory and inhibitory units, which a remembered cue modulates."""
