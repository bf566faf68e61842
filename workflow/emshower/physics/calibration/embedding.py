"""Self-calibration: labelled bricks made of library showers and the user's own background."""

import itertools
import math

import numpy as np
from msgspec.structs import astuple, replace

from emshower.data.arrays import F32, Mask
from emshower.data.library import Library, Volume
from emshower.data.stack import Geometry, Stack
from emshower.data.tracks import Brick, coordinates
from emshower.physics.brick.volume import SMALLEST_SIDE
from emshower.physics.calibration.survey import Survey, survey, tracks_of
from emshower.physics.simulate import draw_particles, join_tracks, measure, part_of, place_showers
from emshower.physics.simulate.scanning import with_chi2
from emshower.physics.simulate.tables import Labelled, as_background, take_tracks
from emshower.settings import Settings
from emshower.settings.detector import Response
from emshower.settings.reconstruction import CalibrateSettings

Region = list[tuple[float, float]]  # the limits in x and in y, um
CROWDING = (0.012, 0.05)  # showers per mm^2: the fewest worth the time, and the most that stay apart
FEWEST_BRICKS = 4
ROLES = {"train": 0.75, "validation": 0.25}  # shares of the showers, and of the brick's background
FEWEST_FILMS = 20  # a thinner stack is repeated, so that showers have room to develop
LAST_START = 0.8  # of the stack's depth
BLUR = (1.0, 0.8, 1.5, 1.2)  # errors differ from brick to brick, and the model is to serve the user's others too
FEWEST_TRACKS = (10, 20)  # of an embedded shower; among muons, a smaller one is just like a knock-on
CORE_CONE, CORE_ANGLE = 0.03, 0.1  # what is followed when only a shower's core is scanned


def calibration_bricks(
    stack: Stack, library: Library, expected: Response, settings: Settings
) -> tuple[list[Brick], list[Brick]]:
    """Training and validation bricks like the aligned `stack`, without the showers that it holds itself.

    Reads the sections seed, neighbours, chains and calibrate.
    """
    found, geometry = survey(stack, expected, settings), stack.geometry
    film_z = _repeated_films(found.volume.film_z, geometry.pitch or library.pitch)
    width, height = max(geometry.width, SMALLEST_SIDE), max(geometry.height, SMALLEST_SIDE)
    own_area = width * height / 1e6
    per_area = found.quiet.sum() / (geometry.width * geometry.height / 1e6) * len(film_z) / len(geometry.film_z)
    crowding = np.clip(found.showers / own_area, *CROWDING)
    area = min(settings.calibrate.showers / crowding, settings.calibrate.max_tracks / max(per_area, 1e-9))
    rounded = Response(*(float(f"{value:.2g}") for value in astuple(found.response)))
    found = found._replace(response=replace(rounded, acceptance=round(found.response.acceptance, 3)))
    per_mm2 = min(settings.calibrate.showers / area, CROWDING[1])

    rng = np.random.default_rng(settings.seed)
    bricks: dict[str, list[Brick]] = {}
    for (role, part), region in zip(ROLES.items(), _regions(geometry), strict=True):
        width, height = (max(high - low, SMALLEST_SIDE / 2) for low, high in region)
        number = max(math.ceil(part * area / (width * height / 1e6)), round(part * FEWEST_BRICKS))
        shrink = math.sqrt(part * area / number / (width * height / 1e6))
        # Rounded, so that the last digits of the coordinates cannot change which random numbers a shower gets.
        width, height = (max(side * shrink, SMALLEST_SIDE / 2) // 250 * 250.0 for side in (width, height))
        volume, showers = Volume(film_z, 0.0, width, 0.0, height), math.ceil(per_mm2 * part * area / number)
        particles = draw_particles(part_of(library, role), number * showers, rng).reshape(number, showers)
        bricks[role] = []
        for index, (share, blur) in enumerate(zip(particles, itertools.cycle(BLUR))):
            last = max(int(LAST_START * len(film_z)), 1)
            placed = place_showers(
                library, share, volume, rng, margin=0.05 * volume.x_max, start_films=(int(found.has_muons), last)
            )
            signal = _scanned(placed, found, blur, settings.calibrate, rng)
            tracks, truth = join_tracks([*_background(stack, found.quiet, region, volume, rng), signal])
            if len(tracks.x):  # with no background, a brick's few showers may all be too small
                bricks[role].append(Brick(tracks, truth, index))
    return bricks["train"], bricks["validation"]


def _repeated_films(film_z: F32, pitch: float) -> F32:
    copies = np.arange(math.ceil(FEWEST_FILMS / len(film_z)))[:, None]
    return (film_z + copies * (film_z[-1] + pitch)).astype(np.float32).ravel()


def _regions(geometry: Geometry) -> list[Region]:
    """The part of the brick that each role draws its background from: all of it only if it is too small to divide."""
    whole = [(0.0, geometry.width), (0.0, geometry.height)]
    side = max(geometry.width, geometry.height)
    if side * ROLES["validation"] < SMALLEST_SIDE / 2:
        return [whole, whole]
    parts = itertools.pairwise((0.0, side * ROLES["train"], side))
    return [[part, whole[1]] if side == geometry.width else [whole[0], part] for part in parts]


def _background(stack: Stack, quiet: Mask, region: Region, volume: Volume, rng: np.random.Generator) -> list[Labelled]:
    """A window of the region's quiet tracks. Where `volume` is the larger, the region is laid side by side."""
    tracks, parts = stack.base_tracks, []
    for along, (low, high) in zip((tracks.x, tracks.y), region, strict=True):
        quiet = quiet & (along >= low) & (along < high)
    for front in volume.film_z[:: len(stack.geometry.film_z)]:
        corners = [
            np.arange(-rng.uniform(0, high - low - side * (side <= high - low)), side, high - low) - low
            for (low, high), side in zip(region, (volume.x_max, volume.y_max), strict=True)
        ]
        for left, bottom in itertools.product(*(corner.tolist() for corner in corners)):
            inside = quiet & (tracks.x >= -left) & (tracks.x <= volume.x_max - left)
            inside &= (tracks.y >= -bottom) & (tracks.y <= volume.y_max - bottom)
            part = tracks_of(tracks, np.flatnonzero(inside))
            parts.append(as_background(part._replace(x=part.x + left, y=part.y + bottom, z=part.z + front)))
    return parts


def _scanned(
    placed: Labelled, found: Survey, blur: float, settings: CalibrateSettings, rng: np.random.Generator
) -> Labelled:
    """The showers as this brick's scanning would see them; some with their cores only, and so without an energy."""
    response = found.response
    response = replace(response, position_error=blur * response.position_error, slope_error=blur * response.slope_error)
    tracks, truth = measure(*placed, response, rng)
    assert truth.origins is not None
    cut = rng.random(len(truth.origins.x)) < settings.core_only
    x, y, z, tx, ty = (column[truth.shower] for column in coordinates(truth.origins))
    depth = tracks.z - z
    core = np.hypot(tracks.x - x - tx * depth, tracks.y - y - ty * depth) < CORE_CONE * depth + 20
    core &= np.hypot(tracks.tx - tx, tracks.ty - ty) < CORE_ANGLE
    truth = truth._replace(origins=truth.origins._replace(energy=np.where(cut, np.nan, truth.origins.energy)))
    kept = core | ~cut[truth.shower]
    kept &= np.bincount(truth.shower, kept)[truth.shower] >= FEWEST_TRACKS[found.has_muons]
    tracks, truth = take_tracks(tracks, truth, kept)
    return with_chi2(tracks, found.chi2, rng), truth
