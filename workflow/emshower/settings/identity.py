"""Training the classifiers of what started a shower."""

from typing import Annotated, Any

from msgspec import Meta, field

from emshower.settings.types import Positive, Section


class Kind(Section):
    """Bricks of one kind."""

    changes: dict[str, Any]
    "The config keys that simulate them."
    bricks: Annotated[int, Meta(ge=3)] = 3
    "How many. Every third is made of other events, and calibrates the probabilities."
    event_weight: Positive = 1
    "What an event's shower weighs against a muon's, so that the bricks may hold more events than the prior does."
    selected: bool = False
    "Whether cascades are cut down to the cores of some, as in published events."


class IdentityTraining(Section):
    """The `identity` target."""

    mix: dict[str, Kind] = field(default_factory=dict)
    "The kinds of brick to learn from, by name. config/identity.yaml holds those of the bundled classifiers."
