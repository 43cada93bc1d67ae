"""Where torch does a network's arithmetic. Only `torch_device` loads torch."""

import re
from typing import TYPE_CHECKING

from yoked.core.declarations import setting
from yoked.support.errors import YokedError

if TYPE_CHECKING:
    import torch

AUTO = "auto"


def device_setting() -> str:
    """Declare a family's `device`."""
    return setting(AUTO, "For torch: 'cpu', 'cuda', 'cuda:1' or 'mps'. 'auto' takes a GPU if any.")


def device_rules(name: str) -> dict[str, bool]:
    """Return the rule on that setting. Whether the device is there shows only where it is used."""
    is_known = re.fullmatch(r"auto|cpu|(cuda|mps|xpu)(:(0|[1-9][0-9]?))?", str(name))
    return {"device must be 'auto', 'cpu', 'cuda', 'cuda:1', 'mps' or 'xpu'": bool(is_known)}


def torch_device(name: str) -> "torch.device":
    """Return the device that a setting names, or say why it cannot be used."""
    import torch

    if name == AUTO:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    device, built_for = torch.device(name), torch.accelerator.current_accelerator()
    if device.type == "cpu":
        return device
    if built_for is None or built_for.type != device.type:
        cause = f"torch {torch.__version__} was built without {device.type}"
    elif not torch.accelerator.is_available():
        cause = "torch finds no such GPU, or no working driver for it"
    elif (device.index or 0) >= (count := torch.accelerator.device_count()):
        cause = f"the last GPU here is '{device.type}:{count - 1}'"
    else:
        return device
    raise YokedError(f"device is '{name}', but {cause}. Set it to 'auto' or 'cpu'.")
