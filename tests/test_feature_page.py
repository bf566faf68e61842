"""docs/features.md defines exactly the features that the code has."""

import itertools
import re

import pytest
from workflow_helpers import CHECKOUT

import emshower
from emshower.config import RESOURCES
from emshower.data.hits import Joiner
from emshower.formats import store
from emshower.physics.identity import causes, cores, neighbours, starts
from emshower.physics.showers import assignment, graph, growing, neighbourhood, primary, seeds
from emshower.physics.tracking import features

SHARED = {*starts.NAMES, *neighbours.NAMES}


def expanded(pattern):
    parts = re.split(r"{(.*?)}", pattern)
    return map("".join, itertools.product(*(part.split(",") for part in parts)))


def defined():
    """The names in the first column of each section's table."""
    _, *sections = (CHECKOUT / "docs/features.md").read_text().split("\n## ")
    return {
        section.partition("\n")[0]: sorted(
            name
            for cell in re.findall(r"^\| (`.*?`) \| \S", section, re.MULTILINE)
            for pattern in re.findall("`(.*?)`", cell)
            for name in expanded(pattern)
        )
        for section in sections
    }


def test_each_section_defines_its_classifiers_features():
    code = {
        "Base tracks": [*features.NAMES, *features.CHI2],
        "Seeds": [*seeds.FEATURES, *growing.YIELD],
        "A track in a shower": assignment.NAMES,
        "The network's nodes": graph.OTHERS,
        "The network's edges": neighbourhood.EDGE,
        "One track or a pair": primary.NAMES,
        "A start": starts.NAMES,
        "Among other showers": neighbours.NAMES,
        "Dense cores": set(cores.CORE_NAMES) - SHARED,
        "Causes": set(causes.NAMES) - SHARED,
        "Calorimeter pieces": store.load(RESOURCES / "calorimeter_joiner.h5", "joiner", Joiner).features.split(),
    }
    assert defined() == {section: sorted(names) for section, names in code.items()}


def names_in(part):
    yield from getattr(part, "names", ())
    for inner in part if isinstance(part, tuple) else ():
        yield from names_in(inner)


@pytest.mark.slow
def test_no_classifier_of_a_model_is_left_out(trained_run):
    model = emshower.load_model(trained_run.out / "model")
    assert (
        {"crowd", "start_odds"}
        <= set(names_in((model.tracks, model.showers)))
        <= {*itertools.chain(*defined().values())}
    )
