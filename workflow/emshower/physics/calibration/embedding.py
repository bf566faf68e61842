"""Self-calibration: labelled bricks made of library showers and the user's own background."""

import itertools
import math

import numpy as np
from msgspec.structs import astuple, replace

from emshower.data.arrays import F32, F64, Floats, Ints, Mask
from emshower.data.conditions import FEWEST_FILMS, conditions
from emshower.data.library import Library
from emshower.data.links import Chains
from emshower.data.stack import Stack
from emshower.data.tracks import Brick, Tracks, coordinates
from emshower.physics.background.lookup import cells_of, place_of
from emshower.physics.calibration.beam import measure_beam
from emshower.physics.calibration.siting import POINTS, scanned, scanned_points, showers_at
from emshower.physics.calibration.survey import Survey, survey, tracks_of
from emshower.physics.showers.shape import library_shape
from emshower.physics.simulate import draw_particles, join_tracks, measure, part_of
from emshower.physics.simulate.scanning import with_chi2
from emshower.physics.simulate.tables import Labelled, as_background, take_tracks
from emshower.settings import Settings
from emshower.settings.detector import Response

CROWDING = (0.012, 0.05)  # showers per mm^2: the fewest worth the time, and the most that stay apart
PACKED = (0.4, 120)  # a background too dense for so many showers hides all but their cores, which may then lie closer
LARGE = 0.05  # the share of the showers that come from the library's tail, if it has one
FEWEST_BRICKS = 4
ROLES = {"train": 0.75, "validation": 0.25}  # shares of the showers, and of the brick's background
SMALLEST_SIDE = 5000.0  # um, of a window that is cut from a larger brick; a shower needs that much room
TRIAL, LEAST_YIELD = 200, 0.1  # showers that measure which share leaves enough tracks; no smaller one is made up for
BLOT = 100.0  # um; a track moved by this much has lost its links
LAST_START = 0.8  # of the stack's depth
INCOMING = 0.2  # further showers, which begin before the first film
BLUR = (1.0, 0.8, 1.5, 1.2)  # errors differ from brick to brick, and the model is to serve the user's others too
FEWEST_TRACKS = (10, 20)  # of an embedded shower; among muons, a smaller one is just like a knock-on
CORE_CONE, CORE_ANGLE = 0.03, 0.1  # what is followed when only a shower's core is scanned


def calibration_bricks(
    stack: Stack, chains: Chains, library: Library, expected: Response, settings: Settings, fewest: int = 0
) -> tuple[list[Brick], list[Brick]]:
    """Training and validation bricks like the aligned `stack`, without the showers that it holds itself.

    No shower has under `fewest` tracks. Reads the sections seed and calibrate.
    """
    shape = library_shape(library)
    found, rng = survey(stack, chains, shape, expected), np.random.default_rng(settings.seed)
    fewest = max(fewest, FEWEST_TRACKS[found.has_muons])
    # Rounded, so that the last digits of the brick's coordinates cannot change which random numbers a shower gets.
    rounded = Response(*(_rounded(value) for value in astuple(found.response)))
    found = found._replace(response=replace(rounded, acceptance=round(found.response.acceptance, 3)))
    beam = complex(np.round(measure_beam(tracks_of(stack.base_tracks), found, conditions(chains).muons).slope, 3))
    film_z = _repeated_films(found.volume.film_z, stack.geometry.pitch or library.pitch)
    own = _own_background(stack, found, film_z, *rng.spawn(1))
    crowding = np.clip(found.showers / found.area, *CROWDING)
    area = min(settings.calibrate.showers / crowding, settings.calibrate.max_tracks * found.area / max(len(own.x), 1))
    showers = min(settings.calibrate.showers, max(area * CROWDING[1], min(area * PACKED[0], PACKED[1])))
    starts = (int(found.has_muons), max(int(LAST_START * len(film_z)), 1))

    def embedded(role: str, count: int, window: F64, blur: float) -> Labelled:
        (random,) = rng.spawn(1)
        particles = _drawn(library, role, count + int(INCOMING * count), random)
        placed = [showers_at(library, particles[:count], window, film_z, starts, random, beam)]
        if len(particles) > count:
            placed.append(_incoming(library, particles[count:], window, film_z, int(shape.reference.peak), random))
        scan = _scanned(join_tracks(placed), found, film_z, window, blur, settings.calibrate.core_only, random)
        return take_tracks(*scan, np.bincount(scan[1].shower)[scan[1].shower] >= fewest)

    bricks: dict[str, list[Brick]] = {role: [] for role in ROLES}
    for (role, part), region in zip(ROLES.items(), _regions(found, scanned_points(found.background, rng)), strict=True):
        room = found.area * len(region) / POINTS
        number = max(min(math.ceil(part * area / room), math.ceil(part * showers)), round(part * FEWEST_BRICKS))
        windows = _windows(found, region, max(part * area / number, SMALLEST_SIDE**2 / 1e6) / room, number)
        # Showers that leave a thin stack or a narrow scan too soon teach nothing, so more are fired.
        success = max(len(np.unique(embedded(role, TRIAL, windows[0], 1)[1].shower)) / TRIAL, LEAST_YIELD)
        for index, (window, blur) in enumerate(zip(windows, itertools.cycle(BLUR))):
            signal = embedded(role, math.ceil(part * showers / number / round(success, 1)), window, blur)
            tracks, truth = join_tracks([take_tracks(*as_background(own), _within(window, own.x, own.y)), signal])
            if len(tracks.x):  # with no background, a brick's few showers may all be too small
                bricks[role].append(Brick(tracks, truth, index))
    return bricks["train"], bricks["validation"]


def _drawn(library: Library, role: str, count: int, rng: np.random.Generator) -> Ints:
    """The tail's come first. Its smaller ones are drawn more often, so that the largest take no more time than they."""
    bulk = part_of(library, role)
    particles, tail = draw_particles(bulk, count, rng), np.setdiff1d(part_of(library, role, tail=True), bulk)
    if len(tail):
        large = int(LARGE * count + rng.random())
        particles[:large] = draw_particles(tail, large, rng, 1 / library.energy[tail])
    return particles


def _incoming(
    library: Library, particles: Ints, window: F64, film_z: F32, films: int, rng: np.random.Generator
) -> Labelled:
    """Showers that begin up to `films` before the first film. They are not to set the energy scale, so have none."""
    longer = np.r_[np.full(films + 1, np.nan), film_z].astype(np.float32)
    tracks, truth = showers_at(library, particles, window, longer, (0, films), rng)
    assert truth.origins is not None
    return tracks, truth._replace(origins=truth.origins._replace(energy=truth.origins.energy * np.nan))


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _repeated_films(film_z: F32, pitch: float) -> F32:
    """A stack too thin for any shower to develop in is repeated."""
    copies = np.arange(math.ceil(FEWEST_FILMS / len(film_z)))[:, None]
    return (film_z + copies * (film_z[-1] + pitch)).astype(np.float32).ravel()


def _own_background(stack: Stack, found: Survey, film_z: F32, rng: np.random.Generator) -> Tracks:
    """The brick without its showers. The holes that they leave would look unscanned, so they are filled again."""
    halo = np.flatnonzero(~found.quiet)
    filling = tracks_of(stack.base_tracks, halo[rng.random(len(halo)) * (1 + found.odds[halo]) < 1])
    dx, dy = rng.standard_normal((2, len(filling.x)), np.float32) * np.float32(BLOT)
    parts = [
        tracks_of(stack.base_tracks, np.flatnonzero(found.quiet)),
        filling._replace(x=filling.x + dx, y=filling.y + dy),
    ]
    fronts = film_z[:: len(stack.geometry.film_z)]
    return join_tracks([as_background(part._replace(z=part.z + front)) for front in fronts for part in parts])[0]


def _density(found: Survey, points: F64) -> F32:
    """Tracks per mm^2 at each point, fog included, averaged over the films."""
    background, (x, y) = found.background, points.T
    return (
        place_of(background, x, y) + background.fog.mean(axis=0)[cells_of(background.y, y), cells_of(background.x, x)]
    )


def _regions(found: Survey, points: F64) -> list[F64]:
    """The points of each role. Validation takes the side of the brick whose background is most like the whole's."""
    if found.area * ROLES["validation"] < 2 * SMALLEST_SIDE**2 / 1e6:
        return [points, points]
    density, cut, sides = _density(found, points), int(ROLES["validation"] * len(points)), []
    for order in np.argsort(np.column_stack([points, -points]), axis=0, kind="stable").T:
        unlike = round(abs(float(np.log(density[order[:cut]].mean() / density.mean()))), 1)
        sides.append((unlike, -_rounded(np.ptp(points[order[:cut]], axis=0).min()), order))
    order = min(sides, key=lambda side: side[:2])[2]
    return [points[np.sort(order[cut:])], points[np.sort(order[:cut])]]


def _windows(found: Survey, region: F64, share: float, number: int) -> list[F64]:
    """Square parts of a region, each with `share` of its points, centred on its densest to its sparsest places."""
    by_density = np.argsort(-np.round(np.log(_density(found, region) / found.background.typical)), kind="stable")
    centres = region[by_density[np.arange(number) * len(region) // number]]
    size = max(int(_rounded(share) * len(region)), 16)
    return [region[np.sort(np.argsort(abs(region - centre).max(axis=1), kind="stable")[:size])] for centre in centres]


def _within(window: F64, x: Floats, y: Floats) -> Mask:
    (left, bottom), (right, top) = window.min(axis=0).tolist(), window.max(axis=0).tolist()
    return (x >= left) & (x <= right) & (y >= bottom) & (y <= top)


def _scanned(
    placed: Labelled, found: Survey, film_z: F32, window: F64, blur: float, core_only: float, rng: np.random.Generator
) -> Labelled:
    """The showers as this brick's scanning would see them; some with their cores only, and so without an energy."""
    response = found.response
    response = replace(response, position_error=blur * response.position_error, slope_error=blur * response.slope_error)
    tracks, truth = measure(*placed, response, rng)
    assert truth.origins is not None
    cut = rng.random(len(truth.origins.x)) < core_only
    x, y, z, tx, ty = (column[truth.shower] for column in coordinates(truth.origins))
    depth = tracks.z - z
    core = np.hypot(tracks.x - x - tx * depth, tracks.y - y - ty * depth) < CORE_CONE * depth + 20
    core &= np.hypot(tracks.tx - tx, tracks.ty - ty) < CORE_ANGLE
    truth = truth._replace(origins=truth.origins._replace(energy=np.where(cut, np.nan, truth.origins.energy)))
    kept = (core | ~cut[truth.shower]) & _within(window, tracks.x, tracks.y)
    kept &= scanned(found.background, film_z, x, y, z) & scanned(found.background, film_z, tracks.x, tracks.y, tracks.z)
    tracks, truth = take_tracks(tracks, truth, kept)
    return with_chi2(tracks, found.chi2, rng), truth
