import numpy as np

from emshower.physics.learning.forest import log_odds, logistic
from emshower.physics.showers.confidence import SIGNS, fit_confidence

NAMES = list(SIGNS)


def seeds(tracks, parent_density):
    values = np.zeros((len(tracks), len(NAMES)), np.float32)
    values[:, NAMES.index("tracks")], values[:, NAMES.index("parent_density")] = np.log1p(tracks), parent_density
    return values


def test_a_tiny_lone_seed_is_false_though_only_fragments_were_false_in_training():
    rng = np.random.default_rng(0)
    values = np.concatenate([seeds(np.geomspace(25, 500, 120), 0), seeds(rng.uniform(6, 45, 30), 3)])
    model = fit_confidence(values, np.arange(150) < 120, 0)
    tiny, small, fragment = logistic(log_odds(model, seeds([9, 40, 30], [0, 0, 3]), NAMES))
    assert max(tiny, fragment) < 0.5 < small
