"""sndsw's and FairShip's simulation."""

import awkward as ak
import numpy as np
import pytest
from format_helpers import assert_tracks, brick_frame, outside_sample, read, refusal, settings, write_tree
from scipy.spatial.transform import Rotation

from emshower.data.tracks import BACKGROUND, UNNAMED
from emshower.formats.tracks import opened_stream
from emshower.formats.tracks.particles import is_charged


def test_charges():
    assert is_charged(np.array([11, -11, 13, 15, 211, -321, 411, 431, 521, 2212, 3112, 3222, 3334, 1000020040])).all()
    assert not is_charged(np.array([0, 12, -14, 22, 111, 130, 310, 311, 421, 2112, 3122, 3322, 50000050])).any()


def collection(prefix, names, events):
    return {
        f"{prefix}.{name}": ak.Array([[row[place] for row in event] for event in events])
        for place, name in enumerate(names.split())
    }


def point(track, pdg, film=11001, z=300.0, p=(0.1, -0.2, 1.0)):
    return (-20.0, 30.0, z, *p, track, film, pdg)


def particle(mother, pdg, energy):
    return (-20.0, 30.0, 299.0, 0.0, 0.0, energy, mother, pdg)


# A neutrino's electron with its descendants, and a muon with a soft knock-on; then a neutral pion's two photons.
PARTICLES = [
    [
        particle(*row)
        for row in [(-1, 12, 50.0), (0, 11, 20.0), (1, 22, 5.0), (2, -11, 2.0), (0, 13, 9.0), (4, 11, 0.2)]
    ],
    [],
    [particle(*row) for row in [(-1, 111, 9.0), (0, 22, 4.0), (0, 22, 5.0), (1, 11, 1.0), (2, 11, 1.0)]],
]
POINTS = [
    [
        *(point(*row) for row in [(1, 11), (2, 22), (3, -11), (-2, 11), (4, 13), (5, 11)]),
        point(-2, 11, p=(0.0, 0.0, 0.01)),
        point(3, -11, p=(1.0, 0.0, 0.0)),
    ],
    [],
    [point(3, 11, 23005, 320.0), point(4, 11, 23005, 320.001), point(-2, 11, 23005, 320.002)],
]


def cbmsim(path, repeats=1, ancestry=True):
    names = "fX fY fZ fPx fPy fPz fTrackID fDetectorID fPdgCode"
    columns = collection("EmulsionDetPoint", names, POINTS * repeats)
    if ancestry:
        columns |= collection("MCTrack", "fStartX fStartY fStartZ fPx fPy fPz fMotherId fPdgCode", PARTICLES * repeats)
    return write_tree(path, "cbmsim", columns)


def test_cbmsim_units_bricks_and_truth(tmp_path):
    sample = read(cbmsim(tmp_path / "sim.root"))
    first, second = sample.bricks
    assert (sample.rows, first.number, second.number) == (11, 11, 23)
    assert (first.rows.tolist(), second.rows.tolist()) == ([0, 2, 3, 4, 5], [8, 9, 10])
    assert_tracks(first.tracks, {"x": -2e5, "y": 3e5, "z": 3e6, "tx": 0.1, "ty": -0.2}, rtol=1e-6)
    assert first.truth.shower.tolist() == [0, 0, 0, BACKGROUND, BACKGROUND]
    np.testing.assert_allclose(np.ravel(first.truth.origins), [-2e5, 3e5, 2.99e6, 0, 0, 20, 11])
    assert second.truth.shower.tolist() == [0, 1, UNNAMED]
    assert second.truth.origins.energy.tolist() == [4, 5]
    # Points off the middle of their film slide there along their tracks.
    np.testing.assert_allclose(second.tracks.z, 3.20001e6)
    np.testing.assert_allclose(second.tracks.x, [-199_999, -200_000, -200_001])


@pytest.mark.parametrize("ancestry", [True, False])
def test_cbmsim_keeps_events_apart_across_batches(tmp_path, ancestry):
    first = read(cbmsim(tmp_path / "sim.root", 100, ancestry)).bricks[0]
    np.testing.assert_array_equal(first.truth.shower[::5], np.arange(100))
    np.testing.assert_array_equal(first.rows[::5], 11 * np.arange(100))
    assert "limits.rows" in refusal(tmp_path / "sim.root", {"limits.rows": 1000})


def test_cbmsim_without_emulsion(tmp_path):
    assert "EmulsionDetPoint.fX" in refusal(write_tree(tmp_path / "sim.root", "cbmsim", {"n": np.arange(3)}))


TRACKS = brick_frame(1200).assign(wall=np.arange(1200) // 12 % 2, plate=np.arange(1200) % 12 + 1)
TRACKS["z"] = 2_900_000 + 130_000 * TRACKS.wall + 1315 * TRACKS.plate


def simulated(path, ids, name="EmulsionDetPoint", tracks=TRACKS, turn=(0, 0, 0), slide=0):
    """Each track's point lies `slide` behind its film's middle, and all is then turned about the origin."""
    direction = np.column_stack([tracks.tx, tracks.ty, np.ones(len(tracks))])
    position = (tracks[["x", "y", "z"]].to_numpy(float) + direction * np.reshape(slide, (-1, 1))) / 1e4
    values = np.hstack([Rotation.from_rotvec(turn).apply(each) for each in (position, direction)])
    columns = dict(zip(["fX", "fY", "fZ", "fPx", "fPy", "fPz"], values.T.copy(), strict=True))
    columns |= {"fDetectorID": np.asarray(ids), "fTrackID": 0 * np.asarray(ids), "fPdgCode": np.full(len(ids), 11)}
    return write_tree(
        path, "cbmsim", {f"{name}.{key}": ak.unflatten(own, [len(own) // 4] * 4) for key, own in columns.items()}
    )


def assert_walls(sample, numbers):
    assert [brick.number for brick in sample.bricks] == numbers
    for brick, (_, wall) in zip(sample.bricks, TRACKS.groupby("wall"), strict=True):
        assert_tracks(brick.tracks, wall, rtol=2e-7, atol=0.5)
        np.testing.assert_allclose(brick.tracks.tx, wall.tx, atol=1e-5)
        assert brick.plates == pytest.approx(dict(zip(wall.plate, wall.z, strict=True)), abs=1)


@pytest.mark.parametrize(
    ("ids", "numbers"),
    [
        (11_000 + 10_000 * TRACKS.wall + TRACKS.plate, [11, 21]),
        (10_000 * TRACKS.wall + TRACKS.plate, [0, 10]),  # walls and bricks counted from 0
        (TRACKS.plate, [1, 2]),  # the film alone
        (1000 + 100 * TRACKS.wall + 13 - TRACKS.plate, None),  # and no scheme that is known
    ],
)
def test_a_tilted_detector_is_turned_back_and_its_walls_stay_apart(tmp_path, ids, numbers):
    stopped = -120.0 * (np.arange(len(TRACKS)) % 17 == 0)
    path = simulated(tmp_path / "sim.root", ids, turn=(0.0124, 0.003, 0), slide=stopped)
    sample = read(path, tags=["fPdgCode"])
    if numbers:
        assert_walls(sample, numbers)
        np.testing.assert_array_equal(sample.tags["plate"], TRACKS.plate)
    assert [set(TRACKS.wall[brick.rows]) for brick in sample.bricks] == [{0}, {1}]
    assert "tilted" in " ".join(sample.notes) and set(sample.tags["fPdgCode"]) == {11}
    np.testing.assert_array_equal(300 * sample.tags["entry"] + sample.tags["id"], TRACKS.index)
    with opened_stream(path, *settings({"input.columns.shower": "none"})) as stream:
        pieces = list(stream.pieces(500))
    assert stream.rows == 1200 and [(piece.rows, piece.shower) for piece in pieces] == [(500, None)] * 2 + [(200, None)]


@pytest.mark.parametrize("scheme", ["target", "target with sheets", "box", "box with one id"])
def test_fairships_two_points_a_film_give_one_base_track(tmp_path, scheme):
    twice, top = TRACKS.loc[TRACKS.index.repeat(2)], np.arange(2 * len(TRACKS)) % 2
    ids = twice.plate + 10_000 * (1 - top) * (scheme == "box")
    if scheme.startswith("target"):
        ids = 11_010_000 + 10**7 * twice.wall + 10 * twice.plate + top + 1000 * ("sheets" in scheme)
    if "sheets" in scheme:  # which are no films of a brick
        twice, top, ids = twice.iloc[np.r_[:2400, :4]], np.r_[top, top[:4]], np.r_[ids, ids[:4] - 1000]
    name = "BoxPoint" if "box" in scheme else "TargetPoint"
    sample = read(simulated(tmp_path / "sim.root", ids, name, twice, slide=245 * (top - 0.5)))
    assert_walls(sample, [1, 2] if "box" in scheme else [1101, 2101])
    assert name in sample.format and not sample.bricks[0].detector


def test_the_tilted_sample_has_the_flat_ones_tracks():
    flat, tilted = (read(outside_sample(f"samples/sndsw/{name}.root")).bricks[0] for name in ("flat", "tilted"))
    assert tilted.plates == pytest.approx(flat.plates, abs=2)
    np.testing.assert_allclose(tilted.tracks[:3], flat.tracks[:3], atol=2)
    np.testing.assert_allclose(tilted.tracks[3:5], flat.tracks[3:5], atol=1e-5)
