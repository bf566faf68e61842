"""A tungsten brick in a beam of muons, from training to figures of merit."""

import numpy as np
import pytest

import emshower
from emshower.physics.evaluation.figures import pooled_matches, tally_brick

SMALL = {"width": 12_000, "height": 12_000, "margin": 3000, "showers": 3, "fakes": 5, "muons": 30}


def bricks(role, count):
    keys = {f"simulate.{key}": value for key, value in {**SMALL, "bricks": count}.items()}
    return emshower.simulate("snd", role, {"detector": "snd", **keys})


@pytest.mark.slow
def test_showers_are_found_and_measured_in_tungsten_among_muons():
    model, unseen = emshower.train(bricks("train", 5), config={"detector": "snd"}), bricks("test", 5)
    results = [emshower.reconstruct(brick, model) for brick in unseen]
    figures = emshower.evaluate(unseen, results)
    assert figures["found"] > 0.85
    assert figures["false_per_brick"] <= 0.4
    assert figures["average_precision"] > 0.8
    assert figures["mae_tx"] < 0.003
    # Of every shower found: `energy_bias` takes only the few that are 90 % pure.
    matches = pooled_matches([tally_brick(brick.truth, result) for brick, result in zip(unseen, results, strict=True)])
    assert np.nanmedian((matches.fitted_energy / matches.energy)[matches.found]) == pytest.approx(1, abs=0.1)
    assert figures["energy_resolution"] < 0.2
