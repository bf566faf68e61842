"""Training the bundled models, each on a mix of simulated bricks."""

from typing import Annotated, Any

from msgspec import Meta, field

from emshower.settings.types import Count, Positive, Section


class Kind(Section):
    """Bricks of one kind."""

    changes: dict[str, Any]
    "The config keys that simulate them."
    bricks: Annotated[int, Meta(ge=3)] = 3
    "How many. Every third is made of other events, and is held out to calibrate or validate on."
    selected: bool = False
    "Whether cascades are cut down to the cores of some, as in published events."


class WeightedKind(Kind):
    """Bricks of one kind."""

    event_weight: Positive = 1
    "What an event's shower weighs against a muon's, so that the bricks may hold more events than the prior does."


class IdentityTraining(Section):
    """The `identity` target."""

    mix: dict[str, WeightedKind] = field(default_factory=dict)
    "The kinds of brick to learn from, by name. config/identity.yaml holds those of the bundled classifiers."


class NetworkTraining(Section):
    """The `network` target."""

    mix: dict[str, Kind] = field(default_factory=dict)
    "The kinds of brick to learn from, by name. config/network.yaml holds those of the bundled weights."
    tree_bricks: Count = 3
    "The first bricks of each kind, which also train the trees that the network corrects."
    batches: Count = 24
    "The most batches of 4,096 nodes that are kept of one brick. Each takes 1 MB."
    width: Annotated[int, Meta(ge=2, le=256)] = 32
    "Numbers in a node's state."
    rounds: Annotated[int, Meta(ge=1, le=12)] = 4
    "Rounds of messages."
    steps: Count = 20_000
    "The most steps, of one batch each."
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.004
    "The highest of the training."
