"""Power, potentials and spectra of one recording."""
