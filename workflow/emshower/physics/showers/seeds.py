"""Turn clusters into candidate showers, and describe each so that fragments, muons and noise can be told apart."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32
from emshower.data.links import Chains, Cores, Scores
from emshower.data.stack import BaseTracks, Geometry, Stack
from emshower.physics.brick.volume import phase_density
from emshower.physics.compute.kernels import kernel, spread
from emshower.physics.showers.axes import fit_axes
from emshower.physics.showers.halo import (
    FAVOUR,
    Axes,
    Gate,
    Pairs,
    falloff,
    pair_up,
    peak,
    place,
    relative,
    remoteness2,
    visible,
    width,
)
from emshower.physics.showers.primary import FAR, muon_distances
from emshower.physics.tracking.chains import room

SAME_LINE = 0.03  # remoteness within which one start lies on another's axis
MANY_MUONS = 10  # through-going tracks that make muons a background of the brick
KNOCK_ON = 40  # tracks; a larger group is judged without regard to muons, since they do start real showers
TYPICAL_SIZE = 200.0  # candidates
UNSEEN = (5.0, 2.0, 100.0)  # tracks added to each size: at least, per unit of the background that hides them, at most
LEAST_ODDS = 1.0  # for a linked track to support a seed
CLAIM = Gate(0.01, 0.0, 0.7)
# Whether each feature speaks for (1) or against (-1) a shower of its own. Counts enter as logarithms.
FEATURES = {
    "core": 1,
    "support": 1,
    "near_support": 1,
    "own_share": 1,
    "gain": 1,
    "gain_per_track": 1,
    "mean_probability": 1,
    "multiplicity": 1,
    "crowd": 1,
    "companion_share": 1,
    "leader_length": 0,
    "leader_scatter": -1,
    "room_before": 1,
    "films_left": 0,
    "slope": 0,
    "parent_remoteness": 1,
    "parent_density": -1,
    "parent_depth": 0,
    "muon_distance": 1,
}


class Seeds(NamedTuple):
    axes: Axes
    leader: I32  # the first track, among the candidates
    core: F64  # clustered tracks

    def take(self, index: np.ndarray) -> "Seeds":
        return Seeds(Axes(self.axes.start[index], self.axes.size[index]), self.leader[index], self.core[index])


def diffuse_background(chains: Chains) -> float:
    """Tracks per mm^2 per film that are not the muons' own."""
    return chains.links.geometry.background * max(1 - chains.muons.share, 0.01)


def find_seeds(chains: Chains, scores: Scores, cores: Cores) -> tuple[Seeds, I32]:
    """One seed for all the clusters that lie along one line, and each candidate's seed (-1 if not clustered)."""
    links, label = chains.links, cores.label
    leader, start = fit_axes(links, label, int(label.max(initial=-1)) + 1, scores.probability >= scores.cut)
    root = _join_collinear(start, links.geometry.pitch)
    kept, number = np.unique(root, return_inverse=True)
    label = np.append(number, -1).astype(np.int32)[label]
    core = np.bincount(label[label >= 0], minlength=len(kept)).astype(np.float64)
    return Seeds(with_support(chains, scores, start[kept]), leader[kept], core), label


def claims(chains: Chains, axes: Axes) -> Pairs:
    """The candidates that lie in each axis's halo."""
    tracks, geometry = chains.links.tracks, chains.links.geometry
    background = phase_density(geometry, diffuse_background(chains))
    return pair_up(tracks, geometry, axes, background, CLAIM, np.ones(len(tracks.x), np.uint8))


def halo_tracks(stack: Stack, chains: Chains, axes: Axes, gate: Gate) -> Pairs:
    """All the brick's tracks that lie in each axis's halo. Candidates get in more easily, and muons not at all."""
    favour = np.ones(len(stack.base_tracks.x), np.uint8)
    favour[chains.links.place], favour[chains.muons.place] = FAVOUR, 0
    background = phase_density(stack.geometry, diffuse_background(chains))
    return pair_up(stack.base_tracks, stack.geometry, axes, background, gate, favour)


def with_support(chains: Chains, scores: Scores, start: F64) -> Axes:
    """Axes whose sizes come from the candidates that each claims."""
    size = np.full(len(start), TYPICAL_SIZE)
    pairs = claims(chains, Axes(start, size))
    # The classifier did not know that a shower is near, so its probabilities are too low here.
    weight = np.sqrt(scores.probability[pairs.track])
    seen = visible(start, chains.links.geometry) + 0.05
    unseen = min(UNSEEN[0] + UNSEEN[1] * diffuse_background(chains), UNSEEN[2])
    for _ in range(3):
        odds = pairs.odds * (size / TYPICAL_SIZE)[pairs.shower]
        share = odds / (np.bincount(pairs.track, odds)[pairs.track] + LEAST_ODDS / 10)
        size = np.bincount(pairs.shower, weight * share, len(size)) / seen + unseen
    return Axes(start, size)


def supported(chains: Chains, scores: Scores, seeds: Seeds) -> Seeds:
    return seeds._replace(axes=with_support(chains, scores, seeds.axes.start))


def describe_seeds(chains: Chains, scores: Scores, seeds: Seeds) -> tuple[F32, Pairs]:
    """The FEATURES of each seed among the others, and the claims that they rest on."""
    tracks, geometry, count = chains.links.tracks, chains.links.geometry, len(seeds.core)
    pairs, film = claims(chains, seeds.axes), tracks.film()
    sums = _sum_claims(tracks, film, len(geometry.film_z), geometry.pitch, seeds.axes.start, pairs, scores.probability)
    support, near, claimed, gain, weight, multiplicity, crowd = sums.T
    tracklet = chains.linked.number[seeds.leader]
    context = np.empty((count, 5))
    spread(_describe_starts, count, tracks, film, geometry, seeds, chains.muons.tracks, context, grain=16)
    room_before, *parent, muon = context.T
    remoteness, density, depth = parent
    columns = (
        *(np.log(seeds.core), np.log1p(support), np.log1p(near), support / (claimed + 1e-3)),
        *(np.log1p(np.maximum(gain, 0)), gain / (support + 1), support / (weight + 1e-3), np.log1p(multiplicity)),
        *(np.log1p(crowd), multiplicity / (support + 3)),
        *(
            chains.linked.length[tracklet],
            np.log(chains.linked.scatter[tracklet] + 0.01),
            np.minimum(room_before, 4),
        ),
        *(len(geometry.film_z) - film[seeds.leader], np.hypot(*seeds.axes.start[:, 3:].T)),
        *(np.log(np.minimum(remoteness, 1) + 0.01), np.log1p(density), depth),
        np.log1p(np.where(multiplicity > KNOCK_ON, FAR, muon) / 10),
    )
    return np.column_stack(columns).astype(np.float32), pairs


@kernel
def _join_collinear(start: F64, pitch: float) -> I32:
    """For each start, the most upstream one on whose axis it lies."""
    root = np.empty(len(start), np.int32)
    for b in range(len(start)):
        root[b] = b
        for a in range(len(start)):
            if abs(start[a, 0] + start[a, 3] * (start[b, 2] - start[a, 2]) - start[b, 0]) > pitch:
                continue
            if start[a, 2] < start[root[b], 2] or (start[a, 2] == start[root[b], 2] and a < root[b]):
                dx, dy, kx, ky, depth = relative(
                    start[b, 0], start[b, 1], start[b, 2], start[b, 3], start[b, 4], start[a]
                )
                if remoteness2(dx, dy, kx, ky, 1 / (width(depth / pitch + 1) * pitch)) < SAME_LINE**2:
                    root[b] = a
    for b in range(len(start)):
        while root[root[b]] != root[b]:
            root[b] = root[root[b]]
    return root


@kernel
def _sum_claims(
    tracks: BaseTracks, film: I32, films: int, pitch: float, start: F64, pairs: Pairs, probability: F32
) -> F64:
    sums, per_film = np.zeros((len(start), 7)), np.zeros((len(start), films))
    for k in range(len(pairs.track)):
        i, seed, odds = pairs.track[k], pairs.shower[k], pairs.odds[k]
        total = pairs.total[i] + LEAST_ODDS
        share, near = odds / total, 1 / (1 + place(tracks, i, start[seed], pitch)[1] / 0.08**2)
        sums[seed, 0] += probability[i] * share
        sums[seed, 1] += probability[i] * share * near
        sums[seed, 2] += probability[i] * odds / (odds + LEAST_ODDS)
        sums[seed, 3] += probability[i] * np.log(total / (max(total - odds, 0) + 1e-3 * odds))
        sums[seed, 4] += share
        sums[seed, 6] += near**2 * odds / pairs.total[i]
        per_film[seed, film[i]] += share * (near > 0.1)
    for seed in range(len(start)):
        for count in per_film[seed]:
            sums[seed, 5] += max(count - 1, 0)  # tracks beyond the one per film that a lone particle leaves
    return sums


@kernel
def _describe_starts(
    begin: int, stop: int, tracks: BaseTracks, film: I32, geometry: Geometry, seeds: Seeds, muons: BaseTracks, out: F64
) -> None:
    start, pitch = seeds.axes.start, geometry.pitch
    distance = muon_distances(muons, geometry, start[begin:stop])
    for seed in range(begin, stop):
        i = seeds.leader[seed]
        out[seed, 0], out[seed, 1], out[seed, 2], out[seed, 3] = room(tracks, i, film[i], -1, geometry), 10, 0, 0
        out[seed, 4] = distance[seed - begin]
        for other in range(len(start)):
            behind = tracks.z[i] - start[other, 2]
            if other != seed and behind > 0 and abs(start[other, 0] - tracks.x[i]) < behind + pitch:
                depth, square = place(tracks, i, start[other], pitch)
                density = seeds.axes.size[other] * peak(depth, pitch) * falloff(square) * pitch**2
                if density > out[seed, 2]:
                    out[seed, 1], out[seed, 2], out[seed, 3] = np.sqrt(square), density, depth
