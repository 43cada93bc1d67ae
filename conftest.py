"""pytest imports every file, for its docstrings' examples. That must work without torch too."""

from importlib.util import find_spec

NEED_TORCH = {"import torch", "from yoked.models.networks.own import modules"}


def pytest_ignore_collect(collection_path):
    if collection_path.suffix != ".py" or find_spec("torch"):
        return None
    lines = collection_path.read_text("utf-8").splitlines()
    return True if NEED_TORCH.intersection(lines) else None
