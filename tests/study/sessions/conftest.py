from tests.lab.conftest import booth, headless, make_study, no_screen, started  # noqa: F401
