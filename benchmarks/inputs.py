"""One brick in each format that holds base tracks, for timing the readers."""

import warnings
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import pandas as pd
import uproot

import emshower


def _tree(path: Path, name: str, columns: dict[str, Any]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with uproot.recreate(path) as file:
        file.mktree(name, {key: ak.Array(values).type.content for key, values in columns.items()}).extend(columns)
    return path


def _entries(columns: dict[str, Any], size: int) -> dict[str, Any]:
    """The columns as lists of `size` rows an entry."""
    rows = len(next(iter(columns.values())))
    counts = np.diff([*range(0, rows, size), rows])
    return {name: ak.unflatten(np.ascontiguousarray(values), counts) for name, values in columns.items()}


def _fedra(frame: pd.DataFrame, folder: Path) -> Path:
    """Split branches, with simulated couples that all pass the standard cut, and films tied by aff.par files."""
    films = list(frame.groupby("z"))
    (folder / "AFF").mkdir(parents=True)
    for plate, (z, film) in enumerate(films, 1):
        columns = {f"s.e{name.upper()}": film[name].to_numpy() for name in ("x", "y", "tx", "ty")}
        constants = {"s.eW": 20.0, "eCHI2P": 1.0, "eN1": 0, "eN2": 0, "s1.eFlag": 0, "s2.eFlag": 0, "s.eMCEvt": -999}
        columns |= {name: np.full(len(film), value) for name, value in constants.items()}
        _tree(folder / f"p{plate:03}" / f"1.{plate}.0.0.cp.root", "couples", columns)
        if plate < len(films):
            step = f"ZLAYER 0 {films[plate][0] - z} 0 0\nAFFXY 0 1 0 0 1 0 0\n"
            (folder / "AFF" / f"1.{plate}.0.0_1.{plate + 1}.0.0.aff.par").write_text(step)
    return folder


def _cbmsim(frame: pd.DataFrame, path: Path) -> Path:
    one, plate = np.ones(len(frame), np.int32), np.unique(frame.z, return_inverse=True)[1].astype(np.int32)
    point = {"fX": frame.x / 1e4, "fY": frame.y / 1e4, "fZ": frame.z / 1e4, "fPx": frame.tx, "fPy": frame.ty}
    point |= {"fPz": 1.0 * one, "fTrackID": -2 * one, "fDetectorID": 11001 + plate, "fPdgCode": 11 * one}
    return _tree(path, "cbmsim", _entries({f"EmulsionDetPoint.{name}": values for name, values in point.items()}, 1000))


def write_inputs(native: Path, folder: Path) -> dict[str, Path]:
    (brick,) = emshower.load_tracks(native)
    frame = pd.DataFrame(dict(zip(("x", "y", "z", "tx", "ty"), brick.tracks[:5], strict=True)))
    signal = brick.truth.shower >= 0
    contest = frame.rename(columns=str.upper).assign(
        event_id=np.where(signal, brick.truth.shower, -999), signal=1.0 * signal
    )
    opera = frame.set_axis(["posX", "posY", "posZ", "slopeXZ", "slopeYZ"], axis=1)
    linked = _entries({f"s.e{name.upper()}": frame[name] for name in frame}, 5)

    folder.mkdir()
    contest.to_csv(folder / "kaggle.csv", index_label="index")
    with warnings.catch_warnings(action="ignore"):  # PyTables warns that pandas pickles its attributes
        contest.assign(data_ind=0).to_hdf(folder / "coursera.h5", key="tracks")
    opera.assign(trType=12).to_csv(folder / "1_ShowerTracks.csv", index=False)
    frame.set_axis(np.zeros(len(frame), int)).to_csv(folder / "codalab.data", sep=" ", header=False)
    frame.to_parquet(folder / "tracks.parquet")
    return {
        "native HDF5": native,
        "Kaggle CSV": folder / "kaggle.csv",
        "Coursera HDF5": folder / "coursera.h5",
        "OPERA CSV": folder / "1_ShowerTracks.csv",
        "Codalab": folder / "codalab.data",
        "Parquet": folder / "tracks.parquet",
        "FEDRA folder": _fedra(frame, folder / "b000001"),
        "FEDRA linked tracks": _tree(folder / "linked_tracks.root", "tracks", linked),
        "cbmsim": _cbmsim(frame, folder / "cbmsim.root"),
    }
