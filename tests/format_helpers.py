"""A small brick and the ways to write it, shared by the readers' tests."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from emshower.config import load
from emshower.data.errors import InputError
from emshower.data.tracks import Origins, Tracks
from emshower.formats.tracks import read_sample

NAMES = ["x", "y", "z", "tx", "ty"]
PITCH = 1293


def settings(overrides=None):
    config = load(overrides)
    return config.reading(), config.limits


def read(path, overrides=None, tags=None):
    return read_sample(path, *settings(overrides), tags)


def refusal(path, overrides=None):
    """The message with which `path` is refused, which must be one line that names it."""
    with pytest.raises(InputError) as caught:
        read(path, overrides)
    message = str(caught.value)
    assert "\n" not in message
    assert path.name in message
    return message


def brick_frame(rows=300, seed=0):
    """Tracks on 12 films, on both sides of x = 0 and y = 0, using every bit of single precision."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(-20_000, 30_000, (2, rows))
    tx, ty = rng.uniform(-0.5, 0.5, (2, rows))
    z = (np.arange(rows) % 12 - 11) * PITCH
    return pd.DataFrame(dict(zip(NAMES, (x, y, z, tx, ty), strict=True))).astype(np.float32)


def tracks_of(frame):
    return Tracks(*(frame[name].to_numpy() for name in NAMES))


def contest(frame):
    shower = np.arange(len(frame)) % 4 - 1
    event = np.where(shower < 0, -999.0, 1000 + 7 * shower)
    return frame.rename(columns=str.upper).assign(event_id=event, signal=(shower >= 0) * 1.0)


def origins(count, start=0.0):
    return Origins(*(start + np.arange(count) + column for column in range(6)), np.full(count, 22, np.int32))


def assert_tracks(tracks, frame, **tolerance):
    for name in NAMES:
        column = getattr(tracks, name)
        assert column.dtype == np.float32
        assert column.flags.c_contiguous
        np.testing.assert_allclose(column, frame[name], **{"rtol": 0, **tolerance}, err_msg=name)


def write_tree(path, name, columns):
    import awkward as ak
    import uproot

    with uproot.recreate(path) as file:
        tree = file.mktree(name, {key: ak.type(ak.Array(values)).content for key, values in columns.items()})
        if len(next(iter(columns.values()))):
            tree.extend(columns)
    return path


def outside_sample(name):
    path = Path(__file__).resolve().parents[2] / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is not here")
    return path
