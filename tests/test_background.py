"""The background map, on scans of every shape."""

import numpy as np
import pytest
from physics_helpers import PITCH, SETTINGS, line, muons, noise, stacked
from scipy import ndimage
from simulation_helpers import brick_of, shape_of

import emshower
from emshower.data.tracks import Brick
from emshower.physics.background.lookup import coverage_of, crowding_of, place_of
from emshower.physics.brick.volume import FAR, NEAR, _neighbour_areas
from emshower.physics.compute.touching import touching
from emshower.physics.showers.energy import _inside
from emshower.physics.showers.halo import Axes, width
from emshower.physics.tracking.chains import build_chains
from emshower.physics.tracking.links import find_links
from emshower.steps import Products

FILMS, SIDE, DENSITY = 20, 20_000, 20
OUTLINES = {
    "box": (lambda x, y, film: x >= 0, 1),
    "L": (lambda x, y, film: (x < 9000) | (y < 11_000), 1),
    "hole": (lambda x, y, film: np.hypot(x - 9000, y - 10_000) > 5000, 1),
    "disc": (lambda x, y, film: np.hypot(x - 10_000, y - 10_000) < 9500, 1),
    "strips": (lambda x, y, film: x % 7500 < 5000, 3),
    "cone": (lambda x, y, film: np.maximum(abs(x - 10_000), abs(y - 10_000)) < 6000 + 200 * film, 1),
    "half a film": (lambda x, y, film: (film != 7) | (x < 10_000), 1),
}


def even(seed=0):
    return noise(np.random.default_rng(seed), DENSITY * FILMS * SIDE**2 // 10**6, FILMS)


def cut(rows, outline):
    return rows[outline(rows[:, 0], rows[:, 1], np.rint(rows[:, 2] / PITCH))]


def chains_of(rows):
    return build_chains(find_links(stacked(rows), SETTINGS.neighbours), SETTINGS.chains)


def test_neighbour_circles_match_brute_force():
    tracks = stacked(noise(np.random.default_rng(0), 900, 1)).base_tracks
    rows = np.arange(0, 900, 7)
    near, far = np.empty((2, len(rows)))
    _neighbour_areas(0, len(rows), tracks, np.zeros(len(rows), np.int64), rows, near, far)
    areas = np.pi * np.sort((tracks.x[rows, None] - tracks.x) ** 2 + (tracks.y[rows, None] - tracks.y) ** 2) / 1e6
    assert np.allclose([near, far], areas[:, [NEAR, FAR]].T, rtol=1e-4)


def test_touching_cells_are_grouped_as_scipy_groups_them():
    cells = np.random.default_rng(0).random((6, 15, 12)) < 0.08
    label = np.zeros(cells.shape, int)
    for number, group in enumerate(touching(cells), 1):
        label[group] = number
    assert np.array_equal(label, ndimage.label(cells, np.ones((3, 3, 3)))[0])


@pytest.mark.parametrize("name", OUTLINES)
def test_the_outline_and_the_density_within_it_are_measured(name):
    (outline, areas), rows = OUTLINES[name], even()
    chains = chains_of(cut(rows, outline))
    background, geometry = chains.links.background, chains.links.geometry
    probes = even(1)
    film = np.rint(probes[:, 2] / PITCH).astype(int)
    inside, (x, y) = outline(*probes.T[:2], film), (probes[:, :2] - geometry.origin[:2]).T
    assert ((coverage_of(background, film, x, y) > 0.5) == inside).mean() > 0.95
    assert (chains.scan.area, chains.scan.areas, chains.scan.fog) == (
        pytest.approx(400 * inside.mean(), rel=0.02),
        areas,
        [],
    )
    assert geometry.density == pytest.approx(DENSITY, rel=0.06)
    assert np.quantile(place_of(background, x, y)[inside], [0.05, 0.95]) == pytest.approx(DENSITY, rel=0.15)


def test_areas_a_metre_apart_need_no_more_cells_than_side_by_side():
    chains = chains_of(np.vstack([even(), even(1) + np.array([1e6, 1e6, 0, 0, 0])]))
    assert (chains.scan.area, chains.scan.areas) == (pytest.approx(800, rel=0.02), 2)
    assert chains.links.background.place.size < 6 * chains_of(even()).links.background.place.size


def test_the_density_follows_the_place_the_film_and_the_slope():
    rng, rows = np.random.default_rng(2), np.vstack([even(), even(1)])
    rows = rows[rng.random(len(rows)) < (0.2 + 0.8 * rows[:, 0] / SIDE) * np.where(rows[:, 2] == 5 * PITCH, 0.4, 1)]
    rows[::2, 3:] = rng.normal(0.05, 0.04, rows[::2, 3:].shape)
    links = find_links(stacked(rows), SETTINGS.neighbours)
    x = np.array([3000, 10_000, 17_000])
    assert place_of(links.background, x, x) == pytest.approx(2 * DENSITY * (0.2 + 0.8 * x / SIDE), rel=0.1)
    assert links.background.level[4:7] == pytest.approx([1, 0.4, 1], abs=0.05)
    off_peak, crowding = (
        np.hypot(links.tracks.tx - 0.05, links.tracks.ty - 0.05),
        crowding_of(links.background, links.tracks),
    )
    assert crowding[off_peak < 0.015].mean() == pytest.approx(0.5 + 0.5 * 0.6**2 / 2 / 0.04**2, rel=0.2)
    assert crowding[off_peak > 0.3].mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("slopes", [1, 0.3])
def test_fog_is_located_and_makes_no_candidates(slopes):
    fog = noise(np.random.default_rng(3), 12_000, [8, 9, 10], side=1000) * [1, 1, 1, slopes, slopes]
    rows = even()
    chains = chains_of(np.vstack([rows, fog + np.array([4000, 13_000, 0, 0, 0])]))
    (spot,) = chains.scan.fog
    assert (spot.first_film, spot.last_film) == (8, 10)
    assert (spot.x, spot.y) == pytest.approx((4500, 13_500), abs=400)
    assert spot.factor == pytest.approx(4000 / DENSITY, rel=0.2)
    assert (chains.links.tracks.row >= len(rows)).sum() < 0.01 * len(fog)


def test_a_wholly_fogged_film_is_reported():
    (spot,) = chains_of(np.vstack([even(), noise(np.random.default_rng(3), 80_000, [6])])).scan.fog
    assert (spot.first_film, spot.last_film, spot.area, spot.factor) == pytest.approx((6, 6, 400, 11), rel=0.05)


def test_showers_are_not_their_own_background():
    brick = brick_of(width=20_000, height=20_000, fakes=5, muons=0, showers=4, min_energy=25)
    chains = Products(SETTINGS, brick=brick)["chains"]
    background, shower = chains.links.background, chains.links.tracks
    assert chains.scan.fog == []
    assert place_of(background, shower.x, shower.y).mean() == pytest.approx(5, rel=0.2)
    assert crowding_of(background, shower).mean() < 1.4


def test_showers_alone_show_no_outline():
    chains = Products(SETTINGS, brick=brick_of(width=60_000, height=60_000, fakes=0, muons=0, showers=20))["chains"]
    geometry = chains.links.geometry
    assert chains.scan == (pytest.approx(geometry.width * geometry.height / 1e6), 1, [])
    assert chains.links.background.typical < 0.05


def test_the_share_of_a_shower_inside_an_outline_matches_sampling():
    rng, (outline, _) = np.random.default_rng(4), OUTLINES["L"]
    background = chains_of(cut(even(), outline)).links.background
    start = np.array([[7000.0, 14_000, 0, 0.1, 0], [5000, 9000, 0, 0.25, 0], [1000, 1000, 0, 0, 0]])
    form = shape_of().reference
    share = _inside(
        Axes(start, np.ones(3), np.array([form] * 3)),
        1.0,
        np.zeros(3, np.int64),
        FILMS,
        background,
        np.arange(FILMS),
        PITCH,
    )[:, -1]
    depth = FILMS - 0.5
    offset = rng.choice([-1, 1], (2, 3, 20_000)) * rng.exponential(size=(2, 3, 20_000)) ** (1 / 0.62)
    scale = form.spill * form.edge * PITCH * width(form, depth)
    x, y = (start[:, :2] + start[:, 3:] * depth * PITCH).T[..., None] + offset * scale
    assert share == pytest.approx(coverage_of(background, FILMS - 1, x, y).mean(axis=1), abs=0.015)
    assert share[0] < 0.5 < share[1]


@pytest.mark.parametrize(("films", "name"), [(10, "box"), (20, "box"), (20, "hole"), (20, "strips"), (20, "cone")])
def test_muons_are_recognised_in_any_stack(films, name):
    rng, (outline, _) = np.random.default_rng(5), OUTLINES[name]
    crossing = cut(muons(rng, 300, range(films), slope=0.15), outline)
    crossing, rows = crossing[rng.random(len(crossing)) < 0.9], cut(even(), outline)
    rows = np.vstack([crossing, rows[rows[:, 2] < films * PITCH]])
    chains = chains_of(rows)
    assert (stacked(rows).base_tracks.row[chains.muons.stack_row] < len(crossing)).sum() > 0.9 * len(crossing)
    assert chains.efficiency == pytest.approx(0.9, abs=0.03)


def test_an_electron_that_crosses_a_thin_stack_is_told_from_a_muon_by_its_shower():
    rng, rows = np.random.default_rng(6), even()
    electron, muon = (line(rng, range(1, 10), x, 5000) for x in (5000, 15_000))
    crossing = muons(rng, 20, range(10))
    pairs = [line(rng, range(5, 10), 5000 - tx * 4 * PITCH, 5000, tx) for tx in (-0.02, 0.012, 0.025)]
    chains = chains_of(np.vstack([electron, muon, *pairs, crossing, rows[rows[:, 2] < 10 * PITCH]]))
    assert set(chains.muons.sample.row) & set(range(18)) == set(range(9, 18))


@pytest.mark.slow
@pytest.mark.parametrize(
    "flaw",
    [
        {"width": 60_000, "gap": 20_000},
        {"cone": 0.6},
        {"uneven_fakes": 25},
        {"fog": 10_000},
        {"films": 29, "muons": 4, "min_energy": 8},
        {"films": 15, "muons": 4, "min_energy": 20, "start_depth": 0.25},
    ],
    ids=lambda flaw: "-".join(flaw),
)
def test_a_flawed_scan_calibrates_itself_and_gives_up_its_showers(flaw):
    keys = {"bricks": 3, "width": 32_000, "height": 32_000, "showers": 16, "muon_showers": False} | flaw
    bricks = emshower.simulate("demo", "test", {f"simulate.{key}": value for key, value in keys.items()})
    model = emshower.calibrate(Brick(bricks[0].tracks), {"calibrate.showers": 150, "refine.adapt_steps": 0})
    figures = emshower.evaluate(bricks, [emshower.reconstruct(brick, model) for brick in bricks])
    assert min(figures["found"], figures["genuine"]) >= 0.88
    assert "films" in flaw or abs(figures["energy_bias"]) < 0.1  # a thin stack holds too little of a shower
    assert ("energy_bias" in figures) == (flaw.get("films") != 15)
