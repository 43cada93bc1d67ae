"""pytest imports every file, for its docstrings' examples. That must work without torch too."""

from importlib.util import find_spec


def pytest_ignore_collect(collection_path):
    if collection_path.suffix == ".py" and not find_spec("torch"):
        return "import torch" in collection_path.read_text("utf-8").splitlines() or None
    return None
