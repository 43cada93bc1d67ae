"""Every model on one scale: how well it predicts choices that it was not fitted to."""
