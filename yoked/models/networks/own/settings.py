"""How a study trains the user's own networks."""

from typing import Any, Self

from pydantic import Field, create_model, model_validator

from yoked.models.networks.own.family import OwnNetwork
from yoked.models.networks.settings import fields_of
from yoked.support.settings import Settings


class _Ensemble(Settings):
    n_networks: int = Field(
        4,
        ge=0,
        le=1000,
        description="Networks to train of each torch module in the study's own files, if any.",
    )


_RECIPE = fields_of(OwnNetwork)
_Fields: Any = create_model("_Fields", __base__=_Ensemble, **_RECIPE)


class OwnNetworkSettings(_Fields):
    """The ``[own_networks]`` table of ``study.toml``."""

    def network(self, module: type) -> OwnNetwork:
        """Return a module with these settings."""
        return OwnNetwork(module, **{name: getattr(self, name) for name in _RECIPE})

    @model_validator(mode="after")
    def _keeps_the_rules(self) -> Self:
        self.network(OwnNetwork)  # the rules hold for any class
        return self
