import numpy as np
import pytest
from msgspec.structs import replace
from physics_helpers import PITCH, SETTINGS, columns, line, muons, noise, stacked

from emshower.data.errors import InputError
from emshower.data.links import Links
from emshower.physics.background.measuring import even_background
from emshower.physics.compute.grid import Sought, close_pairs
from emshower.physics.showers import sifting
from emshower.physics.tracking import chains
from emshower.physics.tracking.chains import build_chains, link_up
from emshower.physics.tracking.features import CROWD_ANGLE, CROWD_RADIUS, track_features
from emshower.physics.tracking.links import ONE_SIDED_PENALTY, find_links, link_tracks, widest_scatter
from emshower.physics.tracking.pairs import LEVER, MISS, RESOLUTION


def differences(a, b):
    """Midplane offsets and kinks of every row of `a` with every row of `b`."""
    a, b = a[:, None], b[None]
    return b[..., :2] - a[..., :2] - (a[..., 3:] + b[..., 3:]) * (b[..., 2:3] - a[..., 2:3]) / 2, b[..., 3:] - a[
        ..., 3:
    ]


def chains_of(rows):
    return build_chains(find_links(stacked(rows), SETTINGS.neighbours), SETTINGS.chains)


@pytest.mark.parametrize("seed", range(8))
def test_grid_finds_the_pairs_that_brute_force_does(seed):
    rng = np.random.default_rng(seed)
    rows = noise(rng, 1500, 2, side=rng.choice([2000, 6000]))
    rows[:40, :2] -= 50_000  # outside the width that the grid is told
    base_tracks = stacked(rows).base_tracks
    first, second = (np.arange(*base_tracks.first[film : film + 2], dtype=np.uint32) for film in (0, 1))
    reach, bend = rng.uniform(60, 400), rng.uniform(0.2, 1)
    grade = rng.integers(0, 4, len(base_tracks.x), np.uint8)
    pairs, sums = close_pairs(
        base_tracks, first, Sought(*base_tracks.first[1:3], grade, 1), PITCH / 2, reach, bend, 3000.0
    )
    offset, kink = differences(columns(base_tracks)[first], columns(base_tracks)[second])
    expected = (offset**2).sum(axis=2) / reach**2 + (kink**2).sum(axis=2) / bend**2
    expected[:, grade[second] < 1] = np.inf
    found = np.full(expected.shape, np.inf)
    found[pairs[:, 0], pairs[:, 1] - len(first)] = sums
    assert (expected < 0.999).sum() > 10
    assert np.allclose(found[expected < 0.999], expected[expected < 0.999], atol=1e-3)
    assert np.isinf(found[expected > 1.001]).all()


@pytest.mark.parametrize("seed", range(4))
def test_each_track_gets_its_best_continuation(seed):
    stack = stacked(noise(np.random.default_rng(seed), 2400, 4, side=3000))
    settings = replace(SETTINGS.neighbours, max_gap=1, chance=1.0)
    first = stack.base_tracks.first
    following, preceding = link_tracks(
        stack.base_tracks, stack.geometry, settings, even_background(stack.geometry, 60.0), lone_gaps=True
    )
    widest = min(widest_scatter(stack.geometry, settings.chance, 60.0), settings.max_scatter)
    for film in range(3):
        here, there = slice(first[film], first[film + 1]), slice(first[film + 1], first[film + 2])
        offset, kink = differences(columns(stack.base_tracks)[here], columns(stack.base_tracks)[there])
        scatter = np.sqrt((kink**2).sum(axis=2) + (offset**2).sum(axis=2) / (LEVER * PITCH) ** 2)
        for found, axis, start in ((following[here], 1, there.start), (preceding[there], 0, here.start)):
            assert np.array_equal(found, np.where(scatter.min(axis) < widest, start + scatter.argmin(axis), -1))


@pytest.mark.parametrize(("dearer", "kept"), [(0.5, False), (2, True)])
def test_a_one_sided_link_is_penalised_once_however_many_passes_follow(dearer, kept):
    """Row 0 is offered row 2, which prefers row 1; two passes later, row 3 across two missed tracks."""
    near, rng = 0.03, np.random.default_rng(0)
    cost = dearer * ONE_SIDED_PENALTY * (near**2 + RESOLUTION**2)
    far = np.sqrt(max(cost * MISS / 9 - RESOLUTION**2, 0))
    offset, beyond = near * LEVER * PITCH, far * LEVER * PITCH * 3**1.5
    rows = [[5000, 5000, 0, 0, 0], *([5000 + offset, 5000, z, 0, 0] for z in (0, PITCH))]
    stack = stacked(np.vstack([rows, [5000 - beyond, 5000, 3 * PITCH, 0, 0], noise(rng, 100, 4)]))
    following, _ = link_tracks(
        stack.base_tracks, stack.geometry, SETTINGS.neighbours, even_background(stack.geometry, 0.1), lone_gaps=True
    )
    row = stack.base_tracks.row
    assert row[following[row == 0]] == (2 if kept else 3)


def test_muons_of_a_dense_beam_stay_in_one_piece_across_missed_tracks():
    rng = np.random.default_rng(0)
    beam = muons(rng, 1000, range(50), side=1000, slope=0.0005)
    chains = chains_of(beam[rng.random(len(beam)) < 0.85])
    assert chains.muons.number > 700


def test_a_patch_of_parallel_tracks_is_refused_before_it_fills_the_memory():
    rng = np.random.default_rng(0)
    patch = noise(rng, 60_000, 2, side=500) * [1, 1, 1, 0.001, 0.001]
    with pytest.raises(InputError, match="nearly identical pairs"):
        find_links(stacked(np.vstack([patch, noise(rng, 100_000, 10, side=100_000)])), SETTINGS.neighbours)


def test_a_linked_track_crosses_missed_tracks_and_two_lost_films():
    rng = np.random.default_rng(1)
    seen = [5, 6, 7, 9, 10, 13, 14, 17, 18]
    rows = np.vstack([line(rng, seen, -300, 4000, 0.1, -0.05), noise(rng, 20_000, np.delete(np.arange(30), [11, 12]))])
    chains = chains_of(rows - [10_000, 10_000, 0, 0, 0])
    own = chains.links.tracks.row < len(seen)
    assert len(set(chains.linked.number[own])) == 1
    middle = np.flatnonzero(chains.links.tracks.row == 4)[0]
    assert chains.links.tracks.row[chains.members[middle]].tolist() == [2, 3, 4, 5, 6]


def test_linked_tracks_match_a_walk_along_mutual_links():
    rng = np.random.default_rng(2)
    stack = stacked(np.vstack([muons(rng, 20, range(12), side=3000), noise(rng, 6000, 12, side=3000)]))
    links = find_links(stack, replace(SETTINGS.neighbours, chance=0.5))
    linked = link_up(links)
    for number, head in enumerate(linked.head):
        walk = [head]
        while (after := links.next[walk[-1]]) >= 0 and links.previous[after] == walk[-1]:
            walk.append(after)
        assert np.flatnonzero(linked.number == number).tolist() == walk
        assert (linked.tail[number], linked.length[number]) == (walk[-1], len(walk))


def test_through_going_tracks_are_set_aside_and_measure_the_efficiency():
    rng = np.random.default_rng(3)
    crossing = muons(rng, 150, range(50))
    crossing = crossing[rng.random(len(crossing)) < 0.85]
    electron = line(rng, range(10, 25), 9000, 9000)
    chains = chains_of(np.vstack([electron, crossing, noise(rng, 30_000, 50)]))
    assert set(range(15)) <= set(chains.links.tracks.row)
    assert len(chains.muons.stack_row) > 0.9 * len(crossing)
    assert chains.efficiency == pytest.approx(0.85, abs=0.02)


def test_features_match_their_definitions_and_ignore_the_position():
    rng = np.random.default_rng(4)
    rows = np.vstack([line(rng, range(3, 12), *rng.uniform(5000, 5600, 2), 0.2, 0.1, error=4) for _ in range(12)])
    rows = np.vstack([rows, noise(rng, 3000, 15)])
    chains = chains_of(rows)
    features = track_features(chains)
    values, points = dict(zip(features.names, features.values.T, strict=True)), columns(chains.links.tracks)
    linked = np.flatnonzero(chains.links.next >= 0)
    a, b = points[linked], points[chains.links.next[linked]]
    step, directions = b[:, :3] - a[:, :3], [np.c_[end[:, 3:], np.ones(len(a))] for end in (a, b)]
    assert len(linked) > 80
    assert np.allclose(values["next_angle"][linked], np.linalg.norm(b[:, 3:] - a[:, 3:], axis=1), atol=1e-5)
    assert np.allclose(values["next_impact"][linked], np.hypot(*(step[:, :2] - a[:, 3:] * step[:, 2:]).T), atol=0.01)
    assert np.allclose(values["next_mixed_product"][linked], abs((np.cross(*directions) * step).sum(axis=1)), atol=0.01)
    apart = points[:, None] - points[None]
    beside = (abs(apart[..., :3]).max(axis=2) < CROWD_RADIUS) & (np.hypot(apart[..., 3], apart[..., 4]) < CROWD_ANGLE)
    assert np.array_equal(values["crowd"], beside.sum(axis=1) - 1)
    moved = track_features(chains_of(rows - [16_384, 8192, 65_536, 0, 0]))
    assert np.allclose(moved.values, features.values, rtol=0.01, atol=0.02)


@pytest.mark.parametrize("step", [-1, 1])
def test_films_are_counted_alike_inside_the_scan_and_at_its_rim(step, monkeypatch):
    rng = np.random.default_rng(7)
    links = find_links(stacked(noise(rng, 150_000, [*range(8), *range(10, 20)], 30_000)), SETTINGS.neighbours)
    arguments = links, links.tracks.film(), np.arange(len(links.next), dtype=np.int32), step, 6
    left, right, *_ = chains.scanned_box(links.background, links.geometry.scanned)
    found = chains.count_films(*arguments)
    monkeypatch.setattr(chains, "scanned_box", lambda *_: (0.0, 0.0, 0.0, 0.0))
    assert right - left > 25_000 and set(found) == set(range(7))
    np.testing.assert_array_equal(found, chains.count_films(*arguments))


def test_a_halo_keeps_the_tracks_that_their_odds_or_their_links_speak_for():
    rng = np.random.default_rng(8)
    stack = stacked(np.vstack([noise(rng, 4000, 4, side=3000), muons(rng, 20, range(4), 3000)]))
    tracks, geometry, background = stack.base_tracks, stack.geometry, even_background(stack.geometry, 110.0)
    ends = link_tracks(tracks, geometry, replace(SETTINGS.neighbours, max_gap=1), background, lone_gaps=True)
    odds, crowding = np.exp(rng.uniform([[-16], [-1]], [[-4], [1]], (2, len(tracks.x)))).astype(np.float32)
    evidence, rows = np.full(len(odds), sifting.UNLINKED), columns(tracks)
    for end in ends:
        offset, kink = (part[np.arange(len(end)), end] for part in differences(rows, rows))
        square = (kink**2).sum(axis=1) + (offset**2).sum(axis=1) / (LEVER * PITCH) ** 2
        chance = 110e-6 * crowding / (np.pi * geometry.acceptance**2) * (LEVER * PITCH) ** 2
        ratio = -np.log(7 * np.pi**2 * (square + RESOLUTION**2) ** 2 * chance)
        evidence = np.where(end >= 0, np.maximum(evidence, ratio), evidence)
    found = sifting.hopeful(Links(tracks, tracks.row, *ends, geometry, background), odds, crowding)
    np.testing.assert_array_equal(found, np.log(odds / crowding) + evidence >= sifting.HOPELESS)
    assert (found & (odds < 1e-5)).any() and 0.2 < found.mean() < 0.6
