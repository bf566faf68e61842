import runpy

import pytest
from workflow_helpers import CHECKOUT

from emshower.config import defaults, load, read_yaml, schema
from emshower.data.errors import InputError


def test_dotted_and_nested_keys_mean_the_same_and_leave_the_defaults_alone():
    before = load()
    changed = load({"cluster.radius": 123})
    assert changed == load({"cluster": {"radius": 123}}) == {**before, "cluster": {**before["cluster"], "radius": 123}}
    assert load() == before


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"cluster.radus": 1}, "unknown key cluster.radus; did you mean cluster.radius?"),
        ({"clustr.radius": 1}, "unknown key clustr; did you mean cluster?"),
        ({"detector.response.eficiency": 1}, "unknown key detector.response.eficiency"),
        ({"cluster.method": "optics"}, "cluster.method: 'optics' is not one of"),
        ({"cluster.radius": "wide"}, "cluster.radius: 'wide' is not of type"),
        ({"cluster.radius": float("nan")}, "cluster.radius: nan is not a number"),
        ({"cluster": 3}, "cluster: 3 is not of type"),
        ({"detector": "ship"}, "neither a preset (opera, snd) nor a YAML file"),
    ],
)
def test_a_mistake_is_named(overrides, message):
    with pytest.raises(InputError) as error:
        load(overrides)
    assert message in str(error.value)


def test_a_detector_file_needs_only_what_differs_and_other_keys_override_it(tmp_path):
    (tmp_path / "mine.yaml").write_text("detector: {films: 30, width: 5e4}")
    detector = load({"detector.films": 31, "detector": str(tmp_path / "mine.yaml")})["detector"]
    assert detector == {**load()["detector"], "name": "mine", "films": 31, "width": 50000}
    assert load({"detector": "snd"})["detector"]["cell"] != detector["cell"]


def test_broken_yaml_gives_one_line(tmp_path):
    (tmp_path / "bad.yaml").write_text("a: [1,\nb: }")
    with pytest.raises(InputError, match=r"^[^\n]*bad.yaml: not valid YAML[^\n]*$"):
        read_yaml(tmp_path / "bad.yaml")


def test_numbers_reach_physics_with_their_declared_type():
    settings = load({"cluster.radius": 300, "model.trees": 20.0})
    assert (type(settings.cluster.radius), type(settings.model.trees)) == (float, int)


def test_every_default_has_a_schema_that_refuses_unknown_keys():
    def check(node, place):
        for key, below in node["properties"].items():
            assert below.get("description"), f"{place}{key}"
            if "properties" in below:
                assert below.get("additionalProperties") is False, f"{place}{key}"
                check(below, f"{place}{key}.")

    assert defaults().keys() == schema()["properties"].keys()
    check(schema(), "")


def test_the_config_reference_is_current():
    reference = runpy.run_path(CHECKOUT / "docs" / "config_reference.py")["reference"]()
    assert (CHECKOUT / "config" / "README.md").read_text() == reference, "run `make docs`"
