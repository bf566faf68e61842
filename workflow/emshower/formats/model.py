"""The model folder: tracks.h5 holds the track classifier, showers.h5 the models that refine and fit showers."""

from pathlib import Path

from emshower.data.models import ShowerModel, TrackModel
from emshower.formats import store


def save_track_model(path: Path, model: TrackModel, provenance: store.Provenance) -> None:
    store.save(path, "track_model", model, provenance)


def load_track_model(path: Path) -> TrackModel:
    return store.load(path, "track_model", TrackModel)


def save_shower_model(path: Path, model: ShowerModel, provenance: store.Provenance) -> None:
    store.save(path, "shower_model", model, provenance)


def load_shower_model(path: Path) -> ShowerModel:
    return store.load(path, "shower_model", ShowerModel)
