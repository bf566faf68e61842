"""sndsw and FairShip simulation: the tree `cbmsim`, in cm and GeV. A row is an emulsion point, event after event."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emshower.data.arrays import F64, I64, Ints, Mask
from emshower.data.errors import InputError
from emshower.data.tracks import BACKGROUND, ELECTRON, PHOTON, UNNAMED, Origins, Sample, Tracks
from emshower.formats.tables.root import batches, branches
from emshower.formats.tables.table import Columns, joined
from emshower.formats.tracks.bricks import groups, split_bricks
from emshower.formats.tracks.units import MICROMETRES
from emshower.settings.reading import CbmsimSettings

_POSITION, _START, _MOMENTUM = ("fX", "fY", "fZ"), ("fStartX", "fStartY", "fStartZ"), ("fPx", "fPy", "fPz")
_POINT = (*_POSITION, *_MOMENTUM, "fTrackID", "fDetectorID", "fPdgCode")
_PARTICLE = (*_START, *_MOMENTUM, "fMotherId", "fPdgCode")
_PLATES_PER_BRICK = 1000  # fDetectorID is wall x 10000 + brick x 1000 + plate
_CM = MICROMETRES["cm"]
_QUARK_CHARGE = np.array([0, -1, 2, -1, 2, -1, 2, -1, 2, 0])  # in thirds, by a digit of the PDG code


def is_charged(pdg: Ints) -> Mask:
    code = np.abs(pdg.astype(np.int64))
    first, second, third = (_QUARK_CHARGE[code // power % 10] for power in (1000, 100, 10))
    hadron = np.where(code // 1000 % 10 > 0, first + second + third, second - third) != 0
    nucleus = code // 10_000 % 1000 > 0
    return np.select([code >= 10**9, code >= 10**7, code > 100], [nucleus, False, hadron], np.isin(code, (11, 13, 15)))


def _flat(batch: dict[str, Any], prefix: str, names: tuple[str, ...]) -> tuple[Columns, I64]:
    """One collection's columns, and the event of each of their rows."""
    import awkward as ak

    counts = ak.to_numpy(ak.num(batch[prefix + names[0]]))
    columns = {name: ak.to_numpy(ak.flatten(batch[prefix + name])) for name in names}
    return columns, np.repeat(np.arange(len(counts)), counts)


def _slopes(columns: Columns) -> tuple[F64, F64, F64]:
    """tx, ty and the momentum."""
    px, py, pz = (columns[name].astype(np.float64) for name in _MOMENTUM)
    with np.errstate(all="ignore"):
        return px / pz, py / pz, np.sqrt(px**2 + py**2 + pz**2)


def _cascades(particles: Columns, event: I64, min_energy: float) -> tuple[I64, Columns]:
    """Each particle's cascade or BACKGROUND, and the cascades' origins: electrons and photons that no other made."""
    cascading = np.isin(np.abs(particles["fPdgCode"]), (ELECTRON, PHOTON))
    own = np.arange(len(event))
    mother = np.where(particles["fMotherId"] >= 0, np.searchsorted(event, event) + particles["fMotherId"], own)
    top = np.where(cascading & cascading[mother], mother, own)
    for _ in range(len(top).bit_length()):  # each round doubles the generations climbed
        top = top[top]
    tx, ty, energy = _slopes(particles)
    starts = np.flatnonzero(cascading & (top == own) & (energy >= min_energy) & np.isfinite(tx + ty))
    cascade = np.full(len(event), BACKGROUND)
    cascade[starts] = np.arange(len(starts))
    x, y, z = (particles[name].astype(np.float64) * _CM for name in _START)
    origins = Origins(x, y, z, tx, ty, energy, particles["fPdgCode"].astype(np.int32))
    return cascade[top], {name: values[starts] for name, values in origins._asdict().items()} | {"event": event[starts]}


def _point_showers(points: Columns, event: I64, batch: dict[str, Any], min_energy: float) -> tuple[I64, Columns]:
    particles, particle_event = _flat(batch, "MCTrack.", _PARTICLE)
    cascade, origins = _cascades(particles, particle_event, min_energy)
    # Soft particles are not stored, so their points have a shower only if their event has just one.
    first, last = (np.searchsorted(origins["event"], event, side) for side in ("left", "right"))
    shower = np.select([last == first, last == first + 1], [BACKGROUND, first], UNNAMED)
    stored = points["fTrackID"] >= 0
    shower[stored] = cascade[np.searchsorted(particle_event, event[stored]) + points["fTrackID"][stored]]
    del origins["event"]
    return shower, origins


def _level_films(columns: Columns) -> None:
    """Bricks are tilted in the global frame. Sliding each track along itself puts a film's tracks at one z."""
    for _, rows in groups(columns["film"]):
        z = columns["z"][rows]
        columns["z"][rows] = level = np.median(z)
        columns["x"][rows] += columns["tx"][rows] * (level - z)
        columns["y"][rows] += columns["ty"][rows] * (level - z)


def read_cbmsim(path: Path, tree: Any, settings: CbmsimSettings, max_rows: int) -> Sample:
    ancestry = [f"MCTrack.{name}" for name in _PARTICLE]
    ancestry = ancestry if branches(tree).keys() >= {*ancestry} else []
    parts: dict[str, list[NDArray[Any]]] = {}
    starts: dict[str, list[NDArray[Any]]] = {}
    rows = showers = 0
    for batch in batches(path, tree, [f"EmulsionDetPoint.{name}" for name in _POINT] + ancestry, max_rows):
        points, event = _flat(batch, "EmulsionDetPoint.", _POINT)
        for name in _POSITION + _MOMENTUM:
            if len(bad := np.flatnonzero(~np.isfinite(points[name]))):
                raise InputError(f"{path}, point {rows + bad[0]}: {name} is not finite; simulate that event again")
        shower, count = event, len(batch["EmulsionDetPoint.fX"])
        if ancestry:
            shower, origins = _point_showers(points, event, batch, settings.min_shower_energy)
            count = len(origins["x"])
            for name, values in origins.items():
                starts.setdefault(name, []).append(values)
        shower = np.where(shower >= 0, shower + showers, shower)
        shower[np.abs(points["fPdgCode"]) != ELECTRON] = BACKGROUND
        tx, ty, momentum = _slopes(points)
        seen = (momentum >= settings.min_momentum) & (np.hypot(tx, ty) <= settings.max_slope)
        kept = np.flatnonzero(seen & is_charged(points["fPdgCode"]))
        x, y, z = (points[name].astype(np.float64) * _CM for name in _POSITION)
        for name, values in zip(Tracks._fields, (x, y, z, tx, ty), strict=False):
            parts.setdefault(name, []).append(values[kept].astype(np.float32))
        for name, ids in {"film": points["fDetectorID"][kept], "shower": shower[kept], "row": kept + rows}.items():
            parts.setdefault(name, []).append(ids)
        rows, showers = rows + len(event), showers + count
    columns = joined(parts)
    if not len(columns.get("row", ())):
        raise InputError(
            f"{path}: none of its {rows:,} emulsion points leaves a track; see input.cbmsim, or simulate more"
        )
    _level_films(columns)
    film, shower, row = (columns.pop(name) for name in ("film", "shower", "row"))
    notes = [f"{len(row):,} of {rows:,} points are charged and pass input.cbmsim's cuts."]
    if not ancestry:
        notes.append("There is no MCTrack branch, so the truth takes each event's electrons for one shower.")
    truth = Origins(**joined(starts)) if ancestry else None
    bricks = split_bricks(str(path), Tracks(**columns), film // _PLATES_PER_BRICK, shower, truth, rows=row)
    return Sample(bricks, rows, "cbmsim (ROOT)", notes)
