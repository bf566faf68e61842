"""A trained model with the settings that it belongs to, and its folder."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from emshower import config, steps
from emshower.config import Changes
from emshower.data.errors import InputError
from emshower.data.models import ShowerModel, TrackModel, Trained
from emshower.formats import store
from emshower.settings import Settings

FILES = {"track_model": "tracks.h5", "shower_model": "showers.h5"}
MORE = "more.h5"  # beside those, where a run calibrated itself
RECORDED = tuple(section for section in steps.sections("train_showers") if section not in ("limits", "tiles"))
# Under other values of these sections the features would mean something else than the model has learnt.
FIXED = ("detector", "selection", "neighbours", "chains", "model", "refine")
_FREE = (
    "selection.check",
    "refine.enabled",
)


@dataclass(frozen=True)
class Model:
    """Everything that `reconstruct` needs.

    Attributes
    ----------
    tracks, showers : TrackModel, ShowerModel
        The classifier of base tracks, and the models that turn its cores into measured showers.
    config : Settings
        The settings that it was trained with.
    more : tuple of Trained
        Further pairs of such models, for bricks that the first does not suit.
    """

    tracks: TrackModel
    showers: ShowerModel
    config: Settings
    more: tuple[Trained, ...] = ()

    def __repr__(self) -> str:
        least, most, checked = self.tracks.least, self.tracks.most, self.showers.validation
        lines = [
            f"Model for {self.showers.assumed.detector}, with the energy scale of its {self.showers.energy_source}",
            f"Track classifier: {self.config.model.kind}, {len(self.tracks.forest.names)} features, "
            f"cut {self.tracks.cut:.3g}",
            f"Trained at a pitch of {(least.pitch + most.pitch) / 2:,.0f} um, "
            f"on up to {most.density:.3g} tracks per mm^2 and film",
        ]
        if checked and "found" in checked.figures:
            lines.append(
                f"Found {checked.figures['found']:.0%} of {checked.figures['showers']:,.0f} validation showers"
            )
        return "\n  ".join(lines + [f"{len(self.more)} further model(s) for bricks that differ"] * bool(self.more))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the folder that `load_model` and `emshower run --model` take."""
        tracks, showers = (Path(folder) / name for name in FILES.values())
        provenance = store.Provenance(config.excerpt(self.config, RECORDED), self.config.seed, {})
        store.save(tracks, "track_model", self.tracks, provenance)
        partner = {tracks.name: store.recorded_checksum(tracks)}
        store.save(showers, "shower_model", self.showers, provenance._replace(inputs=partner))
        store.save(Path(folder) / MORE, "more_models", self.more, provenance)


def load_model(folder: str | os.PathLike[str]) -> Model:
    """Open a stored model.

    Parameters
    ----------
    folder : path
        What `Model.save` wrote, or the ``model/`` of a run, in this version or an earlier one.
    """
    settings = config.load(recorded=recorded_settings(Path(folder)))
    return Model(*read_first(Path(folder)), settings, tuple(read_more(Path(folder).glob(MORE))))


def read_first(folder: Path) -> Trained:
    tracks, showers = (folder / name for name in FILES.values())
    return Trained(store.load(tracks, "track_model", TrackModel), store.load(showers, "shower_model", ShowerModel))


def read_more(paths: Iterable[Path]) -> list[Trained]:
    return [model for path in paths for model in store.load(path, "more_models", list[Trained])]


def recorded_settings(folder: Path) -> Changes:
    """The settings that the model in `folder` was trained with."""
    tracks, showers = (folder / name for name in FILES.values())
    for path in (tracks, showers):
        if not path.is_file():
            raise InputError(
                f"{folder}: not a model, as it has no {path.name}; give the model/ folder of an earlier run"
            )
    store.load(tracks, "track_model", TrackModel)  # each is checked as it is read
    with store.Reader(showers, "shower_model") as reader:
        provenance, _ = reader.provenance, reader.get("shower_model", ShowerModel)
    partners = [checksum for name, checksum in provenance.inputs.items() if Path(name).name == tracks.name]
    if partners and store.recorded_checksum(tracks) not in partners:
        raise InputError(f"{folder}: its two files come from different trainings; finish the run that was training it")
    recorded = {"seed": provenance.seed, **provenance.settings}
    return {section: value for section, value in recorded.items() if section in RECORDED}


def refuse_contradictions(trained: Settings, wanted: Settings, model: str) -> None:
    """Raise an InputError that names the first of the `wanted` settings that would need a new training."""
    before, after = (dict(config.flattened(config.excerpt(settings, FIXED))) for settings in (trained, wanted))
    for key, value in after.items():
        if value != before[key] and key not in _FREE:
            raise InputError(
                f"{key}={value} contradicts {model}, which was trained with {key}={before[key]}; "
                "leave it out, or train anew by leaving out --model"
            )
