"""What an unlabelled brick tells about itself, with no model: its scanning quality, and the showers already in it."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from emshower.data.arrays import F32, Ints, Mask
from emshower.data.background import Background
from emshower.data.library import Volume
from emshower.data.links import CHAIN, MIDDLE, NEXT, PREVIOUS, Chains, Scores
from emshower.data.models import Shape
from emshower.data.stack import BaseTracks, Stack
from emshower.data.tracks import Tracks, coordinates
from emshower.physics.density.scene import scene_of
from emshower.physics.showers.claiming import Gate
from emshower.physics.showers.primary import FAR
from emshower.physics.showers.profile import measured_at
from emshower.physics.showers.seeds import (
    MANY_MUONS,
    Seeds,
    beside_muons,
    describe_seeds,
    find_seeds,
    halo_tracks,
    with_support,
)
from emshower.physics.tracking.cores import find_cores
from emshower.physics.tracking.muons import EDGE_FILMS
from emshower.settings.detector import Response
from emshower.settings.reconstruction import ClusterSettings

SURE = 10.0  # log-likelihood ratio of a linked track that is no chance
FEWEST_TRACKS = 200  # to measure a distribution from
# Fixed, so that the user's choice of clustering changes neither the training bricks nor the track classifier.
SEARCH = ClusterSettings("dbscan", "direction", 300.0, 5, 4000.0, 0.04, "auto")
SEARCH_SCATTER = 0.12
MANY = 10  # lone particles that make them a background of this brick, not rare showers
LONE_TRACKS, KNOCK_ON_TRACKS = 3, 25  # a lone particle has fewer companions than these; a muon may have knock-ons
HALO = Gate(0.02, 0.0)


class Survey(NamedTuple):
    volume: Volume  # in the stack's local frame
    response: Response
    chi2: F32 | None  # of the brick's true tracks, in order of slope
    showers: int
    has_muons: bool
    quiet: Mask  # per track of the stack: outside every shower
    odds: F32  # per track: that it belongs to a shower
    background: Background
    area: float  # scanned, in mm^2


def survey(stack: Stack, chains: Chains, shape: Shape, expected: Response) -> Survey:
    """Measure an aligned brick. What it has too few tracks to tell is taken from `expected`."""
    geometry = stack.geometry
    scores, seeds = rough_seeds(chains, shape)
    volume = Volume(np.where(geometry.scanned, geometry.film_z, np.nan), 0.0, geometry.width, 0.0, geometry.height)
    showers, quiet, odds = _outside_showers(stack, chains, scores, seeds, shape)
    has_muons = chains.muons.number >= MANY_MUONS
    response, chi2 = _response(chains, expected), _true_chi2(stack, chains, scores.probability > 0)
    return Survey(volume, response, chi2, showers, has_muons, quiet, odds, chains.links.background, chains.scan.area)


def tracks_of(base_tracks: BaseTracks, rows: Ints | slice = slice(None)) -> Tracks:
    """Plain tracks, in the stack's frame and order."""
    x, y, z, tx, ty = (column[rows] for column in coordinates(base_tracks))
    return Tracks(x, y, z, tx, ty, base_tracks.chi2[rows] if len(base_tracks.chi2) else None)


def rough_seeds(chains: Chains, shape: Shape) -> tuple[Scores, Seeds]:
    """With no model: a candidate scores 1 if its linked track is no chance."""
    sure = chains.linked.log_likelihood_ratio[chains.linked.number] >= SURE
    stiff = chains.linked.scatter[chains.linked.number] <= SEARCH_SCATTER
    scores = Scores(sure.astype(np.float32), sure & stiff, 0.5)
    return scores, find_seeds(chains, scores, find_cores(chains, scores, SEARCH, 0), shape)[0]


def _outside_showers(stack: Stack, chains: Chains, scores: Scores, seeds: Seeds, shape: Shape) -> tuple[int, Mask, F32]:
    described = describe_seeds(chains, scores, beside_muons(seeds, scene_of(stack, chains)))
    companions, apart = described.multiplicity, described.alone
    least = LONE_TRACKS * ((apart & (companions < LONE_TRACKS)).sum() >= MANY)
    real = companions >= least
    if chains.muons.number >= MANY_MUONS:
        unrelated = (described.muon_distance > FAR / 2) & (described.films_upstream > EDGE_FILMS)
        real = companions >= np.where(unrelated, 2 * LONE_TRACKS, KNOCK_ON_TRACKS)
    axes = with_support(chains, scores, seeds.axes.start[real], shape)
    quiet = np.ones(len(stack.base_tracks.x), bool)
    halos = halo_tracks(stack, chains, axes, HALO)
    quiet[halos.track] = False
    return int((real & apart).sum()), quiet, halos.total


def _response(chains: Chains, expected: Response) -> Response:
    response = replace(expected, acceptance=chains.links.geometry.acceptance)
    if np.isfinite(chains.efficiency):
        loss = min(expected.efficiency_loss, 2 * (1 - chains.efficiency))
        response = replace(response, efficiency=chains.efficiency + loss * measured_at(chains), efficiency_loss=loss)
    tracks, linked, film = chains.links.tracks, chains.linked, chains.links.tracks.film()
    before, middle, after = chains.members[:, [PREVIOUS, MIDDLE, NEXT]].T
    whole = (chains.members >= 0).all(axis=1) & (film[after] - film[before] == 2)
    whole &= linked.length[linked.number] > CHAIN
    if whole.sum() < FEWEST_TRACKS:
        return response
    # Scattering adds to the errors, so only the straightest tracks are used.
    scatter = linked.scatter[linked.number]
    rows = np.flatnonzero(whole & (scatter <= np.quantile(scatter[whole], 0.2)))
    a, i, b = before[rows], middle[rows], after[rows]
    at, slope = tracks.x + 1j * tracks.y, tracks.tx[i] + 1j * tracks.ty[i]
    chord = (at[b] - at[a]) / (tracks.z[b] - tracks.z[a])
    across = np.exp(-1j * np.angle(chord))
    step, bend = tracks.z[i] - tracks.z[a], tracks.tx[b] - tracks.tx[a] + 1j * (tracks.ty[b] - tracks.ty[a])
    misses = ((at[i] - at[a]) / step - chord, slope - chord, bend)
    variances = [(np.quantile(np.abs((miss * across).imag), 0.683)) ** 2 for miss in misses]
    # Each is a known sum of the variances of position (over the pitch), of slope, and of scattering in one plate.
    position, angle, _ = np.linalg.solve(np.array([[1.5, 0, 0.15], [0.5, 1, 0.15], [0, 2, 2]]), variances)
    position, angle = np.sqrt(np.maximum([position, angle], 0.1 * np.array(variances[:2])))
    return replace(response, position_error=float(position * np.mean(step)), slope_error=float(angle))


def _true_chi2(stack: Stack, chains: Chains, sure: Mask) -> F32 | None:
    """From tracks known to be true, or else from all tracks, so that chi2 says nothing that the data does not."""
    tracks = stack.base_tracks
    if not len(tracks.chi2):
        return None
    muons = chains.muons.stack_row
    rows: Ints = np.union1d(chains.links.stack_row[sure], muons[:: len(muons) // 20_000 + 1])
    if len(rows) < FEWEST_TRACKS:
        rows = np.arange(0, len(tracks.x), len(tracks.x) // 20_000 + 1)
    return tracks.chi2[rows[np.argsort(np.hypot(tracks.tx[rows], tracks.ty[rows]), kind="stable")]]
