"""Streams, the file of cells, the choice of tiles, and that tiles give the showers of the whole brick."""

import tracemalloc

import h5py
import numpy as np
import pytest
from format_helpers import assert_tracks, brick_frame, contest, read, settings, tracks_of, write_tree
from tile_helpers import in_tiles, partners, spooled

import emshower
from emshower import merging, spooling
from emshower.config import load
from emshower.data.errors import InputError
from emshower.data.tiles import Members, Window
from emshower.data.tracks import Brick, Tracks, mirrored
from emshower.formats import cells, store
from emshower.formats.cell_truth import truth_at
from emshower.formats.tracks import opened_stream
from emshower.formats.tracks.native import write_native
from emshower.formats.tracks.stream import Piece, joined_pieces
from emshower.physics.tiles import seams
from emshower.physics.tiles.planning import plan_tiles
from emshower.physics.tiles.windows import in_row_order, in_window
from emshower.plan.journal import Record, TileClock
from emshower.settings.reading import TileSettings
from emshower.tiled import without_cut_rows

FRAME = contest(brick_frame(1000))
WRITERS = {
    "csv": lambda path, frame: frame.to_csv(path, index=False, float_format="%.9g"),
    "parquet": lambda path, frame: frame.to_parquet(path),
    "hdf5": lambda path, frame: frame.to_hdf(path, key="tracks"),
    "root": lambda path, frame: write_tree(path, "tracks", {name: frame[name].to_numpy() for name in frame}),
}
LABELLED = FRAME.assign(shower=FRAME.pop("event_id"))
BEAM = {"beam_slope": [0.025, -0.025], "muons": 6, "muon_showers": False}


@pytest.mark.filterwarnings("ignore:serializing objects")
@pytest.mark.parametrize("kind", WRITERS)
def test_pieces_add_up_to_the_file_and_an_error_names_its_row_in_the_file(tmp_path, kind):
    WRITERS[kind](path := tmp_path / "tracks", LABELLED)
    (whole,) = read(path).bricks
    with opened_stream(path, *settings()) as stream:
        pieces = list(stream.pieces(300))
        (joined,) = joined_pieces(stream).bricks
    assert [piece[:2] for piece in pieces] == [(0, 300), (300, 300), (600, 300), (900, 100)]
    np.testing.assert_array_equal(np.concatenate([piece.tracks.ty for piece in pieces]), whole.tracks.ty)
    assert_tracks(joined.tracks, brick_frame(1000))
    np.testing.assert_array_equal(joined.truth.shower, whole.truth.shower)

    WRITERS[kind](path, LABELLED.assign(X=LABELLED["X"].where(LABELLED.index != 700)))
    with pytest.raises(InputError, match=r"line 702|row 700 "), opened_stream(path, *settings()) as stream:
        list(stream.pieces(300))


def test_a_piece_with_only_empty_shower_ids_is_background_and_leaves_the_others_their_truth(tmp_path):
    WRITERS["csv"](path := tmp_path / "tracks", brick_frame(1000).assign(shower=[7] * 100 + [None] * 900))
    with opened_stream(path, *settings()) as stream:
        (joined,) = joined_pieces(stream._replace(pieces=lambda _: stream.pieces(300))).bricks
    np.testing.assert_array_equal(joined.truth.shower, [0] * 100 + [-1] * 900)


def test_a_file_of_six_billion_rows_opens_in_little_memory_and_is_not_read_whole(tmp_path):
    with h5py.File(path := tmp_path / "huge.h5", "w") as file:
        for name in ("x", "y", "z", "tx", "ty"):
            file.create_dataset(f"tracks/{name}", (6 * 10**9,), np.float32, chunks=(1 << 16,))
    tracemalloc.start()
    with opened_stream(path, *settings()) as stream:
        assert (stream.rows, next(stream.pieces(1000)).rows) == (6 * 10**9, 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    with pytest.raises(InputError, match="in tiles"):
        read(path)


@pytest.mark.parametrize("seed", range(4))
def test_a_window_holds_the_tracks_that_brute_force_finds_with_rows_beyond_32_bits(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(cells, "_BATCH", 100)
    rng, frame = np.random.default_rng(seed), brick_frame(6000, seed)
    tracks = tracks_of(frame.sort_values("z") if seed % 2 else frame)._replace(chi2=rng.random(6000, np.float32))
    if seed == 2:  # the first block's z takes few values, the second's one more that is rare, and the third's many
        tracks = tracks._replace(
            z=np.r_[-1300 * (np.arange(3999) % 7), 0.01, tracks.z[4000:] + rng.random(2000)].astype(np.float32)
        )
    rows = np.concatenate([2**32 * block + 2 * np.arange(2000) for block in range(3)])
    with store.create(tmp_path / "cells.h5", "cells") as writer:
        blocks = cells.CellWriter(writer)
        for block in range(3):
            part = Tracks(*(column[2000 * block :][:2000] for column in tracks))
            piece = Piece(2**32 * block, 4000, part, 2 * np.arange(2000), None, None, None)
            blocks.add(piece, cells.sorted_block(piece))
    x, y = rng.uniform(-15_000, 10_000, 2)
    window = Window(x, x + 15_000, y, np.inf if seed else y + 9000, -5000, *rng.uniform(-0.4, 0.4, 2))
    with store.Reader(tmp_path / "cells.h5") as reader:
        assert seed != 2 or [reader.file[f"blocks/{block}/tracks"].shape[1] for block in range(3)] == [6, 7, 7]
        stored = cells.Cells(reader, cells.Contents(None, blocks.blocks(), 6000, 2**34, 0, ""))
        found, found_rows = in_row_order(*in_window(stored.around(window), window))
    u, v = tracks.x - window.tx * (tracks.z + 5000), tracks.y - window.ty * (tracks.z + 5000)
    inside = (u >= x) & (u < window.x_max) & (v >= y) & (v < window.y_max)
    assert inside.sum() > 100
    np.testing.assert_array_equal(found_rows, rows[inside])
    np.testing.assert_array_equal(found, [column[inside] for column in tracks])


def test_the_sample_stays_even_and_bounded(monkeypatch):
    monkeypatch.setattr(cells, "_SAMPLE", 100)
    sample, every = cells.EvenSample(), np.arange(5000, dtype=np.float32)[:, None].repeat(5, 1)
    for part in np.split(every, [7, 300, 301, 2222]):
        sample.add(Tracks(*part.T))
    np.testing.assert_array_equal(sample.tracks().x, np.arange(0, 5000, 64))


def test_a_column_in_parts_keeps_rows_beyond_32_bits_and_takes_no_room_for_background(tmp_path):
    rows = np.array([5, 2**32 + 1, 2**32 + 300_000])
    with store.create(tmp_path / "column.h5", "reco") as writer:
        for row in rows:
            writer.put_rows("shower", row - 1, np.array([-1, row % 97, -1], np.int32), -1)
    with store.Reader(tmp_path / "column.h5") as reader:
        np.testing.assert_array_equal(reader.rows("shower", np.union1d(rows, [2**31])), np.insert(rows % 97, 1, -1))
    assert (tmp_path / "column.h5").stat().st_size < 100_000


def test_whole_chunks_that_threads_pack_are_read_by_plain_hdf5(tmp_path):
    values = np.random.default_rng(0).integers(-1, 2, 900_000).astype(np.int32)
    with store.create(tmp_path / "column.h5", "reco") as writer:
        writer.put_rows("shower", 0, values[: 2**19], -1, threads=2)
        writer.put_rows("shower", 2**19, values[2**19 :], -1, threads=2)
    with h5py.File(tmp_path / "column.h5") as file:
        np.testing.assert_array_equal(file["shower"][:], values)


@pytest.mark.parametrize("layout", ["even", "dense corner", "two areas"])
def test_tiles_share_out_every_track_and_none_is_too_full(layout):
    rng = np.random.default_rng(1)
    x, y, z = rng.uniform(0, 60_000, (3, 100_000))
    if layout == "dense corner":
        x[::3], y[::3] = x[::3] / 4, y[::3] / 4
    x[::2] += 500_000 * (layout == "two areas")
    x[0] = 9e7
    tx, ty = rng.normal([[0.03], [-0.02]], 0.004, (2, len(x)))
    tracks = Tracks(*np.array([x + 0.03 * z, y - 0.02 * z, z, tx, ty], np.float32))
    tiling = plan_tiles(tracks, 10**7, TileSettings(tracks=10**6))
    tiles = [tiling.tile(number) for number in range(len(tiling.boxes))]
    assert (tiling.tx, tiling.ty) == (0.03, -0.02)
    assert (sum(tile.holds(*tracks[:3]).astype(int) for tile in tiles) == 1).all()
    held = [tile.grown(tiling.margin).holds(*tracks[:3]).sum() for tile in tiles]
    assert max(held) <= 10_000 and sum(held) < 1.7 * len(x)
    assert all(tiles[tiling.owner(*point)].holds(*point) for point in np.array(tracks[:3]).T[:50])
    assert (tiling.sample.x_max < 20_000) == (layout == "dense corner") or layout == "two areas"


def test_of_showers_with_the_same_tracks_one_is_kept():
    claims = {0: range(100), 1: range(5, 110), 2: range(60, 80), 3: range(95, 140), 4: range(500, 510)}
    row = 2**33 + np.concatenate([list(rows) for rows in claims.values()])
    size = np.array([len(rows) for rows in claims.values()])
    shower = np.repeat(np.arange(5, dtype=np.int32), size)
    shared = seams.shared_tracks(row, shower)
    pairs = {(a, b): len({*claims[a]} & {*claims[b]}) for a in claims for b in claims if a < b}
    assert {(a, b): count for a, b, count in shared.tolist()} == {pair: n for pair, n in pairs.items() if n}
    owned = np.array([True, False, True, True, False])
    assert seams.distinct(size, owned, [shared]).tolist() == [True, False, False, True, True]
    best = seams.strongest_claims(Members(row, shower, (shower == 3).astype(np.float32)))
    assert best.shower[[94, 95, 139]].tolist() == [0, 3, 3] and len(best.row) == 150


def test_a_region_cuts_rows_alike_whether_the_file_is_streamed_or_not(tmp_path):
    WRITERS["parquet"](
        path := tmp_path / "tracks", large := contest(brick_frame(9000)).rename(columns={"event_id": "shower"})
    )
    region = {"tiles.region": [-5000, 8000, 0, 20_000]}
    inside = np.flatnonzero(large["X"].between(-5000, 8000) & large["Y"].between(0, 20_000))
    streamed = load(region | {"tiles.tracks": 1000})
    file, window = spooled(path, load({"tiles.tracks": 1000}))
    for (brick,) in (emshower.load_tracks(path, region), spooling.read_region(path, streamed).bricks):
        np.testing.assert_array_equal(brick.rows, inside)
        np.testing.assert_array_equal(brick.tracks.x, large["X"][inside])
        with store.Reader(file) as reader:
            np.testing.assert_array_equal(brick.truth.shower, truth_at(reader, inside).shower)
    assert 0 < len(window.bricks[0].rows) < 9000
    with spooling.large_stream(path, streamed) as stream:
        places = [piece.first + piece.places() for piece in without_cut_rows(stream).pieces(2000)]
    np.testing.assert_array_equal(np.concatenate(places), np.arange(len(inside)))
    with pytest.raises(InputError, match="no track lies in the region"):
        emshower.load_tracks(path, {"tiles.region": [1e6, 2e6, 0, 1]})


def test_the_time_left_follows_the_parts_that_this_run_finished(tmp_path):
    (home := tmp_path / "work/b/tiles").mkdir(parents=True)
    clock, running = TileClock(tmp_path), [Record("tiles", {"sample": "b", "part": "3of10", "variant": ""}, "")]
    (home / "1of10.h5").touch()
    assert clock.progress(running, 50) == ["b: 1 of 10 parts"]
    (home / "2of10.h5").touch()
    assert clock.progress(running, 110) == ["b: 2 of 10 parts, about 8 min left"]


def simulated(detector, role, bricks, side, showers, scan):
    keys = {"bricks": bricks, "width": side, "height": side, "showers": showers, **scan}
    return emshower.simulate("tiny", role, {"detector": detector, "simulate": keys})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("detector", "scan", "beam", "tracks"),
    [("opera", {"muons": 1, "shift": 300, "rotation": 0.003}, -1, 30_000), ("snd", BEAM, 1, 300_000)],
    ids=["steep showers on loose films", "a slanted beam"],
)
def test_tiles_give_the_showers_of_the_whole_brick(tmp_path, monkeypatch, detector, scan, beam, tracks):
    monkeypatch.setattr(merging, "BLOCK_ROWS", 100_000)
    scan = scan | {"max_tracks": 3000}
    model = emshower.train(simulated(detector, "train", 4, 25_000, 10, scan), config={"detector": detector})
    (brick,) = simulated(detector, "test", 1, 70_000, 60, scan)
    write_native(path := tmp_path / "large.h5", [Brick(mirrored(brick.tracks, beam))], {})
    changes = {"input.beam": "+z" if beam > 0 else "-z"}
    whole = emshower.reconstruct(path, model, config=changes)
    tiled, tiling, summaries = in_tiles(path, model, changes | {"tiles.tracks": tracks})
    assert [tiling.tx, tiling.ty] == pytest.approx(scan.get("beam_slope", [0, 0]), abs=0.003)
    assert len(tiling.boxes) >= 6 and sum(tile.followed for tile in summaries) > 0
    assert sum(tile.film_tracks.sum() for tile in summaries) == len(brick.tracks.x)
    assert np.bincount(tiled.shower[tiled.shower >= 0]).tolist() == tiled.showers.tracks.tolist()

    # A doubtful shower of a few tracks comes and goes with any change to the background map.
    for first, second in ((whole, tiled), (tiled, whole)):
        partner, overlap = partners(first, second)
        sure = (first.showers.tracks >= 40) & (first.showers.confidence > 0.8)
        assert sure.sum() >= 50 and overlap[sure].min() > 0.5 and np.median(overlap[sure]) > 0.93
        assert len(set(partner[sure])) == sure.sum()
        assert np.median(abs(second.showers.energy[partner[sure]] / first.showers.energy[sure] - 1)) < 0.03
    assert abs(len(tiled.showers.x) - len(whole.showers.x)) <= 2
    assert np.mean(abs(tiled.score - whole.score) > 0.3) < 0.1 * np.mean(whole.score > 0.5)


@pytest.mark.slow
def test_a_tile_that_is_refused_says_why_and_the_others_keep_their_showers(tmp_path):
    model = emshower.train(simulated("opera", "train", 5, 12_000, 3, {}))
    (brick,) = simulated("opera", "test", 1, 50_000, 20, {})
    tracks, row = brick.tracks, int(np.argmin(brick.tracks.x + brick.tracks.y))
    tracks.tx[row] = 1e9
    write_native(path := tmp_path / "large.h5", [Brick(tracks)], {})
    tiled, tiling, _ = in_tiles(path, model, {"tiles.tracks": 12_000})
    np.testing.assert_array_equal(
        np.isnan(tiled.score) | (tiled.shower >= 0), tiling.tile(0).holds(*tracks[:3]) | (tiled.shower >= 0)
    )
    assert f"In 1 of {len(tiling.boxes)} tiles" in tiled.verdict and f"track {row + 1} has tx = 1e+09" in tiled.verdict
    assert len(tiled.showers.x) >= 12

    # Python cuts a file and a brick in memory alike.
    for source in (path, Brick(tracks)):
        again = emshower.reconstruct(source, model, config={"tiles.tracks": 12_000})
        np.testing.assert_array_equal(again[:2], tiled[:2])
