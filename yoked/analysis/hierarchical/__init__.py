"""Hierarchical fits: any observer's parameters, drawn from a population that is estimated too."""
