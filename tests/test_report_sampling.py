"""What the display keeps of a brick, its profiles, and the size of a page that is full to every limit."""

import numpy as np
import pytest
from workflow_helpers import tiny_bricks

from emshower.config import load
from emshower.data.alignment import AFFINE, RIGID, Distortion, unmeasured
from emshower.data.results import Reconstruction, Showers
from emshower.physics.alignment.moving import aligned
from emshower.physics.brick.films import stack_films
from emshower.plots import calorimeter, findings, listings
from emshower.plots.bricks import MOST_AXES, display_chart, film_chart, shower_chart
from emshower.plots.description import Frame, Section
from emshower.plots.page import Page, render
from emshower.plots.paper import draw
from emshower.report.sampling import RINGS, brick_view


@pytest.fixture(scope="module")
def perfect():
    """A shuffled brick far from the origin, its stack, and the truth as a result."""
    (brick,) = tiny_bricks("sampling")
    rng = np.random.default_rng(1)
    order = rng.permutation(len(brick.tracks.x))
    tracks = type(brick.tracks)(*(column[order] for column in brick.tracks[:5]))
    tracks = tracks._replace(x=tracks.x + np.float32(50_000), z=tracks.z - np.float32(30_000))
    label, origins = brick.truth.shower[order], brick.truth.origins
    ones = np.ones(len(origins.x))
    sizes = np.bincount(label + 1, minlength=len(ones) + 1)[1:]
    start = origins.x + 50_000, origins.y, origins.z - 30_000, origins.tx, origins.ty
    known = dict(zip(("x", "y", "z", "tx", "ty"), start, strict=True)) | {"energy": origins.energy, "tracks": sizes}
    showers = Showers(**dict.fromkeys(Showers._fields, ones) | known)
    score = np.where(label >= 0, 0.95, rng.random(len(label)) ** 300).astype(np.float32)
    settings = load()
    return tracks, stack_films(tracks, settings.films, settings.limits), Reconstruction(score, label, showers)


def view_of(perfect, most, alignment=None, focus=None):
    _, stack, result = perfect
    alignment = alignment or unmeasured(0, "")
    return brick_view("b", stack, alignment, result, result.shower, np.arange(len(result.showers.x)), most, focus)


def test_a_small_brick_is_held_whole_in_the_frame_of_the_input(perfect):
    tracks, _, result = perfect
    view = view_of(perfect, 10**6)
    assert view.sampling == f"All {len(tracks.x):,} tracks are held."
    mine, theirs = np.lexsort((view.tracks["ty"], view.tracks["tx"])), np.lexsort((tracks.ty, tracks.tx))
    for name in "xyz":
        np.testing.assert_allclose(view.tracks[name][mine], getattr(tracks, name)[theirs] / 1000, atol=1e-4)
    np.testing.assert_array_equal(view.tracks["score"][mine], result.score[theirs])
    np.testing.assert_array_equal(view.tracks["shower"][mine], result.shower[theirs])


@pytest.mark.parametrize("most", [100, 3000])
def test_a_sample_fills_its_limit_keeps_every_shower_and_says_so(perfect, most):
    _, _, result = perfect
    view = view_of(perfect, most)
    members, held = (result.shower >= 0).sum(), (view.tracks["shower"] >= 0).sum()
    assert len(set(zip(view.tracks["x"], view.tracks["y"], strict=True))) == view.tracks.size == most
    assert set(view.tracks["shower"]) == set(result.shower)
    assert (held == members) == (most == 3000)
    assert view.sampling.startswith(
        f"Sampled: {'all' if held == members else f'{held:,} of the'} {members:,} tracks in"
    )


def test_profiles_count_every_track_however_few_are_drawn(perfect):
    tracks, _, result = perfect
    view = view_of(perfect, 100)
    for number, (x, y, z, tx, ty) in enumerate(zip(*result.showers[:5], strict=True)):
        own = result.shower == number
        depth = tracks.z[own].astype(float) - z
        along, lateral = (table.take(table["shower"] == number) for table in (view.along, view.lateral))
        np.testing.assert_allclose(along["depth"].repeat(along["tracks"]), np.sort(depth) / 1000, atol=1e-3)
        radius = np.hypot(tracks.x[own] - x - tx * depth, tracks.y[own] - y - ty * depth) / 1000
        counts, edges = np.histogram(radius, [0, *RINGS[1:]])
        np.testing.assert_allclose(lateral["density"], (counts / np.diff(np.pi * edges**2))[counts > 0])


def far_off(stack):
    rng, films = np.random.default_rng(2), len(stack.geometry.film_z)
    sizes = (800, 800, 0.01, 0.01, 0.01, 0.002, 0.002, 0.002, 0.01, 30)
    maps = {name: rng.normal(0, size, films) for name, size in zip((*RIGID, *AFFINE), sizes, strict=True)}
    distortion = Distortion(*rng.normal(0, 5, (2, films, 5, 6)).astype(np.float32), 3000.0)
    return unmeasured(films, "")._replace(**maps, distortion=distortion, applied=True)


def test_tracks_are_drawn_where_alignment_put_them(perfect):
    _, stack, _ = perfect
    drawn, (moved, geometry, *_) = view_of(perfect, 10**6, far_off(stack)).tracks, aligned(stack, far_off(stack))
    place = np.argsort(moved.row)[np.searchsorted(np.sort(moved.row), stack.base_tracks.row)]
    for name, corner in zip("xyz", geometry.origin, strict=True):
        np.testing.assert_allclose(1000 * drawn[name], getattr(moved, name)[place] + corner, atol=0.02)
    for name in ("tx", "ty"):
        np.testing.assert_allclose(drawn[name], getattr(moved, name)[place], atol=1e-6)


def test_a_focus_follows_tracks_that_alignment_moves_far(perfect):
    alignment = far_off(perfect[1])
    whole, view = view_of(perfect, 10**6, alignment), view_of(perfect, 10**6, alignment, focus=1)
    box = [(whole.tracks[c], view.showers[f"{c}_low"][1], view.showers[f"{c}_high"][1]) for c in "xyz"]
    assert view.tracks.size == np.all([(low < values) & (values < high) for values, low, high in box], axis=0).sum()


def test_a_focus_holds_exactly_the_tracks_around_that_shower(perfect):
    tracks, _, result = perfect
    view = view_of(perfect, 10**6, focus=1)
    box = [(getattr(tracks, c) / 1000, view.showers[f"{c}_low"][1], view.showers[f"{c}_high"][1]) for c in "xyz"]
    inside = np.all([(low < values) & (values < high) for values, low, high in box], axis=0)
    assert view.tracks.size == pytest.approx(inside.sum(), rel=0.03)  # a film may lie on the box's face
    assert view.tracks.size < len(tracks.x)
    assert (view.tracks["shower"] == 1).sum() == result.showers.tracks[1]


def test_a_focus_keeps_all_its_own_tracks_in_the_smallest_sample(perfect):
    size, largest = perfect[2].showers.tracks.max(), perfect[2].showers.tracks.argmax()
    assert size > 100 and (view_of(perfect, 100, focus=largest).tracks["shower"] == largest).sum() == size
    assert "drawn)" in shower_chart(view_of(perfect, 100)).choice.options[largest]


def test_a_crowd_of_showers_gets_the_axes_of_the_most_energetic(perfect):
    view = view_of(perfect, 100)
    crowd = Frame(view.showers.take(np.zeros(300, int)), x=np.arange(300.0), energy=np.arange(300.0))
    chart = display_chart(view._replace(showers=crowd))
    *_, axes, starts = draw(chart._replace(panels=chart.panels[1:2])).axes[0].lines
    assert list(axes.get_ydata()[::3]) == list(range(300 - MOST_AXES, 300))
    assert len(starts.get_xdata()) == 300 and f"{MOST_AXES} most energetic" in chart.footnote


def test_a_page_that_is_full_to_every_default_limit_stays_under_20_mb(perfect):
    limits, rng = load().report, np.random.default_rng(3)

    def filled(table, rows):
        return table.take(rng.integers(table.size, size=rows))

    def made_up(rows, *names):
        return Frame({name: rng.random(rows) for name in names})

    view, each = view_of(perfect, 10**6), limits.showers // limits.bricks
    views = {}
    for place in range(limits.bricks):
        tables = {
            "tracks": filled(view.tracks, limits.tracks // limits.bricks),
            "showers": filled(view.showers, each),
            "along": filled(view.along, 60 * each),
            "lateral": filled(view.lateral, len(RINGS) * each),
        }
        for table in tables.values():
            table["shower"] = np.arange(table.size) + 40_000
        views[place] = view._replace(**tables)
    showers = made_up(2 * limits.rows, *Showers._fields, "sample", "brick", "shower", "place")
    films = made_up(
        limits.rows, "place", "film", "tracks", "density", "efficiency", "dx", "dy", "rotation", "dtx", "dty"
    )
    films |= {"scanned": np.ones(limits.rows, bool), "place": np.arange(limits.rows), "matches": films["dx"]}
    rows = np.arange(limits.hits)
    hits = Frame(
        made_up(limits.hits, "x", "y", "z", "energy"), event=rows % 12, precluster=rows, cluster=rows, truth=rows
    )
    events = calorimeter.EventView(
        ["e"], hits, hits.take(slice(144)), Frame(a=rows, b=rows, event=rows % 12, kept=rows > 0), ""
    )
    table = listings.shower_listing(showers, ["s"], limits.rows)
    section = Section("calorimeter", "", [calorimeter.event_chart(events), findings.map_chart(showers, ["s"])])
    page = Page("", [], [], [], [], [table], views, film_chart(films, {0: "b"}), [section], {})
    assert "Sampled" in table.caption
    assert 10e6 < len("".join(render(page)).encode()) < 19e6  # the rest is for truth plots and thousands of bricks
