import numpy as np
import pytest
from physics_helpers import PITCH, SETTINGS, columns, line, noise, stacked
from simulation_helpers import bundled

from emshower.data.library import bulk
from emshower.data.tracks import ELECTRON
from emshower.physics.background.lookup import phase_density
from emshower.physics.background.measuring import even_background
from emshower.physics.showers import halo
from emshower.physics.showers.axes import fit_axes
from emshower.physics.showers.primary import FAR, muon_distances
from emshower.physics.tracking.links import find_links


@pytest.mark.parametrize("seed", range(4))
def test_pairs_match_a_test_of_every_track_against_every_shower(seed):
    rng = np.random.default_rng(seed)
    stack = stacked(noise(rng, 8000, 20, side=8000))
    start = np.column_stack([rng.uniform(2000, 6000, (4, 2)), rng.uniform(0, 9 * PITCH, 4), rng.normal(0, 0.1, (4, 2))])
    size, background, gate = rng.uniform(100, 2000, 4), 1e-5, halo.Gate(0.01, 0.0)
    favour = rng.choice(np.uint8([0, 1, 1, 1]), 8000)
    even = even_background(stack.geometry, background / phase_density(stack.geometry, 1))
    pairs = halo.pair_up(stack.base_tracks, stack.geometry, halo.Axes(start, size), even, gate, favour)

    points = columns(stack.base_tracks)[:, None]
    depth = (points[..., 2] - start[:, 2]) / PITCH
    across = points[..., :2] - start[:, :2] - start[:, 3:] * PITCH * depth[..., None]
    across /= PITCH * np.vectorize(halo.width)(depth)[..., None]
    square = (across**2 + (points[..., 3:] - start[:, 3:] - halo.OUTWARD * across) ** 2).sum(axis=2)
    odds = size / background * np.vectorize(halo.peak.py_func)(depth, PITCH) * halo.falloff.py_func(square)
    odds *= (depth >= -halo.UPSTREAM) & ((across**2).sum(axis=2) < gate.outer**2)
    margin = np.minimum(
        odds * favour[:, None] / gate.odds, odds / (halo.LEAST_SHARE * odds.sum(axis=1, keepdims=True) + 1e-30)
    )
    found = np.zeros(odds.shape)
    found[pairs.track, pairs.shower] = pairs.odds
    assert (margin > 1.01).sum() > 200
    assert np.allclose(found[margin > 1.01], odds[margin > 1.01], rtol=1e-3)
    assert not found[margin < 0.99].any()
    assert (np.diff(pairs.track) >= 0).all()


@pytest.mark.parametrize(("name", "tolerance"), [("opera_showers", 0.07), ("snd_showers", 0.2)])
def test_the_mean_shower_spreads_its_tracks_as_the_librarys_electrons_do(name, tolerance):
    library = bulk(bundled(name))
    owner = np.repeat(np.arange(len(library.pdg)), np.diff(library.offsets))
    electron = abs(library.pdg[owner]) == ELECTRON
    depth, axis = library.layer + library.depth[owner] / library.pitch, library.primary_tx + 1j * library.primary_ty
    across = ((library.x + 1j * library.y) / library.pitch - axis[owner] * depth) / halo.width(depth)
    turned = library.tx + 1j * library.ty - axis[owner]
    distance = np.hypot(abs(across), abs(turned - halo.OUTWARD * across))[electron]

    steps = np.geomspace(1e-4, 20, 4000)
    within = np.cumsum(halo.falloff.py_func(steps**2) * 2 * np.pi**2 * steps**3 * np.gradient(steps)) / halo.INTEGRAL
    for edge in (0.03, 0.1, 0.2, 0.4, 0.8, 1.6):
        assert np.interp(edge, steps, within) == pytest.approx((distance < edge).mean(), abs=0.09)
    for films in (5, 10, 20, 30, 40):
        share = sum(halo.share_at.py_func(film + 0.5) for film in range(films))
        assert share == pytest.approx((library.layer[electron] < films).mean(), abs=tolerance)


def test_an_axis_is_traced_upstream_across_a_photons_flight():
    rng = np.random.default_rng(0)
    primary, later = (line(rng, films, 5000, 5000, 0.1, -0.2) for films in (range(4, 9), range(19, 28)))
    links = find_links(stacked(np.vstack([primary, later, noise(rng, 5000, 30)])), SETTINGS.neighbours)
    label = np.where((links.tracks.row >= 5) & (links.tracks.row < 14), 0, -1).astype(np.int32)
    leader, start = fit_axes(links, label, 1, links.tracks.row < 14)
    z = 3.5 * PITCH
    assert links.tracks.row[leader[0]] == 0
    assert start[0, :3] + links.geometry.origin == pytest.approx([5000 + 0.1 * z, 5000 - 0.2 * z, z], abs=5)
    assert start[0, 3:] == pytest.approx([0.1, -0.2], abs=0.001)


def test_muon_distance_is_the_closest_approach_within_the_plate():
    rng = np.random.default_rng(0)
    stack = stacked(line(rng, range(10), 0, 0, 0.05, 0, error=0))
    z = 4.5 * PITCH
    start = np.array([[0.05 * z + dx, dy, z, 0, 0] for dx, dy in ((20, 0), (20, 7), (132.5, 0), (0, 900))])
    found = muon_distances(stack.base_tracks, stack.geometry, start - np.r_[stack.geometry.origin, 0, 0])
    assert found == pytest.approx([0, 7, 100, FAR], abs=0.05)
