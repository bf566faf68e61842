"""Films in several files, and folders as experiments keep them."""

import shutil

import numpy as np
import pandas as pd
import pytest
from fedra_helpers import PASSING, ROWS, Z, assert_plates, film_path, true_tracks, write_film, write_folder
from format_helpers import NAMES, assert_tracks, outside_sample, read, refusal

from emshower.formats.sources import sample_files

FIRST, REST, ALL = slice(15), slice(15, None), slice(None)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = write_folder(tmp_path_factory.mktemp("b000007"))
    film_path(folder, 2).unlink()
    return folder


def with_film(original, tmp_path, files, **changes):
    """The folder with these files for plate 2."""
    folder = shutil.copytree(original, tmp_path / "b000007")
    for name, rows in files.items():
        write_film(folder, 2, rows, name, **changes)
    return folder


@pytest.mark.parametrize(
    ("files", "unread"),
    [
        ({"0.0.cp": FIRST, "0.0.cp_1": slice(15, 20), "0.0.cp_2": slice(20, None)}, None),
        ({"0.0.cp": FIRST, "0.0_1.cp": REST}, None),
        ({"0.0.2.cp": FIRST, "0.0.10.cp": REST, "0.0.11.cp": slice(0)}, None),
        ({"0.0.cp": FIRST, "0.0.1.cp": REST}, None),
        ({"0.0.cp": slice(0), "0.0.0.cp": ALL}, None),
        ({"0.0_merged.cp": FIRST, "0.0_merged.cp_1": REST}, None),
        ({"0.0_merged.cp": FIRST, "0.0.3.cp": REST}, None),
        ({"0.0_mine.cp": ALL}, None),
        ({"0.0_merged.cp": ALL, "0.0.0.cp": FIRST, "0.0.1.cp": REST}, "7.2.0.0.0.cp.root, p002/7.2.0.0.1.cp.root"),
        ({"0.0_merged.cp": ALL, "0.0.cp": ALL, "5.7.cp": FIRST}, "7.2.0.0.cp.root, p002/7.2.5.7.cp.root"),
        ({"0.0.cp": ALL, "0.0.firstlink.cp": FIRST}, "firstlink"),
        ({"0.0.cp": ALL, "0.0.cp.old": FIRST}, "cp.old.root"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_a_film_is_all_its_couples_once_and_every_other_file_is_named(original, tmp_path, files, unread):
    folder = with_film(original, tmp_path, files)
    sample = read(folder, tags=())
    assert_plates(sample, Z)
    np.testing.assert_array_equal(sample.tags["id"], np.add.outer(100 * np.array(list(Z)), np.arange(ROWS)).ravel())
    notes = [note for note in sample.notes if note.startswith("Not read")]
    assert (unread in notes[0]) if unread else not notes
    assert len(sample_files(folder)) == 6 + len(files)


def test_overlapping_cells_are_one_brick_and_one_can_be_chosen(original, tmp_path):
    x = true_tracks(2).x.to_numpy()
    cells = {"5.7.cp": x < 10_000, "6.7.cp": x > 0}
    folder = with_film(original, tmp_path, cells)
    sample = read(folder, tags=())
    (brick,), ids = sample.bricks, sample.tags["id"]
    assert sample.rows == 3 * ROWS + sum(map(sum, cells.values())) > 4 * ROWS
    expected = pd.concat([true_tracks(plate).set_axis(100 * plate + np.arange(ROWS))[PASSING] for plate in Z])
    assert sorted(ids[brick.rows]) == list(expected.index)
    assert_tracks(brick.tracks, expected.loc[ids[brick.rows]], rtol=1e-6)
    in_second = sample.tags["file"] == "7.2.6.7.cp.root"
    assert sample.tags["entry"][in_second].tolist() == list(range(sum(x > 0)))
    assert read(folder, {"input.fedra.version": "v6.7"}).rows == sum(x > 0)
    assert "v0.0, v5.7, v6.7" in refusal(folder, {"input.fedra.version": "v1.1"})


def test_a_link_to_the_merged_file_and_an_earlier_linking_add_nothing(original, tmp_path):
    folder = with_film(original, tmp_path, {"0.0_merged.cp": ALL})
    film_path(folder, 2).symlink_to(film_path(folder, 2, "0.0_merged.cp"))
    write_film(folder, 2, FIRST, "1.1.cp", **{"s.eTX": np.zeros(ROWS)})
    assert_plates(sample := read(folder), Z)
    assert "covers their area: p002/7.2.1.1.cp.root" in " ".join(sample.notes)


@pytest.mark.parametrize(
    ("case", "version", "moved"),
    [
        ("mosaic", None, {}),
        ("merged", None, {}),
        ("cells", None, {}),
        ("cells", "v5.7", {"x": [160, 120, 80, 40, 0]}),
        ("stale", None, {"x": [-300] * 4 + [0], "y": [0.6] * 4 + [0], "z": [-43] * 4 + [0]}),
    ],
)
def test_the_sample_folders(case, version, moved):
    table = pd.read_csv(outside_sample("samples/fedra/expected_couples.csv")).sort_values(["plate", "entry"])
    expected = table[[f"brick{name.upper()}" for name in NAMES]].set_axis(NAMES, axis=1)
    for name, shifts in moved.items():
        expected[name] += np.repeat(shifts, 400)
    chosen = {"input.fedra.cut": "", "input.fedra.version": version}
    sample = read(outside_sample(f"samples/fedra_cases/{case}"), chosen, ())
    assert_tracks(sample.bricks[0].tracks, expected, rtol=1e-6, atol=0.1 if moved else 1e-6)
    named = [sample.tags[name] for name in ("plate", "id", "entry", "pid")]
    np.testing.assert_array_equal(named, [table.plate, table.eID, table.entry, 57 - table.plate])


def test_the_sample_that_was_never_aligned():
    assert "is not aligned" in refusal(outside_sample("samples/fedra_cases/unaligned"))
