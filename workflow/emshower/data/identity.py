"""The classifiers that judge a shower's start. They are trained once, on simulated whole events."""

from typing import NamedTuple

from emshower.data.models import Forest


class CoreModel(NamedTuple):
    start: Forest  # that a guess is the best of its core
    own: Forest  # that a dense core is a shower of its own, and no part of another


class CauseModel(NamedTuple):
    """Each of the last three decides among what those before it have left."""

    cascade: Forest  # against hadrons' tracks
    incoming: Forest
    muon: Forest
    hadron: Forest
    electron: Forest  # against a photon


class Identity(NamedTuple):
    cores: CoreModel
    causes: CauseModel
