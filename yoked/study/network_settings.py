"""Which networks a study trains."""

from dataclasses import fields
from typing import Any, Self

from pydantic import Field, create_model, model_validator

from yoked.core.settings import Settings
from yoked.models.networks.rate import RateNetwork


class _Ensemble(Settings):
    n_networks: int = Field(
        4, ge=0, le=1000, description="Networks to train. With 0, the study has none."
    )
    match_accuracy: bool = Field(
        True, description="Fit each twin's input noise to its person's accuracy."
    )


_NETWORK_FIELDS: dict[str, Any] = {
    each.name: (each.type, Field(each.default, description=each.metadata["description"]))
    for each in fields(RateNetwork)
}
_Fields: Any = create_model("_Fields", __base__=_Ensemble, **_NETWORK_FIELDS)


class NetworkSettings(_Fields):
    """The ``[networks]`` table of ``study.toml``: how many, and every field of `RateNetwork`."""

    @property
    def network(self) -> RateNetwork:
        """The kind of network to train."""
        return RateNetwork(**{name: getattr(self, name) for name in _NETWORK_FIELDS})

    @model_validator(mode="after")
    def _is_a_network(self) -> Self:
        _ = self.network
        return self
