"""How what was measured of each person differs between groups, and with covariates."""
