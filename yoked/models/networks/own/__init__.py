"""Users' own torch modules, checked and trained as a family of networks."""
