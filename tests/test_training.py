"""Training on samples that are lopsided, incomplete or small."""

import numpy as np
import pytest

import emshower
from emshower.data.tracks import UNNAMED, Truth

pytestmark = pytest.mark.slow


def bricks(role, count, **changes):
    keys = {"bricks": count, "fakes": 1, **changes}
    return emshower.simulate("demo", role, {f"simulate.{key}": value for key, value in keys.items()})


def relabelled(brick, **columns):
    return brick._replace(truth=Truth(brick.truth.shower, brick.truth.origins._replace(**columns)))


@pytest.fixture(scope="module")
def labelled():
    return bricks("train", 3)


@pytest.fixture(scope="module")
def unseen():
    return bricks("test", 4)


def quality(model, unseen):
    return emshower.evaluate(unseen, [emshower.reconstruct(brick, model) for brick in unseen])


def test_true_energies_count_though_other_bricks_and_tracks_have_none(labelled, unseen):
    doubled = [relabelled(brick, energy=2 * brick.truth.origins.energy) for brick in labelled[:2]]
    for number, brick in enumerate(doubled):
        shower = np.where(brick.truth.shower == 0, UNNAMED, brick.truth.shower)
        doubled[number] = brick._replace(truth=brick.truth._replace(shower=shower))
    nameless = labelled[2]._replace(truth=Truth(labelled[2].truth.shower))
    model = emshower.train([*bricks("train", 1, showers=0), nameless, *doubled])
    assert model.showers.energy_source == "training"
    assert quality(model, unseen[:2])["energy_bias"] == pytest.approx(1, abs=0.2)
