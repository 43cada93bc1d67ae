"""Which networks a study trains."""

from dataclasses import fields
from typing import Any, Literal, Self

from pydantic import Field, create_model, model_validator

from yoked.models.networks.family import Family
from yoked.models.networks.feedback.family import FeedbackNetwork
from yoked.models.networks.rate.family import RateNetwork
from yoked.models.networks.relu.family import ReluNetwork
from yoked.support.errors import YokedError
from yoked.support.settings import Settings


class _Ensemble(Settings):
    n_networks: int = Field(
        4, ge=0, le=1000, description="Networks to train. With 0, the study has none."
    )
    match_accuracy: bool = Field(
        True,
        description="Fit each twin's noise, use of the prior, bias and lapses to its person's "
        "responses. If false, twins are the networks as they were trained.",
    )
    n_twins: int = Field(
        1, ge=1, description="How many of the networks each person gets as twins, taken in turn."
    )
    model: Literal["rate-network", "relu-network", "feedback-network"] = Field(
        "rate-network",
        description="'rate-network', which the rest of this table describes, or 'relu-network' or "
        "'feedback-network', which have tables of their own. A new study gets its task's.",
    )


def fields_of(family: type[Family]) -> dict[str, Any]:
    """Return a family's settings as the fields of a table."""
    return {
        each.name: (each.type, Field(each.default, description=each.metadata["description"]))
        for each in fields(family)
        if each.metadata
    }


_RATE_FIELDS = fields_of(RateNetwork)
_Fields: Any = create_model("_Fields", __base__=_Ensemble, **_RATE_FIELDS)
ReluSettings: Any = create_model(
    "ReluSettings", __base__=Settings, __module__=__name__, **fields_of(ReluNetwork)
)
FeedbackSettings: Any = create_model(
    "FeedbackSettings", __base__=Settings, __module__=__name__, **fields_of(FeedbackNetwork)
)


class NetworkSettings(_Fields):
    """The ``[networks]`` table of ``study.toml``: how many, and every field of their family."""

    relu: ReluSettings = Field(
        default_factory=ReluSettings, description="Used if model is 'relu-network'."
    )
    feedback: FeedbackSettings = Field(
        default_factory=FeedbackSettings, description="Used if model is 'feedback-network'."
    )

    @property
    def network(self) -> Family:
        """The kind of network to train."""
        return self._families[self.model]

    @property
    def _families(self) -> dict[str, Family]:
        rate = RateNetwork(**{name: getattr(self, name) for name in _RATE_FIELDS})
        others = ReluNetwork(**dict(self.relu)), FeedbackNetwork(**dict(self.feedback))
        return {family.name: family for family in (rate, *others)}

    @model_validator(mode="after")
    def _leaves_no_setting_unused(self) -> Self:
        for name, unused in self._families.items():
            changed = [f.name for f in fields(unused) if getattr(unused, f.name) != f.default]
            if changed and name != self.model:
                raise YokedError(
                    f"{changed[0]} is changed for '{name}', but model is '{self.model}'. The "
                    "settings of 'relu-network' are those under [networks.relu], and of "
                    "'feedback-network' those under [networks.feedback]."
                )
        return self
