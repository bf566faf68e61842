"""A tungsten brick in a beam of muons, from training to figures of merit."""

import pytest

import emshower

SMALL = {"width": 12_000, "height": 12_000, "margin": 3000, "showers": 3, "fakes": 5, "muons": 30}


def bricks(role, count):
    keys = {f"simulate.{key}": value for key, value in {**SMALL, "bricks": count}.items()}
    return emshower.simulate("snd", role, {"detector": "snd", **keys})


@pytest.mark.slow
def test_showers_are_found_and_measured_in_tungsten_among_muons():
    model, unseen = emshower.train(bricks("train", 5), config={"detector": "snd"}), bricks("test", 5)
    figures = emshower.evaluate(unseen, [emshower.reconstruct(brick, model) for brick in unseen])
    assert figures["found"] > 0.85
    assert figures["false_per_brick"] <= 0.4
    assert figures["average_precision"] > 0.8
    assert figures["mae_tx"] < 0.003
    assert abs(figures["energy_bias"]) < 0.1
    assert figures["energy_resolution"] < 0.2
