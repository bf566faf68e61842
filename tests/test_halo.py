import numpy as np
import pytest
from physics_helpers import PITCH, SETTINGS, columns, line, noise, stacked
from simulation_helpers import bundled, shape_of

from emshower.data.models import Form
from emshower.physics.background.lookup import phase_density
from emshower.physics.background.measuring import even_background
from emshower.physics.compute.gathering import take_tracks
from emshower.physics.density.scene import Scene
from emshower.physics.showers import claiming, halo, sharing
from emshower.physics.showers.axes import fit_axes
from emshower.physics.showers.primary import FAR, muon_distances
from emshower.physics.tracking.links import find_links


@pytest.mark.parametrize(("seed", "films"), [(0, 20), (1, 20), (2, 20), (3, 4)])  # a full film is cut into strips
def test_pairs_match_a_test_of_every_track_against_every_shower(seed, films):
    rng = np.random.default_rng(seed)
    stack = stacked(noise(rng, 8000, films, side=8000))
    z = rng.uniform(films - 20, films - 11, 4) * PITCH
    start = np.column_stack([rng.uniform(2000, 6000, (4, 2)), z, rng.normal(0, 0.1, (4, 2))])
    size, background, gate = rng.uniform(100, 2000, 4), 1e-5, claiming.Gate(0.01, 0.0)
    favour = rng.choice(np.uint8([0, 1, 1, 1]), 8000)
    even = even_background(stack.geometry, background / phase_density(stack.geometry, 1))
    axes = halo.axes_of(shape_of(), start, size)
    pairs, form = claiming.pair_up(stack.base_tracks, stack.geometry, axes, even, gate, favour), Form(*axes.forms.T)

    points = columns(stack.base_tracks)[:, None]
    depth = (points[..., 2] - start[:, 2]) / PITCH
    across = points[..., :2] - start[:, :2] - start[:, 3:] * PITCH * depth[..., None]
    across /= PITCH * halo.width(form, depth)[..., None]
    square = (across**2 + (points[..., 3:] - start[:, 3:] - form.outward[:, None] * across) ** 2).sum(axis=2)
    odds = size / background * halo.peak(form, depth, PITCH) * halo.falloff(square, *halo.radii(form, depth))
    odds *= (depth >= -claiming.UPSTREAM) & ((across**2).sum(axis=2) < gate.outer**2)
    margin = np.minimum(
        odds * favour[:, None] / gate.odds, odds / (claiming.LEAST_SHARE * odds.sum(axis=1, keepdims=True) + 1e-30)
    )
    found = np.zeros(odds.shape)
    found[pairs.track, pairs.shower] = pairs.odds
    assert (margin > 1.01).sum() > 200
    assert np.allclose(found[margin > 1.01], odds[margin > 1.01], rtol=1e-3)
    assert not found[margin < 0.99].any()
    assert (np.diff(pairs.track) >= 0).all()


@pytest.mark.parametrize("detector", ["opera", "snd"])
@pytest.mark.parametrize("size", [150, 1500])
def test_the_mean_shower_spreads_its_tracks_as_the_librarys_showers_of_its_size_do(detector, size):
    library = bundled(f"{detector}_showers")
    sizes = np.diff(library.offsets)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.flatnonzero(abs(np.log(sizes[owner] / size)) < 0.4)
    owner, axis = owner[rows], (library.primary_tx + 1j * library.primary_ty)[owner[rows]]
    front = np.full(len(sizes), library.films)
    np.minimum.at(front, owner, library.layer[rows])
    depth, flown = library.layer[rows] - front[owner] + 0.5, library.layer[rows] + library.depth[owner] / library.pitch
    form = Form(*halo.axes_of(shape_of(detector), np.zeros((1, 5)), np.array([size])).forms[0])
    across = ((library.x + 1j * library.y)[rows] / library.pitch - axis * flown) / halo.width(form, depth)
    distance = np.hypot(abs(across), abs((library.tx + 1j * library.ty)[rows] - axis - form.outward * across))

    films, steps = np.arange(library.films)[:, None] + 0.5, np.geomspace(1e-4, 20, 600)
    density = halo.peak(form, films, 1) * halo.falloff(steps**2, *halo.radii(form, films))
    shares = density * halo.width(form, films) ** 2 * 2 * np.pi**2 * steps**3 * np.gradient(steps)
    for radius in (0.03, 0.1, 0.2, 0.4, 0.8, 1.6):
        assert shares[:, steps < radius].sum() == pytest.approx((distance < radius).mean(), abs=0.07)
    for film in (5, 10, 20, 30, 40):
        assert shares[:film].sum() == pytest.approx((depth < film).mean(), abs=0.06)


def test_a_shower_peaks_later_if_it_is_large_and_sooner_in_tungsten_or_if_it_is_steep():
    start, size = np.array([[0, 0, 0, 0, 0], [0, 0, 0, 0, 0], [0, 0, 0, 0.45, 0.6]]), np.array([200.0, 2000, 2000])
    lead, tungsten = (Form(*halo.axes_of(shape_of(name), start, size).forms.T).peak for name in ("opera", "snd"))
    assert lead[1] > 1.3 * lead[0] and lead[1] == pytest.approx(1.25 * lead[2])
    assert (lead > 1.2 * tungsten).all()


def test_an_axis_is_traced_upstream_across_a_photons_flight():
    rng = np.random.default_rng(0)
    primary, later = (line(rng, films, 5000, 5000, 0.1, -0.2) for films in (range(4, 9), range(19, 28)))
    links = find_links(stacked(np.vstack([primary, later, noise(rng, 5000, 30)])), SETTINGS.neighbours)
    label = np.where((links.tracks.row >= 5) & (links.tracks.row < 14), 0, -1).astype(np.int32)
    leader, start = fit_axes(links, label, 1, links.tracks.row < 14, shape_of())
    z = 3.5 * PITCH
    assert links.tracks.row[leader[0]] == 0
    assert start[0, :3] + links.geometry.origin == pytest.approx([5000 + 0.1 * z, 5000 - 0.2 * z, z], abs=5)
    assert start[0, 3:] == pytest.approx([0.1, -0.2], abs=0.001)


def test_muon_distance_is_the_closest_approach_within_the_plate():
    rng = np.random.default_rng(0)
    stack = stacked(line(rng, range(10), 0, 0, 0.05, 0, error=0))
    z = 4.5 * PITCH
    start = np.array([[0.05 * z + dx, dy, z, 0, 0] for dx, dy in ((20, 0), (20, 7), (132.5, 0), (0, 900))])
    tracks, muon = stack.base_tracks, np.ones(10, bool)
    strays = take_tracks(tracks, np.flatnonzero(muon).astype(np.int32))
    scene = Scene(tracks, stack.geometry, None, muon, 1.0, 0.002, 1.0, np.zeros(3), tracks, muon, strays)
    found = muon_distances(scene, start - np.r_[stack.geometry.origin, 0, 0])
    assert found == pytest.approx([0, 7, 100, FAR], abs=0.05)
    assert (muon_distances(scene._replace(muon=~muon, stray=~muon), start) == FAR).all()


@pytest.mark.parametrize("seed", range(3))
def test_sizes_are_fitted_to_the_shares_of_the_tracks(seed):
    rng = np.random.default_rng(seed)
    odds, expected = rng.lognormal(0, 3, (300, 4)).astype(np.float32), rng.uniform(10, 200, 4)
    paired = rng.random(odds.shape) < 0.6
    scale = np.ones(4)
    for _ in range(sharing.SIZE_ROUNDS):
        chance = paired * odds * scale / (1 + odds * scale)
        scale = ((chance / np.maximum(chance.sum(axis=1, keepdims=True), 1)).sum(axis=0) + 1) / (expected + 1)
    first, shower = np.r_[0, np.cumsum(paired.sum(axis=1))], np.nonzero(paired)[1].astype(np.int32)
    assert sharing._size_factors(odds[paired], first, shower, expected) == pytest.approx(scale)
