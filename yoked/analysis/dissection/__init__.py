"""Taking trained networks apart. All of it works through `yoked.core.dynamics.Dynamics`."""
