"""Turn clusters into candidate showers, and describe each so that fragments, muons and noise can be told apart."""

from typing import NamedTuple

import numpy as np

from emshower.data.arrays import F32, F64, I32, Mask
from emshower.data.links import Chains, Cores, Links, Scores
from emshower.data.models import Form, Shape
from emshower.data.stack import Stack
from emshower.physics.background.lookup import crowding_of, phase_density, place_of
from emshower.physics.clustering.groups import best_of_each
from emshower.physics.compute.kernels import inline, kernel, spread
from emshower.physics.density.scene import Scene
from emshower.physics.showers import halo
from emshower.physics.showers.axes import NEAR, fit_axes
from emshower.physics.showers.carrying import carried_back, larger_rivals
from emshower.physics.showers.claiming import FAVOUR, Gate, Pairs, pair_up
from emshower.physics.showers.entering import entry_depth, missed_films, moved
from emshower.physics.showers.halo import TX, TY, Axes, Line, X, Y, Z, axis_of, form_of, line_of, locate
from emshower.physics.showers.primary import FAR, muon_distances
from emshower.physics.tracking.chains import MOST_FILMS, count_films
from emshower.physics.tracking.crowds import halos_overlap, is_crowded

SAME_LINE = 0.035  # axis distance within which one start lies on another's axis
MANY_MUONS = 10  # through-going tracks that make muons a background of the brick
KNOCK_ON = 40  # tracks; a larger group is judged without regard to muons, since they do start real showers
TYPICAL_SIZE = 200.0  # candidates
UNSEEN = (5.0, 2.0, 100.0)  # tracks added to each size: at least, per unit of the background that hides them, at most
LEAST_ODDS = 1.0  # for a candidate to support a seed
NEAR_ENTRY = 0.25  # of the depth of a shower's maximum; a seed that starts later did not come from outside
DEVELOPED = 30  # tracks; fewer do not show how far a shower has developed
UNDERRATED = 2.0  # a shower that is found late is about this much larger than it seems from its first track on
CANDIDATE_EDGE = 0.5  # of the mean shower's edge, since only its stiffer tracks are candidates
TRUE_STRAYS = 0.01  # of the background: real tracks outside the seeds' showers, which the classifier cannot tell
CLEAR_FILMS = 4  # before a start; more say nothing more
THIN = 0.02
CLAIM = Gate(0.01, 0.0, 0.7)
CLAIM_IN_A_CROWD = Gate(0.1, 0.0, 0.7, 0.5)  # where weaker odds are lost among those of unrelated candidates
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
    "films_upstream": 1,
    "films_left": 0,
    "slope": 0,
    "parent_axis_distance": 1,
    "parent_density": -1,
    "parent_depth": 0,
    "muon_distance": 1,
}


class Seeds(NamedTuple):
    axes: Axes
    leader: I32  # the first track, among the candidates
    core: F64  # clustered tracks, or those of its dense core
    dense: F64  # the confidence of a dense core; 0 for a seed of clusters alone
    muon: F64  # um from its start to the nearest one; FAR until `beside_muons` has looked


class Description(NamedTuple):
    """Seeds among one another: their FEATURES, the claims that those rest on, and the plain values that cuts use."""

    values: F32
    claims: Pairs
    alone: Mask  # most of what it claims is its own
    multiplicity: F64  # tracks beyond the one per film that a lone particle leaves
    films_upstream: F32
    muon_distance: F64  # um; FAR for a group that is too large to be a knock-on


def find_seeds(chains: Chains, scores: Scores, cores: Cores, shape: Shape) -> tuple[Seeds, I32]:
    """One seed for all the clusters that lie along one line, and each candidate's seed (-1 if not clustered)."""
    links, label = chains.links, cores.label
    leader, start = fit_axes(links, label, int(label.max(initial=-1)) + 1, scores.probability >= scores.cut, shape)
    # Of the clusters that lead to one first track, the largest gives the best direction.
    largest = best_of_each(leader, np.bincount(label + 1, minlength=len(leader) + 1)[1:] * 1.0)
    start = start[largest[np.searchsorted(leader[largest], leader)]]
    kept, number = _joined(start, start, start[:, Z], np.full(len(start), SAME_LINE), shape, links.geometry.pitch)
    (axes, claimed), leader, label = supported(chains, scores, start[kept], shape), leader[kept], number[label]
    start = earlier_starts(chains, scores, axes, claimed, shape)
    if (carried := (start != axes.start).any(axis=1)).any():
        # Such an axis is known best where its tracks are, and less well than one that begins with a track.
        pitch, middle = links.geometry.pitch, start.copy()
        inside = np.maximum(entry_depth(links, start[carried]), 0) + shape.reference.peak * pitch / 2
        middle[carried] = moved(start[carried], inside)
        kept, number = _joined(start, middle, axes.start[:, Z], np.where(carried, NEAR, SAME_LINE), shape, pitch)
        size = np.bincount(number[:-1], axes.size * np.where(start[:, Z] < axes.start[:, Z], UNDERRATED, 1))
        axes, leader, label = halo.axes_of(shape, start[kept], size.astype(np.float64)), leader[kept], number[label]
    core = np.bincount(label[label >= 0], minlength=len(leader)).astype(np.float64)
    return Seeds(axes, leader, core, np.zeros(len(core)), np.full(len(core), FAR)), label


def _joined(start: F64, point: F64, seen: F64, reach: F64, shape: Shape, pitch: float) -> tuple[I32, I32]:
    """The starts that remain, and the place of each start among them, followed by -1."""
    root = _join_collinear(start, point, seen.copy(), reach, shape.reference, pitch)
    kept, number = np.unique(root, return_inverse=True)
    return kept, np.append(number, -1).astype(np.int32)


def earlier_starts(chains: Chains, scores: Scores, axes: Axes, claimed: Pairs, shape: Shape) -> F64:
    """The starts of what `supported` gives, carried upstream if their showers were already developed there.

    Where halos overlap, the tracks upstream are as likely a neighbour's, so only showers from outside are looked for.
    """
    links, start, deep = chains.links, axes.start.copy(), shape.reference.peak * chains.links.geometry.pitch
    near = entry_depth(links, start) > -NEAR_ENTRY * deep
    tried = np.flatnonzero((near | (not halos_overlap(chains, len(start)))) & (axes.size >= DEVELOPED))
    if len(tried):
        pairs = claims(chains, halo.axes_of(shape, moved(start[tried], -0.75 * deep), UNDERRATED * axes.size[tried]))
        # By Bayes's theorem, the classifier's odds say how much of the background a candidate could be taken for.
        chance, tracks = scores.probability[pairs.track], links.tracks
        prior = scores.probability.sum() / (links.geometry.film_tracks.sum() * (1 - chains.muons.share) + 1)
        unrelated = crowding_of(links.background, tracks)[pairs.track] * (
            prior * (1 - chance) / (chance + 1e-6) + TRUE_STRAYS
        )
        rivals = larger_rivals(pairs, tried, claimed, axes.size)
        unit = phase_density(links.geometry, 1) * place_of(links.background, tracks.x, tracks.y)[pairs.track]
        own = Axes(*(column[tried] for column in axes))
        own.forms[:, Form._fields.index("edge")] *= CANDIDATE_EDGE
        start[tried] = carried_back(links, own, pairs.track, pairs.shower, unit * unrelated, unit * rivals)
    return start


def claims(chains: Chains, axes: Axes) -> Pairs:
    """The candidates that lie in each axis's halo."""
    tracks, geometry = chains.links.tracks, chains.links.geometry
    gate = CLAIM_IN_A_CROWD if is_crowded(chains) else CLAIM
    return pair_up(tracks, geometry, axes, chains.links.background, gate, np.ones(len(tracks.x), np.uint8))


def halo_tracks(stack: Stack, chains: Chains, axes: Axes, gate: Gate, favoured: int = FAVOUR) -> Pairs:
    """All the brick's tracks that lie in each axis's halo. Candidates get in more easily, and muons not at all."""
    favour = np.ones(len(stack.base_tracks.x), np.uint8)
    favour[chains.links.stack_row], favour[chains.muons.stack_row] = favoured, 0
    return pair_up(stack.base_tracks, stack.geometry, axes, chains.links.background, gate, favour)


def with_support(chains: Chains, scores: Scores, start: F64, shape: Shape) -> Axes:
    return supported(chains, scores, start, shape)[0]


def supported(chains: Chains, scores: Scores, start: F64, shape: Shape) -> tuple[Axes, Pairs]:
    """Axes whose sizes come from the candidates that each claims, and those claims, without their `total`."""
    size = np.full(len(start), TYPICAL_SIZE)
    typical = halo.axes_of(shape, start, size)
    pairs = claims(chains, typical)
    # The classifier did not know that a shower is near, so its probabilities are too low here.
    weight = np.sqrt(scores.probability[pairs.track])
    seen = halo.visible(typical, chains.links.geometry) + 0.05
    unseen = np.minimum(UNSEEN[0] + UNSEEN[1] * place_of(chains.links.background, start[:, X], start[:, Y]), UNSEEN[2])
    for _ in range(3):
        size = _claimed(pairs, weight, size / TYPICAL_SIZE) / seen + unseen
    scaled = pairs.odds * (size / TYPICAL_SIZE).astype(np.float32)[pairs.shower]
    return halo.axes_of(shape, start, size), pairs._replace(odds=scaled, total=pairs.total[:0])


@kernel
def _claimed(pairs: Pairs, weight: F32, scale: F64) -> F64:
    """Each seed's shares of the pairs' `weight`, once its odds are multiplied by its `scale`."""
    (track, seed, odds, _), claimed, first = pairs, np.zeros(len(scale)), 0
    while first < len(track):
        last, total = first, LEAST_ODDS / 10
        while last < len(track) and track[last] == track[first]:
            last, total = last + 1, total + odds[last] * scale[seed[last]]
        for k in range(first, last):
            claimed[seed[k]] += weight[k] * odds[k] * scale[seed[k]] / total
        first = last
    return claimed


def beside_muons(seeds: Seeds, scene: Scene) -> Seeds:
    return seeds._replace(muon=muon_distances(scene, seeds.axes.start))


def only(seeds: Seeds, keep: Mask, chains: Chains, scores: Scores, shape: Shape) -> Seeds:
    """Some of the seeds, sized anew without the others."""
    axes = with_support(chains, scores, seeds.axes.start[keep], shape)
    return Seeds(axes, seeds.leader[keep], seeds.core[keep], seeds.dense[keep], seeds.muon[keep])


def describe_seeds(chains: Chains, scores: Scores, seeds: Seeds) -> Description:
    links, start, count = chains.links, seeds.axes.start, len(seeds.core)
    pairs, film = claims(chains, seeds.axes), links.tracks.film()
    sums = _sum_claims(links, film, seeds.axes, pairs, scores.probability)
    support, near, claimed, gain, weight, multiplicity, crowd = sums
    upstream, (distance, density, depth) = count_films(links, film, seeds.leader, -1, MOST_FILMS), np.empty((3, count))
    spread(_describe_starts, count, links, seeds, (distance, density, depth), grain=16)
    own_share, muon = support / (claimed + 1e-3), np.where(multiplicity > KNOCK_ON, FAR, seeds.muon)
    # Only a lone track that enters from outside is likely to be a muon's.
    track, clear = chains.linked.number[seeds.leader], np.where(missed_films(links, start), CLEAR_FILMS, upstream)
    columns = (
        *(np.log(seeds.core), np.log1p(support), np.log1p(near), own_share),
        *(np.log1p(np.maximum(gain, 0)), gain / (support + 1), support / (weight + 1e-3), np.log1p(multiplicity)),
        *(np.log1p(crowd), multiplicity / (support + 3)),
        *(chains.linked.length[track], np.log(chains.linked.scatter[track] + 0.01), np.minimum(clear, CLEAR_FILMS)),
        *(len(links.geometry.film_z) - film[seeds.leader], np.hypot(start[:, TX], start[:, TY])),
        *(np.log(np.minimum(distance, 1) + 0.01), np.log1p(density), depth, np.log1p(muon / 10)),
    )
    values = np.column_stack(columns).astype(np.float32)
    return Description(values, pairs, own_share > 0.5, multiplicity, upstream, muon)


@inline
def on_axis(own: Line, axis: Line, reach: float, form: Form, pitch: float) -> bool:
    """Whether a start lies within the axis distance `reach` of an earlier one."""
    dx, dy, kx, ky, depth = halo.relative(own, axis)
    if abs(dx) > pitch:
        return False
    per_width = 1 / (halo.width(form, depth / pitch + 1) * pitch)
    return bool(halo.axis_distance2(dx, dy, kx, ky, per_width, form.outward) < reach**2)


@kernel
def _join_collinear(start: F64, point: F64, seen: F64, reach: F64, form: Form, pitch: float) -> I32:
    """For each start, the one that was `seen` at the least z, of those within either's `reach` of its `point`."""
    root, order = np.arange(len(start)).astype(np.int32), np.argsort(seen, kind="mergesort")
    for place, b in enumerate(order):
        own = axis_of(point, b)
        for a in order[:place]:
            if on_axis(own, axis_of(start, a), max(reach[a], reach[b]), form, pitch):
                root[b] = a
                break
    for b in range(len(start)):
        while root[root[b]] != root[b]:
            root[b] = root[root[b]]
    return root


@kernel
def _sum_claims(links: Links, film: I32, axes: Axes, pairs: Pairs, probability: F32) -> tuple[F64, ...]:
    start, forms = axes.start, axes.forms
    tracks, pitch, per_film = links.tracks, links.geometry.pitch, np.zeros((len(start), len(links.geometry.film_z)))
    support, near_support, claimed, gain, weight, crowd = np.zeros((6, len(start)))
    for k in range(len(pairs.track)):
        i, seed, odds = pairs.track[k], pairs.shower[k], pairs.odds[k]
        total = pairs.total[i] + LEAST_ODDS
        square = locate(line_of(tracks, i), axis_of(start, seed), form_of(forms, seed), pitch)[1]
        share, near = odds / total, 1 / (1 + square / NEAR**2)
        support[seed] += probability[i] * share
        near_support[seed] += probability[i] * share * near
        claimed[seed] += probability[i] * odds / (odds + LEAST_ODDS)
        gain[seed] += probability[i] * np.log(total / (max(total - odds, 0) + 1e-3 * odds))
        weight[seed] += share
        crowd[seed] += near**2 * odds / pairs.total[i]
        per_film[seed, film[i]] += share * (near > 0.1)
    multiplicity = np.zeros(len(start))
    for seed in range(len(start)):
        for count in per_film[seed]:
            multiplicity[seed] += max(count - 1, 0)
    return support, near_support, claimed, gain, weight, multiplicity, crowd


@kernel
def _describe_starts(begin: int, stop: int, links: Links, seeds: Seeds, out: tuple[F64, ...]) -> None:
    """Each start's axis distance, density and depth in the shower that is densest there."""
    (distance, density, depth), start, pitch = out, seeds.axes.start, links.geometry.pitch
    for seed in range(begin, stop):
        distance[seed], density[seed], depth[seed] = 10, 0, 0
        leader, highest = line_of(links.tracks, seeds.leader[seed]), 0.0
        for other in range(len(start)):
            axis = axis_of(start, other)
            if other != seed and leader.z > axis.z and abs(axis.x - leader.x) < leader.z - axis.z + pitch:
                # By its distance alone, most of a crowd of showers is too thin here to be worth weighing.
                dx, dy, _, _, _ = halo.relative(leader, axis)
                roughly = seeds.axes.size[other] / (dx * dx + dy * dy + (0.1 * pitch) ** 2)
                highest = max(highest, roughly)
                if roughly < THIN * highest:
                    continue
                form = form_of(seeds.axes.forms, other)
                films, square = locate(leader, axis, form, pitch)
                here = seeds.axes.size[other] * halo.density_of(form, films, square, pitch) * pitch**2
                if here > density[seed]:
                    distance[seed], density[seed], depth[seed] = np.sqrt(square), here, films
