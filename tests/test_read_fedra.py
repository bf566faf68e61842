"""FEDRA folders: written here with split branches, and as FEDRA itself wrote one where that sample is present."""

import os
import shutil
import struct
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from fedra_helpers import (
    PASSING,
    ROWS,
    Z,
    assert_plates,
    film_path,
    step_path,
    to_brick,
    true_tracks,
    write_film,
    write_folder,
    write_step,
)
from format_helpers import NAMES, assert_tracks, outside_sample, read, refusal, settings

from emshower.data.errors import InputError
from emshower.formats.sources import sample_files
from emshower.formats.tracks import opened_stream
from emshower.formats.tracks.fedra import alignment, baskets
from emshower.formats.tracks.fedra.couples import SEGMENT, decode
from emshower.formats.tracks.fedra.cut import parse_cut
from emshower.formats.tracks.fedra.plate import Plate
from emshower.formats.tracks.fedra.scanset import walk_set


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("b000007"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "b000007 'a' $x:[1]")


def test_cut_drops_duplicate_couples_but_keeps_their_rows(folder):
    sample = read(folder)
    assert_plates(sample, [1, 2, 3, 4])
    assert (sample.bricks[0].number, sample.bricks[0].truth) == (7, None)
    assert (sample.bricks[0].tracks.chi2 == 1.5).all()
    assert len(sample_files(folder)) == 7


def test_cut_is_configurable(folder):
    assert len(read(folder, {"input.fedra.cut": ""}).bricks[0].rows) == 4 * ROWS
    assert "loosen" in refusal(folder, {"input.fedra.cut": "s.eW > 100"})
    assert "no field s.eWW" in refusal(folder, {"input.fedra.cut": "s.eWW > 1"})
    assert "limits.rows" in refusal(folder, {"limits.rows": 4 * ROWS - 1})


@pytest.mark.parametrize(
    ("cut", "expected"),
    [
        ("s.eW>13 && cp.eN1<=1 || eN1==3", [0, 1, 1]),
        ("!(s.eW>13) || TMath::Abs(-s.TX())*2 > 1", [1, 0, 1]),
        ("s.Theta()^2 < 0.3 && eN1 != 0", [0, 1, 0]),
        ("!eN1 == 1", [1, 0, 0]),
    ],
)
def test_cut_follows_roots_syntax(cut, expected):
    values = {"s.eW": [10, 20, 20], "eN1": [0, 1, 3], "s.eTX": [0, 0.3, 0.6], "s.eTY": [0, 0.4, 0]}
    assert parse_cut(cut).passed({k: np.array(v) for k, v in values.items()}, 3).tolist() == expected


@pytest.mark.parametrize("cut", ["s.eW >", "print(1)", "1 < s.eW < 5", "s.eW.real.imag", "'text'", "s.eW & 1"])
def test_other_cuts_are_refused(cut):
    with pytest.raises(InputError, match=r"input\.fedra\.cut"):
        parse_cut(cut)


@pytest.mark.parametrize("plate", [2, 4])
@pytest.mark.parametrize("loss", ["missing", "no bytes", "no keys", "no entries"])
def test_lost_film_leaves_the_others_in_place(folder, plate, loss):
    film_path(folder, plate).unlink()
    if loss == "no bytes":
        film_path(folder, plate).touch()
    elif loss == "no keys":
        with film_path(folder, plate).open("w+b") as stream:
            uproot.recreate(stream).close()
    elif loss == "no entries":
        write_film(folder.parent, plate, rows=slice(0))
        film_path(folder.parent, plate).rename(film_path(folder, plate))
    sample = read(folder)
    assert_plates(sample, [other for other in Z if other != plate])
    assert any(note.endswith(f"plate(s) {plate}.") for note in sample.notes)


def test_step_over_a_lost_film(folder):
    for path in (film_path(folder, 3), step_path(folder, 4, 3), step_path(folder, 2, 3)):
        path.unlink()
    write_step(folder, 4, 2)
    assert_plates(read(folder), [1, 2, 4])


def test_film_without_alignment_is_an_error(folder):
    step_path(folder, 4, 3).write_text("ZLAYER 0 -1300 0 0\n")
    assert "no AFFXY" in refusal(folder)
    step_path(folder, 4, 3).write_text("ZLAYER 0 -1300 0 0\nAFFXY 0 1 0 0\n")
    assert "line 2" in refusal(folder)
    step_path(folder, 4, 3).unlink()
    assert "no alignment for plate(s) 4 " in refusal(folder)
    assert "no set.root" in refusal(folder, {"input.fedra.alignment": "set"})
    shutil.rmtree(folder / "AFF")
    assert "no alignment for plate(s) 1, 2, 3, 4" in refusal(folder)


def test_nominal_set_serves_only_for_simulation(original, tmp_path, monkeypatch):
    folder = shutil.copytree(original, tmp_path / "b000007")
    (folder / "b000007.0.0.0.set.root").touch()
    monkeypatch.setattr(alignment, "read_set", lambda *_: {p: Plate(z, np.eye(3), 1, np.eye(3)) for p, z in Z.items()})
    assert_plates(read(folder), [1, 2, 3, 4])
    shutil.rmtree(folder / "AFF")
    assert "nominal" in refusal(folder)
    assert read(folder, {"input.fedra.alignment": "set"}).rows == 4 * ROWS
    for plate in Z:
        write_film(folder, plate, eN1=np.zeros(ROWS, int), **{"s.eMCEvt": np.resize([-999, 5, 9], ROWS)})
    (brick,) = read(folder).bricks
    np.testing.assert_array_equal(brick.truth.shower, brick.rows % ROWS % 3 - 1)


def test_two_versions_and_damaged_films(folder):
    write_film(folder, 4, name="1.0.cp", **{"s.eTX": np.zeros(ROWS)})
    assert "v0.0, v1.0" in refusal(folder)
    chosen = {"input.fedra.version": "v0.0"}
    assert_plates(read(folder, chosen), [1, 2, 3, 4])
    assert "give the brick's folder" in refusal(film_path(folder, 4))
    film_path(folder, 2).write_bytes(film_path(folder, 2).read_bytes()[:3000])
    assert "7.2.0.0.cp.root: is truncated" in refusal(folder, chosen)
    with film_path(folder, 2).open("w+b") as stream:
        uproot.recreate(stream).close()
    film_path(folder, 2).write_bytes(film_path(folder, 2).read_bytes() + bytes(50_000))
    assert "never closed" in refusal(folder, chosen)


def counted(body):
    return struct.pack(">I", 0x40000000 | len(body)) + body


def test_unsplit_entries_of_unequal_length():
    def entry(x, event, length, version=18):
        data = bytearray(counted(bytes(length - 4)))
        for offset, code, value in [(4, "H", version), (16, "I", 0x40000014), (80, "f", x), (136, "i", event)]:
            struct.pack_into(f">{code}", data, offset, value)
        return bytes(data)

    def fields(data):
        return decode(Path("film"), np.frombuffer(data, np.uint8), np.array([0, 453]), SEGMENT, ["eX", "eMCEvt"])

    values = fields(entry(-1.5, 7, 453) + entry(4e4, -999, 176))
    assert (values["eX"].tolist(), values["eMCEvt"].tolist()) == ([-1.5, 4e4], [7, -999])
    with pytest.raises(InputError, match="EdbSegP version 19"):
        fields(entry(0, 0, 453) + entry(0, 0, 176, version=19))


def set_bytes(version, mapped=False):
    def layer(number, position=(0, -1, 1, 0, 10, 20), shrinkage=1.25, dz=0, cells=()):
        data = bytearray(148)
        struct.pack_into(">H10xif32xf", data, 4, version, number, -1300.0 * number, shrinkage)
        struct.pack_into(">6f", data, 76, *position)
        struct.pack_into(">6ff", data, 116, 1, 0, 0, 1, 0.5 * (not dz), 0, dz)
        nx = len(cells)
        grid = struct.pack(">3ii2fi2fi2fi", 2, nx, nx > 0, 2, -1000, 0, 2, 1000, 500, 2, 1000, 500, nx) + bytes(4 * nx)
        pointers = b"".join(counted(b"\xff\xff\xff\xffEdbLayer\0" + cell) for cell in cells)
        grid = counted(b"\0\2" + bytes(10) + grid) + struct.pack(">ii", 1, nx) + pointers
        return counted(bytes(data[4:]) + counted(b"\0\1" + counted(b"\0\2" + grid)))

    cells = [layer(0, (1, 0, 0, 1, 3 + cell, -4), 0.5, dz=10) for cell in (0, 2)] * mapped

    tags = {3: b"\xff\xff\xff\xffEdbPlateP\0", 5: b"\x80\0\x01\x02"}
    plates = bytes(4).join(
        counted(tag + counted(b"\0\1" + layer(number, cells=cells) + bytes(30))) for number, tag in tags.items()
    )
    array = counted(bytes(13) + struct.pack(">ii", 3, 0) + plates)
    return counted(b"\0\2" + counted(bytes(14)) + counted(b"\0\1" + layer(7) + array))


def test_set_gives_turn_shrinkage_and_slope_affine():
    plates = walk_set(Path("set"), set_bytes(5))
    assert list(plates) == [3, 5]
    moved = plates[5].to_brick(*np.array([[100.0], [200.0], [0.25], [0.5]]))
    np.testing.assert_allclose(np.ravel(moved), [-190, 120, -6500, 0.1, 0.2], rtol=1e-6)
    with pytest.raises(InputError, match="EdbLayer version 6"):
        walk_set(Path("set"), set_bytes(6))


def test_a_local_map_corrects_each_of_its_cells_and_nothing_outside():
    plate = walk_set(Path("set"), set_bytes(5, mapped=True))[5]
    x, y, _, tx, ty = plate.to_brick(*np.array([[100.0] * 3, [200.0, -200.0, -2000.0], [0.25] * 3, [0.5] * 3]))
    np.testing.assert_allclose([x, y], [[-190 + 3 + 2, 210 + 5 + 2, 2010], [120 - 4 + 4] * 2 + [120]], rtol=1e-6)
    np.testing.assert_allclose([tx, ty], [[0.2, 0.2, 0.1], [0.4, 0.4, 0.2]], rtol=1e-6)


def test_identity_steps_are_no_alignment(folder):
    with step_path(folder, 2, 3).open("a") as stream:
        stream.write("AFFXY 0 1.000000 0 0 1.000000 0 0\n")
    assert "is not aligned: it has only nominal positions for plate(s) 2;" in refusal(folder)
    assert "nominal" in " ".join(read(folder, {"input.fedra.alignment": "aff"}).notes)


def test_a_steps_last_slope_lines_correct_its_first_plate(folder):
    with step_path(folder, 2, 3).open("a") as stream:
        stream.write("AFFTXTY 0 1 0 0 1 1 1\nSHRINK 0 2\nAFFTXTY 0 1 0 0 1 0.044 -0.01\nSHRINK 0 1.1\nSHRINK 1 0.8\n")
    true = {plate: true_tracks(plate)[PASSING] for plate in Z}
    true[2] = true[2].assign(tx=true[2].tx / 1.1 + 0.044, ty=true[2].ty / 1.1 - 0.01)
    assert_tracks(read(folder).bricks[0].tracks, pd.concat(true.values()), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("line", "set_is_later", "moved"),
    [
        ("", False, {}),
        ("ZLAYER 0 -1350 0 0", False, {"z": -50}),
        ("AFFXY 0 {} {} {} {} 0 0", True, {"x": 70, "y": -140}),  # the set has the pass before, so it is the older
        ("AFFXY 0 1 0 0 1 0 0", False, {}),  # a reset
        ("ZLAYER 0 -1350 0 0", True, {}),  # the set was refined by itself
    ],
)
def test_the_newer_of_the_set_and_the_steps_holds(folder, monkeypatch, line, set_is_later, moved):
    plates = {plate: Plate(Z[plate], to_brick(plate), 1, np.eye(3)) for plate in (4, 3, 2, 1)}
    monkeypatch.setattr(alignment, "read_set", lambda _: plates)
    (path := folder / "b000007.0.0.0.set.root").touch()
    step_path(folder, 2, 1).unlink()  # the set stands in for it
    with step_path(folder, 4, 3).open("a") as stream:
        stream.write(line.format(*to_brick(3)[:2, :2].T.ravel()) + "\n")
    os.utime(path, (path.stat().st_mtime + 3600 * set_is_later,) * 2)
    sample, true = read(folder), pd.concat([true_tracks(plate)[PASSING] for plate in Z])
    for name, shift in moved.items():
        true[name] += shift * (true.z < 0) * (1 if name == "z" else -1)
    assert_tracks(sample.bricks[0].tracks, true, rtol=1e-6, atol=0.01)
    assert ("is behind" in " ".join(sample.notes)) == bool(moved)


def test_simulated_showers_are_the_electrons_of_events_with_a_hard_one(folder):
    kinds = np.resize([(5, 11, 2.0), (5, -11, 0.05), (5, 211, 3.0), (6, 13, 90.0), (6, 11, 0.1)], (ROWS, 3))
    codes = np.column_stack([kinds[:, 1], np.zeros(ROWS)]).astype(np.int32)
    for plate in Z:
        write_film(folder, plate, **{"s.eMCEvt": kinds[:, 0].astype(np.int32), "s.eVid": codes, "s.eP": kinds[:, 2]})
    (brick,) = read(folder).bricks
    np.testing.assert_array_equal(brick.truth.shower, np.where(brick.rows % 5 < 2, 0, -1))
    assert read(folder, {"input.columns.shower": "none"}).bricks[0].truth is None
    assert set(read(folder, {"input.fedra.cut": "s.Vid(0) == 13"}).bricks[0].rows % 5) == {3}


@pytest.mark.parametrize("route", ["auto", "set", "aff"])
def test_fedras_own_sample(route):
    sample = outside_sample("samples/fedra")
    table = pd.read_csv(sample / "expected_couples.csv").sort_values(["plate", "entry"], ignore_index=True)
    expected = table[[f"brick{name.upper()}" for name in NAMES]].set_axis(NAMES, axis=1)
    (whole,) = read(sample / "b000021", {"input.fedra.alignment": route, "input.fedra.cut": ""}).bricks
    assert_tracks(whole.tracks, expected, rtol=5e-7, atol=5e-7)
    np.testing.assert_array_equal(whole.tracks.chi2, table.eCHI2P.astype(np.float32))
    np.testing.assert_array_equal(whole.truth.shower >= 0, table.eMCEvt >= 0)
    passing = table.query("eW > 13 and eCHI2P < 2.5 and eN1 <= 1 and eN2 <= 1 and s1Flag >= 0")
    np.testing.assert_array_equal(
        read(sample / "b000021", {"input.fedra.alignment": route}).bricks[0].rows, passing.index
    )


@pytest.mark.parametrize("compression", [uproot.ZLIB(1), uproot.LZ4(1), None], ids=str)
def test_raw_entries_are_those_that_were_written(tmp_path, monkeypatch, compression):
    monkeypatch.setattr(baskets, "_BASKETS_AT_ONCE", 2)
    lengths = np.random.default_rng(0).integers(20, 60, (15, 40))
    with uproot.recreate(path := tmp_path / "entries.root", compression=compression) as file:
        tree = file.mktree("couples", {"s": "var * int32"})
        for counts in lengths:
            tree.extend({"s": ak.unflatten(np.repeat(counts, counts).astype(np.int32), counts)})
    with uproot.open(path) as file:
        parts = baskets.decoded_baskets(path, file["couples"]["s"], lambda data, starts: data[starts + 3])
        np.testing.assert_array_equal(np.concatenate(list(parts)), lengths.ravel())


def test_pieces_of_a_folder_keep_their_rows(folder):
    whole = read(folder).bricks[0]
    with opened_stream(folder, *settings()) as stream:
        pieces = list(stream.pieces(ROWS // 3))
    assert len(pieces) >= 12
    np.testing.assert_array_equal(np.concatenate([piece.first + piece.kept for piece in pieces]), whole.rows)
    np.testing.assert_array_equal(np.concatenate([piece.tracks.x for piece in pieces]), whole.tracks.x)
