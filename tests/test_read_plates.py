"""Plate numbers: in place of z, and as the names of the films."""

import numpy as np
import pandas as pd
import pytest
from format_helpers import PITCH, assert_tracks, brick_frame, read, refusal, settings

from emshower.config import load
from emshower.data.errors import InputError
from emshower.formats.tracks import opened_stream, sample_from
from emshower.steps import Products

FRAME = brick_frame().assign(plate=np.arange(300) % 12 + 3)


@pytest.mark.parametrize(
    ("changes", "pitch"), [({}, PITCH), ({"detector": "faser"}, 1440), ({"input.pitch": -1359}, -1359)]
)
def test_z_is_the_pitch_times_the_plate(tmp_path, changes, pitch):
    named = FRAME.drop(columns="z").rename(columns={"plate": "pl", "tx": "ax", "ty": "ay"})
    named.to_csv(tmp_path / "dump.txt", sep=" ", index=False, float_format="%.9g")
    sample = read(tmp_path / "dump.txt", changes)
    assert_tracks(sample.bricks[0].tracks, FRAME.assign(z=pitch * FRAME.plate))
    assert f"{pitch} um times the plate number" in sample.notes[0]


def test_a_netscan_dump_with_a_table_of_plates(tmp_path):
    columns = [FRAME.index + 7, FRAME.plate, 0 * FRAME.plate, FRAME.tx, FRAME.ty, FRAME.x, FRAME.y, *np.ones((24, 300))]
    np.savetxt(dump := tmp_path / "dump", np.column_stack(columns), "%.9g")
    z = pd.Series(np.cumsum([0.525, 0.82] * 6), pd.Index(range(3, 15), name="plate"), name="z [mm]")
    z[::-1].to_csv(plates := tmp_path / "plates.csv")
    changes = {"input.plates": str(plates)}
    with opened_stream(dump, *settings(changes), ()) as stream:
        (piece,) = stream.pieces(1000)
    assert_tracks(piece.tracks, FRAME.assign(z=1000 * z[FRAME.plate].to_numpy()), rtol=1e-7)
    assert piece.tags["id"].tolist() == list(range(7, 307))
    z.drop(5).to_csv(plates)
    assert "line 3: plate 5 is not in" in refusal(dump, changes)
    z.rename({5: 4}).to_csv(plates)
    with pytest.raises(InputError, match="line 4: plate 4 is listed again"):
        read(dump, changes)


@pytest.mark.parametrize("beam", ["+z", "-z"])
def test_films_have_their_plates_numbers_and_a_lost_one_too_if_they_count_on(beam):
    frame = FRAME.assign(plate=60 - FRAME.plate - 10 * (FRAME.plate > 10))[~FRAME.plate.isin([5, 11])]
    (brick,) = sample_from(frame, *settings()).bricks
    plates = Products(load({"input.beam": beam}), brick=brick)["stack"].plate.tolist()
    assert plates[:: int(f"{beam[0]}1")] == [57, 56, 55, 54, 53, 52, 51, 50, -1, 38, 37, 36]


def test_plates_that_are_words_are_only_passed_on():
    sample = sample_from(FRAME.assign(plate="p" + FRAME.plate.astype(str)), *settings(), ())
    assert sample.bricks[0].plates is None and sample.tags["plate"][0] == "p3"
