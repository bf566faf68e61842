"""A beam's muons are followed before the rest is linked; and the searches of a band, against brute force."""

import numpy as np
import pytest
from physics_helpers import PITCH, SETTINGS, line, noise, stacked, tracks

from emshower.data.tracks import Brick
from emshower.physics.alignment.in_place import beam_in_place
from emshower.physics.brick.beam import highest_peak
from emshower.physics.tracking import beam
from emshower.physics.tracking.pairs import film_of, in_square
from emshower.steps import Products

FILMS, SIDE, SLOPES, EFFICIENCY = 30, 4000, (0.004, -0.003), 0.85


def beam_rows(rng, count, error):
    start, slope = rng.uniform(0, SIDE, (count, 1, 2)), rng.normal(SLOPES, 0.003, (count, 1, 2))
    z = np.broadcast_to(PITCH * np.arange(FILMS)[:, None], (count, FILMS, 1)) + rng.uniform(-20, 20, (count, FILMS, 1))
    measured = (
        start + slope * z + rng.normal(0, error, (count, FILMS, 2)),
        z,
        rng.normal(slope, 0.002, (count, FILMS, 2)),
    )
    return np.concatenate(measured, axis=2)[rng.random((count, FILMS)) < EFFICIENCY]


@pytest.mark.parametrize(("error", "lost"), [(0.4, -1), (1.5, 2)])
def test_followed_muons_join_the_linked_ones_and_an_electron_along_the_beam_is_left(error, lost):
    rng = np.random.default_rng(0)
    muons, electron = beam_rows(rng, 9100, error), line(rng, range(10, 20), 2000, 2000, *SLOPES, error=0.4)
    rows = np.vstack([muons, noise(rng, 30_000, FILMS, SIDE), electron])
    kept = np.rint(rows[:, 2] / PITCH) != lost
    brick, is_muon = Products(SETTINGS, brick=Brick(tracks(rows[kept]))), (np.arange(len(rows)) < len(muons))[kept]
    brick["aligned"] = brick["stack"]
    followed, chains = brick["beam"], brick["chains"]
    taken = followed.tracks.row[followed.taken]
    assert is_muon[taken].mean() > 0.999 and 0.88 < len(taken) / is_muon.sum() < 0.97
    assert (taken >= len(is_muon) - len(electron)).sum() <= 1
    assert np.isin(taken, followed.tracks.row[chains.muons.stack_row]).all()
    assert len(chains.muons.stack_row) > 0.93 * is_muon.sum()
    assert not np.isin(taken, brick["links"].tracks.row).any()
    np.testing.assert_array_equal(followed.tracks.row[chains.links.stack_row], chains.links.tracks.row)
    assert chains.muons.number == pytest.approx(9100, rel=0.05)
    assert chains.efficiency == pytest.approx(EFFICIENCY, abs=0.025)


def test_nothing_is_followed_in_a_peak_of_tracks_that_do_not_line_up():
    rng = np.random.default_rng(1)
    rows = beam_rows(rng, 4000, 0.4)
    rows[:, :2] = rng.uniform(0, SIDE, (len(rows), 2))
    peak = highest_peak(rows[:, 3], rows[:, 4], 10_000)
    assert peak[:2] == pytest.approx(SLOPES, abs=2e-4) and peak.is_beam()
    assert beam.follow_beam(stacked(rows)) is None


@pytest.mark.parametrize("reach", [0.0, 30.0, 700.0, 1e5])
def test_a_square_holds_the_tracks_that_brute_force_finds(reach):
    rng = np.random.default_rng(2)
    every = stacked(noise(rng, 9001, 3, side=2000)).base_tracks
    for film, (x, y) in enumerate(rng.uniform(0, 2000, (3, 2)).round() + 0.25):
        rows = in_square(every, film, x, y, reach)
        inside = (every.film() == film) & (abs(every.x - x) < reach) & (abs(every.y - y) < reach)
        np.testing.assert_array_equal(rows, np.flatnonzero(inside))
        assert all(film_of(every, row) == film for row in rows[:: len(rows) // 2 + 1])


@pytest.mark.parametrize(
    ("flaw", "in_place"),
    [
        (lambda x, y, film: (0, 0), True),
        (lambda x, y, film: (4 * (film == 9), 0), False),
        (lambda x, y, film: (60 * (film >= 9), 0), False),
        (lambda x, y, film: (5 * np.sin(y / 600) * (film == 9), 0), False),
        (lambda x, y, film: (40 * ((film == 9) & (x < SIDE / 2) & (y < SIDE / 2)), 0), False),
        (lambda x, y, film: (0, 0.004 * (film == 9)), False),
    ],
    ids=["none", "shifted", "slipped", "warped", "torn", "tilted"],
)
def test_a_beam_shows_at_a_glance_whether_the_films_lie_in_place(flaw, in_place):
    rng = np.random.default_rng(3)
    rows = np.vstack([beam_rows(rng, 12_000, 0.5), noise(rng, 30_000, FILMS, SIDE)])
    shift, tilt = flaw(rows[:, 0], rows[:, 1], np.rint(rows[:, 2] / PITCH))
    rows[:, 0], rows[:, 3] = rows[:, 0] + shift, rows[:, 3] + tilt
    assert (beam_in_place(stacked(rows), SETTINGS.align) is not None) == in_place
