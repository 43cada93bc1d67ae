"""A study's own networks, set up as its ``[own_networks]`` table asks."""

from collections.abc import Iterator

from yoked.models.networks.own.family import OwnNetwork
from yoked.models.networks.responses import why_untrainable
from yoked.study.folder import Study
from yoked.study.plugins.networks import ModuleClass


def networks_to_train(study: Study) -> list[ModuleClass]:
    """Return the torch modules that the study trains, without loading them."""
    return [] if _why_none(study) else study.catalog.networks


def load_network(study: Study, network: ModuleClass) -> OwnNetwork:
    """Run a network's file, and return it with the study's settings."""
    return study.settings.own_networks.network(study.catalog.network_class(network))


def untrained_modules(study: Study) -> Iterator[str]:
    """Name each torch module in the study's files that is not trained, with the reason."""
    for each in study.catalog.torch_modules:
        reason = _why_none(study)
        if not each.is_network:
            reason = (
                "Its __init__ must take n_inputs and n_outputs. If it is no model of the task, "
                "start its name with _."
            )
        if reason:
            yield f"The torch module {each.class_name} in {each.path.name} is not trained. {reason}"


def _why_none(study: Study) -> str:
    if study.settings.own_networks.n_networks == 0:
        return "n_networks is 0 under [own_networks] in study.toml."
    return why_untrainable(study.task)
