from tests.legibility import legible_figures  # noqa: F401
