"""Who takes part: IDs, counterbalancing cells, consent and screening."""
