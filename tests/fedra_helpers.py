"""A small FEDRA folder with split branches, whose every couple is known."""

import numpy as np
import pandas as pd
from format_helpers import assert_tracks, brick_frame, write_tree

Z = {1: -3960, 2: -2610, 3: -1300, 4: 0}
ROWS = 40
PASSING = np.arange(ROWS) >= 6


def to_brick(plate):
    angle, shift = 0.003 * (4 - plate) ** 2, 70.0 * (4 - plate)
    return np.array([[np.cos(angle), -np.sin(angle), shift], [np.sin(angle), np.cos(angle), -2 * shift], [0, 0, 1]])


def true_tracks(plate):
    return brick_frame(ROWS, plate).assign(z=Z[plate])


def film_path(folder, plate, name="0.0.cp"):
    return folder / f"p{plate:03}" / f"7.{plate}.{name}.root"


def write_film(folder, plate, rows=slice(None), name="0.0.cp", **changes):
    true, back = true_tracks(plate), np.linalg.inv(to_brick(plate))
    x, y, _ = back @ [true.x, true.y, np.ones(ROWS)]
    tx, ty = back[:2, :2] @ [true.tx, true.ty]
    columns = {"s.eX": x, "s.eY": y, "s.eTX": tx, "s.eTY": ty, "s.eMCEvt": np.full(ROWS, -999)}
    columns["s.eID"] = 100 * plate + np.arange(ROWS)
    # Each of the first six couples fails one term of the standard cut.
    terms = {
        "s.eW": (20, 13),
        "eCHI2P": (1.5, 2.5),
        "eN1": (1, 2),
        "eN2": (1, 2),
        "s1.eFlag": (0, -1),
        "s2.eFlag": (0, -1),
    }
    for row, (field, (good, bad)) in enumerate(terms.items()):
        columns[field] = np.where(np.arange(ROWS) == row, bad, good)
    film_path(folder, plate).parent.mkdir(parents=True, exist_ok=True)
    write_tree(film_path(folder, plate, name), "couples", {k: v[rows] for k, v in (columns | changes).items()})


def step_path(folder, first, second):
    return folder / "AFF" / f"7.{first}.0.0_7.{second}.0.0.aff.par"


def write_step(folder, first, second):
    step = np.linalg.inv(to_brick(second)) @ to_brick(first)
    numbers = " ".join(map(str, [*step[:2, :2].ravel(), *step[:2, 2]]))
    step_path(folder, first, second).parent.mkdir(exist_ok=True)
    step_path(folder, first, second).write_text(
        f"ZLAYER 0 1 0 0\nAFFXY 0 1 0 0 1 0 0\n## again\nZLAYER\t0\t{Z[second] - Z[first]} 0 0\n"
        f"AFFXY 0 {numbers} # final\nZLAYER 1 107 0 0\n"
    )


def write_folder(folder):
    for plate in Z:
        write_film(folder, plate)
    for pair in ((4, 3), (2, 3), (2, 1)):
        write_step(folder, *pair)
    return folder


def assert_plates(sample, plates):
    (brick,) = sample.bricks
    assert sample.rows == ROWS * len(plates)
    np.testing.assert_array_equal(brick.rows, np.flatnonzero(np.tile(PASSING, len(plates))))
    assert_tracks(brick.tracks, pd.concat([true_tracks(plate)[PASSING] for plate in plates]), rtol=1e-6)
