import runpy

import jsonschema
import pytest
from msgspec.structs import replace
from workflow_helpers import CHECKOUT

from emshower.cli import settings as options
from emshower.cli.__main__ import parser
from emshower.config import excerpt, from_excerpt, load, read_yaml
from emshower.data.errors import InputError
from emshower.settings import Settings


def test_dotted_and_nested_keys_mean_the_same_and_leave_the_defaults_alone():
    before = load()
    changed = load({"cluster.radius": 123})
    assert changed == load({"cluster": {"radius": 123}}) == replace(before, cluster=replace(before.cluster, radius=123))
    assert load() == before


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"cluster.radus": 1}, "unknown key cluster.radus; did you mean cluster.radius?"),
        ({"clustr.radius": 1}, "unknown key clustr; did you mean cluster?"),
        ({"detector.response.eficiency": 1}, "unknown key detector.response.eficiency"),
        ({"cluster.method": "optics"}, "cluster.method=optics: Invalid enum value"),
        ({"cluster.radius": "wide"}, "cluster.radius=wide: Expected `float`"),
        ({"cluster.radius": float("nan")}, "cluster.radius: nan is not a number"),
        ({"cluster": 3}, "cluster=3: Expected `object`"),
        ({"detector": "ship"}, "neither a preset (faser, opera, snd) nor a YAML file"),
    ],
)
def test_a_mistake_is_named(overrides, message):
    with pytest.raises(InputError) as error:
        load(overrides)
    assert message in str(error.value)


def test_a_detector_file_needs_only_what_differs_and_other_keys_override_it(tmp_path):
    (tmp_path / "mine.yaml").write_text("detector: {films: 30, width: 5e4}")
    detector = load({"detector.films": 31, "detector": str(tmp_path / "mine.yaml")}).detector
    assert detector == replace(load().detector, name="mine", films=31, width=50000)
    assert load({"detector": "snd"}).detector.cell != detector.cell


def test_broken_yaml_gives_one_line(tmp_path):
    (tmp_path / "bad.yaml").write_text("a: [1,\nb: }")
    with pytest.raises(InputError, match=r"^[^\n]*bad.yaml: not valid YAML[^\n]*$"):
        read_yaml(tmp_path / "bad.yaml")


def test_numbers_reach_physics_with_their_declared_type():
    settings = load({"cluster.radius": 300, "model.trees": 20.0})
    assert (type(settings.cluster.radius), type(settings.model.trees)) == (float, int)
    assert type(settings.cluster.angle_scale) is float


def test_the_reference_page_and_the_schemas_are_current():
    for path, text in runpy.run_path(CHECKOUT / "docs" / "config_reference.py")["pages"]().items():
        assert path.read_text() == text, "run `make docs`"


def test_the_schema_accepts_the_bundled_files_and_refuses_a_typo():
    schema = read_yaml(CHECKOUT / "workflow/schemas/config.schema.yaml")
    for path in CHECKOUT.glob("config/**/*.yaml"):
        jsonschema.validate(read_yaml(path), schema)
    for wrong in ({"cluster": {"radus": 1}}, {"cluster": {"radius": -1}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, schema)


def test_a_job_cannot_read_a_key_that_its_rule_does_not_name():
    settings = from_excerpt(excerpt(load({"cluster.radius": 123}), ["cluster", "detector.name"]), Settings)
    assert (settings.cluster.radius, settings.detector.name) == (123, "auto")
    assert settings.score is None and settings.detector.cell is None


@pytest.mark.parametrize("text", ["cluster: {radius: 1}\ncluster: {method: mst}", "cluster: {radius: 1,\n radius: 2}"])
def test_a_key_that_is_given_twice_is_refused_with_its_lines(tmp_path, text):
    (tmp_path / "twice.yaml").write_text(text)
    with pytest.raises(InputError, match="is given twice, in lines 1 and 2"):
        read_yaml(tmp_path / "twice.yaml")


def test_the_commands_options_add_to_a_section_and_never_replace_it(tmp_path):
    (tmp_path / "mine.yaml").write_text("cluster: {radius: 1}")
    words = ["run", "--config", str(tmp_path / "mine.yaml"), "--set", "cluster={method: mst}"]
    cluster = load(*options.layers(parser().parse_args(words))).cluster
    assert (cluster.radius, cluster.method) == (1, "mst")
    assert options.scan(["seed=1,2", "seed=3"]) == {"seed": [1, 2, 3]}
