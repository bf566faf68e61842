"""The usual recipe, as the yardstick: BallTree pairs on adjacent films, XGBoost on the pairs, then DBSCAN.

Sizes and search ranges are those that the public tutorials use. On bricks without background there is nothing to
classify, and the recipe is bare DBSCAN.
"""

import itertools
from typing import NamedTuple

import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.neighbors import BallTree
from xgboost import XGBClassifier

from emshower.data.arrays import F32, I32, I64
from emshower.data.evaluation import RECOVERED
from emshower.data.results import Reconstruction, Showers
from emshower.data.tracks import Brick, Tracks, Truth
from emshower.physics.evaluation.tally import tally_brick

PARTNERS = 3
RADII = (500, 750, 1100, 1600)  # um
SLOPE_SCALES = (2000, 5000, 10000)  # um per unit slope
DEPTH_SCALE = 0.25
MIN_TRACKS = 8


class Cuts(NamedTuple):
    score: float
    radius: float
    slope_scale: float


class Recipe(NamedTuple):
    classifier: XGBClassifier | None
    cuts: Cuts


def _partners(tracks: Tracks) -> I64:
    """For each track its nearest ones on the next film; on the last film, on the one before."""
    film_z, film = np.unique(tracks.z, return_inverse=True)
    members = np.split(np.argsort(film.astype(np.int16), kind="stable"), np.cumsum(np.bincount(film))[:-1])
    lever = np.median(np.diff(film_z))
    points = np.column_stack([tracks.x, tracks.y, lever * tracks.tx, lever * tracks.ty])
    partners = np.empty((len(film), PARTNERS), np.int64)
    for number, own in enumerate(members):
        others = members[number + 1 if number + 1 < len(members) else number - 1]
        others = np.resize(others, max(len(others), PARTNERS))
        partners[own] = others[BallTree(points[others]).query(points[own], PARTNERS, return_distance=False)]
    return partners


def _pair_features(tracks: Tracks, partners: I64, rows: I64 | slice) -> F32:
    """A row for each pair of the tracks `rows`: both tracks' columns, and their differences."""
    table = np.column_stack([column for column in tracks if column is not None])
    own, other = np.repeat(table[rows], PARTNERS, axis=0), table[partners[rows].ravel()]
    return np.hstack([own, other, own - other])


def _score(classifier: XGBClassifier | None, tracks: Tracks) -> F32:
    if classifier is None:
        return np.ones(len(tracks.x), np.float32)
    pairs = classifier.get_booster().inplace_predict(_pair_features(tracks, _partners(tracks), slice(None)))
    return pairs.reshape(-1, PARTNERS).mean(axis=1)


def _group(tracks: Tracks, score: F32, cuts: Cuts) -> Reconstruction:
    rows = np.flatnonzero(score >= cuts.score)
    shower: I32 = np.full(len(score), -1, np.int32)
    if len(rows):
        scales = np.array([1, 1, DEPTH_SCALE, cuts.slope_scale, cuts.slope_scale])
        points = np.column_stack([column[rows] for column in tracks[:5]]) * scales
        shower[rows] = DBSCAN(cuts.radius, min_samples=MIN_TRACKS, n_jobs=-1).fit(points).labels_
    unfitted = np.full(shower.max() + 1, np.nan)
    return Reconstruction(score, shower, Showers(*[unfitted] * len(Showers._fields)))


def _fit(bricks: list[tuple[Tracks, Truth]]) -> XGBClassifier | None:
    """On every shower track's pairs, and those of as many background tracks."""
    if all(truth.shower.min() >= 0 for _, truth in bricks):
        return None
    rng, features, labels = np.random.default_rng(0), [], []
    for tracks, truth in bricks:
        signal, background = np.flatnonzero(truth.shower >= 0), np.flatnonzero(truth.shower < 0)
        rows = np.concatenate([signal, rng.permutation(background)[: len(signal)]])
        features.append(_pair_features(tracks, _partners(tracks), rows))
        labels.append(np.repeat(truth.shower[rows] >= 0, PARTNERS))
    classifier = XGBClassifier(n_estimators=100, max_depth=15, learning_rate=0.05, subsample=0.8, colsample_bytree=0.8)
    return classifier.fit(np.vstack(features), np.concatenate(labels))


def train(bricks: list[Brick]) -> Recipe:
    """Fit the classifier, then choose the cuts that recover most showers of the first brick."""
    labelled = [(brick.tracks, brick.truth) for brick in bricks if brick.truth is not None]
    classifier, (tracks, truth) = _fit(labelled), labelled[0]
    score, share = _score(classifier, tracks), np.mean(truth.shower >= 0)
    thresholds = np.unique(np.quantile(score, np.clip([1 - share, 1 - 2 * share], 0, 1)))
    candidates = [Cuts(*values) for values in itertools.product(thresholds, RADII, SLOPE_SCALES)]
    verdicts = [tally_brick(truth, _group(tracks, score, cuts)).matches.verdict for cuts in candidates]
    return Recipe(classifier, candidates[int(np.argmax([np.sum(each == RECOVERED) for each in verdicts]))])


def reconstruct(brick: Brick, recipe: Recipe) -> Reconstruction:
    return _group(brick.tracks, _score(recipe.classifier, brick.tracks), recipe.cuts)
