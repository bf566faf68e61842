"""Text tables as people and spreadsheets save them."""

import gzip
import re

import numpy as np
import pytest
from format_helpers import NAMES, assert_tracks, brick_frame, read, refusal

from emshower.formats.tables import text

FRAME = brick_frame()
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


def with_cell(cell, row=7):
    return lines(HEADER, *ROWS[:row], re.sub(",[^,]*", f",{cell}", ROWS[row], count=1), *ROWS[row + 1 :])


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": FRAME.astype(str).to_string(index=False),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"[^,\n]+", lambda cell: f'"{cell[0].replace(".", ",")}"', CLEAN),
    "upper case": CLEAN.upper(),
    "padded": CLEAN.replace(",", " , "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": lines("", HEADER, "", *ROWS[:9], ",,,,", "  ", *ROWS[9:], "", ""),
    "title": lines("Brick 21, scanned in 2024", "", "operator,A,,,", CLEAN),
    "comments": lines("# made by savetxt", f"# {HEADER}", *ROWS[:5], "# second part", *ROWS[5:]),
    "comment below the header": lines(HEADER, "# scanned twice, merged, cut", *ROWS),
    "units row": lines(HEADER, "um,um,um,,", *ROWS),
    "units in names": lines("X [µm],Y (um),z_um,TX,TY", *ROWS),
    "header repeated": lines(HEADER, *ROWS[:100], HEADER, *ROWS[100:]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "no final newline": CLEAN.rstrip(),
    "pandas index": FRAME.to_csv(),
    "text column": FRAME.assign(remark='run 5, "good" #1').to_csv(index=False),
    "typographic minus": CLEAN.replace(",-", ",\u2212"),
}


@pytest.mark.parametrize("variant", SAME)
def test_variant_gives_the_clean_result(tmp_path, monkeypatch, variant):
    monkeypatch.setattr(text, "_CHUNK_ROWS", 64)
    path = tmp_path / "brick.csv"
    path.write_bytes(SAME[variant].encode())
    assert_tracks(read(path).bricks[0].tracks, FRAME)


REFUSED = {
    "empty": ("", "empty"),
    "header only": (lines(HEADER), "no rows"),
    "prose": ("Dear all,\nthe brick is scanned.\n", "not a table"),
    "missing column": (FRAME.drop(columns="ty").to_csv(index=False), "missing column ty"),
    "no header": (lines(*ROWS), "no header.*input.columns.x=col1"),
    "column twice": (FRAME.assign(X=1.0).to_csv(index=False), "'x', 'X'"),
    "empty cell": (with_cell(""), "line 9: y is empty"),
    "empty cell below blank rows": ("title\n\n" + with_cell("").replace("\n", "\n\n", 3), "line 14: y is empty"),
    "nan": (with_cell("NaN"), "line 9: y is empty or NaN"),
    "row of nan": (lines(HEADER, *ROWS, "nan,nan,nan,nan,nan", *ROWS), "line 302: x"),
    "infinity": (with_cell("-inf"), "line 9: y is infinite"),
    "beyond single precision": (with_cell("1e300"), "line 9: y is infinite"),
    "word": (with_cell("high"), "line 9: y is 'high'"),
    "word in the first row": (with_cell("high", 0), "line 2: y is 'high'"),
    "first row nearly empty": (lines(HEADER, "1,,,,", *ROWS), "line 2: y is empty"),
    "thousands": (with_cell('"1,293"'), "line 9: y is '1,293'"),
    "point among decimal commas": (SAME["decimal commas"] + "1.293;1,5;0;0,1;0,1\n", "line 302: x is '1.293'"),
    "bare decimal commas": (CLEAN.replace(".", ","), "decimal commas"),
    "one value more": (with_cell("1,5"), "line 9: more values"),
    "many values more": (with_cell("1,5,6,7"), "line 9: more values"),
    "many values more where a chunk begins": (with_cell("1,5,6,7", 64), "line 66: more values"),
    "truncated": (FRAME.assign(w=1).to_csv(index=False)[:-6], "line 301: the last row is incomplete"),
}


@pytest.mark.parametrize("variant", REFUSED)
def test_refusal_names_the_cause(tmp_path, monkeypatch, variant):
    monkeypatch.setattr(text, "_CHUNK_ROWS", 64)
    content, cause = REFUSED[variant]
    path = tmp_path / "brick.csv"
    path.write_text(content)
    assert re.search(cause, refusal(path))


def test_encodings(tmp_path):
    path = tmp_path / "brick.csv"
    path.write_bytes(SAME["units in names"].encode("cp1252"))
    assert_tracks(read(path).bricks[0].tracks, FRAME)
    path.write_bytes(CLEAN.encode("utf-16"))
    assert "UTF-8" in refusal(path)


def test_gzip_whole_and_truncated(tmp_path):
    path = tmp_path / "brick.csv.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert_tracks(read(path).bricks[0].tracks, FRAME)
    path.write_bytes(path.read_bytes()[:-200])
    assert "truncated" in refusal(path)


def test_long_file_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    path = tmp_path / "brick.csv"
    path.write_text(lines(HEADER, *ROWS * 10))
    monkeypatch.delattr(text, "_chunks")
    assert "limits.rows" in refusal(path, {"limits.rows": 1000})


def test_columns_by_position(tmp_path):
    path = tmp_path / "brick.txt"
    np.savetxt(path, FRAME[NAMES[::-1]])
    mapping = {f"input.columns.{name}": f"col{5 - place}" for place, name in enumerate(NAMES)}
    assert_tracks(read(path, mapping).bricks[0].tracks, FRAME)
