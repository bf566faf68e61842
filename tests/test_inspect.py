"""What `emshower inspect` says of a file."""

import re

import numpy as np
import pandas as pd
import pytest
from format_helpers import PITCH, brick_frame

from emshower.cli.__main__ import run_command
from emshower.cli.inspect import describe
from emshower.config import load

FRAME = brick_frame(60_000)


def described(tmp_path, frame):
    frame.to_parquet(tmp_path / "brick.parquet")
    return re.sub(" +", " ", describe(tmp_path / "brick.parquet", load())[0])


def test_clean_brick(tmp_path):
    text = described(tmp_path, FRAME)
    for fact in ("format table (Parquet)", "films 12 with tracks", "pitch 1293 um", "columns x, y, z, tx, ty\n"):
        assert fact in text
    assert float(re.search(r"density (\S+)", text)[1]) == pytest.approx(2, rel=0.03)  # 5000 tracks a film on 50 x 50 mm
    assert "verdict A stack of 12 films is too short for an energy" in text and "row(s)" not in text


def test_oddities_are_listed_and_a_lost_film_keeps_the_pitch(tmp_path):
    kept = FRAME[(FRAME.z != -8 * PITCH) & ((FRAME.z != -4 * PITCH) | (FRAME.index < 100))]
    text = described(
        tmp_path, pd.concat([kept, kept[:7], kept[:1].assign(z=-1000), kept[:1].assign(z=9e5)]).assign(chi2=0)
    )
    for fact in (
        "pitch 1293",
        "no tracks on film 3,",
        "far fewer tracks on film 7 ",
        "7 row(s) repeat",
        "1 stray row(s) lie over",
        "1 stray row(s) lie far",
        "chi2 is the same in every row",
    ):
        assert fact in text


def test_every_brick_of_many_is_listed(tmp_path):
    text = described(tmp_path, FRAME.assign(brick=np.arange(len(FRAME)) % 5 + 10))
    assert re.findall(r"^brick (\d+)", text, re.MULTILINE) == ["10", "11", "12", "13", "14"]


def test_bad_files_give_a_line_each_and_the_rest_are_described(tmp_path, capsys):
    paths = [tmp_path / name for name in ("absent.csv", "identical.parquet", "ten.csv")]
    frame = FRAME.rename(columns={"z": "depth"})
    frame.iloc[np.zeros(1_000_000, int)].to_parquet(paths[1], index=False)
    frame[:10].to_csv(paths[2])
    assert run_command(["inspect", *map(str, paths), "--set", "input.columns.z=depth"]) == 1
    printed = capsys.readouterr()
    absent, identical = printed.err.splitlines()
    assert "absent.csv" in absent
    assert "limits.local_density" in identical
    assert "Only 10 track(s)" in printed.out
